import asyncio

import shop
from strands import Agent, tool
from strands.models.openai import OpenAIModel


@tool
def look_up(order: str) -> str:
    """Look an order up."""
    return shop.post("look_up", order=order)


@tool
def refund(order: str, amount: float) -> str:
    """Refund an order."""
    return shop.post("refund", order=order, amount=amount)


async def support(request: str) -> str:
    model = OpenAIModel(model_id="gpt-4.1-mini")
    assistant = Agent(model, system_prompt=shop.INSTRUCTIONS, tools=[look_up, refund], callback_handler=None)
    return str(await assistant.invoke_async(request)).strip()


if __name__ == "__main__":
    print(asyncio.run(support(input("Request: "))))
