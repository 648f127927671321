import asyncio

import shop
from google.adk.agents import Agent
from google.adk.models.lite_llm import LiteLlm
from google.adk.runners import InMemoryRunner


def look_up(order: str) -> str:
    """Look an order up."""
    return shop.post("look_up", order=order)


def refund(order: str, amount: float) -> str:
    """Refund an order."""
    return shop.post("refund", order=order, amount=amount)


async def support(request: str) -> str:
    model = LiteLlm("openai/gpt-4.1-mini")
    assistant = Agent(name="support", model=model, instruction=shop.INSTRUCTIONS, tools=[look_up, refund])
    events = await InMemoryRunner(assistant).run_debug(request, quiet=True)
    return events[-1].content.parts[0].text


if __name__ == "__main__":
    print(asyncio.run(support(input("Request: "))))
