import asyncio

import shop
from agents import Agent, OpenAIResponsesModel, Runner, function_tool
from openai import AsyncOpenAI


@function_tool
def look_up(order: str) -> str:
    """Look an order up."""
    return shop.post("look_up", order=order)


@function_tool
def refund(order: str, amount: float) -> str:
    """Refund an order."""
    return shop.post("refund", order=order, amount=amount)


async def support(request: str) -> str:
    model = OpenAIResponsesModel("gpt-4.1-mini", AsyncOpenAI())
    assistant = Agent("support", instructions=shop.INSTRUCTIONS, model=model, tools=[look_up, refund])
    return (await Runner.run(assistant, request)).final_output


if __name__ == "__main__":
    print(asyncio.run(support(input("Request: "))))
