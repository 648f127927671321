import asyncio

import shop
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI


def look_up(order: str) -> str:
    """Look an order up."""
    return shop.post("look_up", order=order)


def refund(order: str, amount: float) -> str:
    """Refund an order."""
    return shop.post("refund", order=order, amount=amount)


async def support(request: str) -> str:
    model = ChatOpenAI(model="gpt-4.1-mini")
    graph = create_agent(model, [look_up, refund], system_prompt=shop.INSTRUCTIONS)
    state = await graph.ainvoke({"messages": [request]})
    return state["messages"][-1].text


if __name__ == "__main__":
    print(asyncio.run(support(input("Request: "))))
