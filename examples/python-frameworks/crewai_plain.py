import shop
from crewai import LLM, Agent, Crew, Task
from crewai.tools import tool


@tool
def look_up(order: str) -> str:
    """Look an order up."""
    return shop.post("look_up", order=order)


@tool
def refund(order: str, amount: float) -> str:
    """Refund an order."""
    return shop.post("refund", order=order, amount=amount)


def support(request: str) -> str:
    model = LLM("gpt-4.1-mini", provider="openai")
    clerk = Agent(role="Clerk", goal="Help", backstory=shop.INSTRUCTIONS, llm=model, tools=[look_up, refund])
    task = Task(description=request, expected_output="A reply to the customer.", agent=clerk)
    return Crew(agents=[clerk], tasks=[task]).kickoff().raw


if __name__ == "__main__":
    print(support(input("Request: ")))
