import shop
from crewai import LLM, Agent, Crew, Task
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
def support(ctx: Context, request: str) -> str:
    model = LLM(ctx.model.name, provider="openai", base_url=ctx.model.base_url, api_key=ctx.model.api_key)
    clerk = Agent(role="Clerk", goal="Help", backstory=shop.INSTRUCTIONS, llm=model, tools=ctx.tools.crewai())
    task = Task(description=request, expected_output="A reply to the customer.", agent=clerk)
    return Crew(agents=[clerk], tasks=[task]).kickoff().raw


if __name__ == "__main__":
    serve()
