import shop
from agents import Agent, OpenAIResponsesModel, Runner
from godwit import Approval, Context, agent, serve, tool
from openai import AsyncOpenAI


@tool(effect="read")
def look_up(order: str) -> str:
    """Look an order up."""
    return shop.post("look_up", order=order)


@tool(approval=Approval("role:finance"))
def refund(order: str, amount: float) -> str:
    """Refund an order."""
    return shop.post("refund", order=order, amount=amount)


@agent(tools=[look_up, refund])
async def support(ctx: Context, request: str) -> str:
    model = OpenAIResponsesModel(ctx.model.name, AsyncOpenAI(base_url=ctx.model.base_url, api_key=ctx.model.api_key))
    assistant = Agent("support", instructions=shop.INSTRUCTIONS, model=model, tools=ctx.tools.openai_agents())
    return (await Runner.run(assistant, request)).final_output


if __name__ == "__main__":
    serve()
