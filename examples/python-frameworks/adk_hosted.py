import shop
from godwit import Approval, Context, agent, serve, tool
from google.adk.agents import Agent
from google.adk.models.lite_llm import LiteLlm
from google.adk.runners import InMemoryRunner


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
    model = LiteLlm(f"openai/{ctx.model.name}", api_base=ctx.model.base_url, api_key=ctx.model.api_key)
    assistant = Agent(name="support", model=model, instruction=shop.INSTRUCTIONS, tools=ctx.tools.adk())
    events = await InMemoryRunner(assistant).run_debug(request, quiet=True)
    return events[-1].content.parts[0].text


if __name__ == "__main__":
    serve()
