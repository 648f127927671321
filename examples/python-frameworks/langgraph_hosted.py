import shop
from godwit import Approval, Context, agent, serve, tool
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI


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
    model = ChatOpenAI(model=ctx.model.name, base_url=ctx.model.base_url, api_key=ctx.model.api_key)
    graph = create_agent(model, ctx.tools.langchain(), system_prompt=shop.INSTRUCTIONS)
    state = await graph.ainvoke({"messages": [request]})
    return state["messages"][-1].text


if __name__ == "__main__":
    serve()
