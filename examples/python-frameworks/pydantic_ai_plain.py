import asyncio

import shop
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider


def look_up(order: str) -> str:
    """Look an order up."""
    return shop.post("look_up", order=order)


def refund(order: str, amount: float) -> str:
    """Refund an order."""
    return shop.post("refund", order=order, amount=amount)


async def support(request: str) -> str:
    provider = OpenAIProvider()
    model = OpenAIChatModel("gpt-4.1-mini", provider=provider)
    assistant = Agent(model, instructions=shop.INSTRUCTIONS, tools=[look_up, refund])
    return (await assistant.run(request)).output


if __name__ == "__main__":
    print(asyncio.run(support(input("Request: "))))
