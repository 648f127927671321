import asyncio

import shop
from agent_framework import Agent
from agent_framework.openai import OpenAIChatCompletionClient


def look_up(order: str) -> str:
    """Look an order up."""
    return shop.post("look_up", order=order)


def refund(order: str, amount: float) -> str:
    """Refund an order."""
    return shop.post("refund", order=order, amount=amount)


async def support(request: str) -> str:
    model = OpenAIChatCompletionClient(model="gpt-4.1-mini")
    assistant = Agent(client=model, instructions=shop.INSTRUCTIONS, tools=[look_up, refund])
    return (await assistant.run(request)).text


if __name__ == "__main__":
    print(asyncio.run(support(input("Request: "))))
