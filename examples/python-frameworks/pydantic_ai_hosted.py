import shop
from godwit import Approval, Context, agent, serve, tool
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider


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
    provider = OpenAIProvider(base_url=ctx.model.base_url, api_key=ctx.model.api_key)
    model = OpenAIChatModel(ctx.model.name, provider=provider)
    assistant = Agent(model, instructions=shop.INSTRUCTIONS, tools=ctx.tools.pydantic_ai())
    return (await assistant.run(request)).output


if __name__ == "__main__":
    serve()
