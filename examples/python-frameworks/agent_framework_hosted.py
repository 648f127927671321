import shop
from agent_framework import Agent
from agent_framework.openai import OpenAIChatCompletionClient
from godwit import Approval, Context, agent, serve, tool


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
    model = OpenAIChatCompletionClient(model=ctx.model.name, base_url=ctx.model.base_url, api_key=ctx.model.api_key)
    assistant = Agent(client=model, instructions=shop.INSTRUCTIONS, tools=ctx.tools.agent_framework())
    return (await assistant.run(request)).text


if __name__ == "__main__":
    serve()
