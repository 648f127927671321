import shop
from godwit import Approval, Context, agent, serve, tool
from strands import Agent
from strands.models.openai import OpenAIModel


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
    model = OpenAIModel(model_id=ctx.model.name, client_args=ctx.model.address)
    assistant = Agent(model, system_prompt=shop.INSTRUCTIONS, tools=ctx.tools.strands(), callback_handler=None)
    return str(await assistant.invoke_async(request)).strip()


if __name__ == "__main__":
    serve()
