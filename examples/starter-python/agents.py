from godwit import Approval, Context, StepError, ToolContext, agent, serve, tool
from pydantic import BaseModel, PositiveFloat


class Refund(BaseModel):
    order: str
    amount: PositiveFloat


# A tool does the I/O. For an amount above 100, this one runs only after finance has approved its exact input.
@tool(
    effect="idempotent",
    approval=Approval("role:finance", deadline="3 working days", when=lambda call: call.input["amount"] > 100),
)
def refund(order: str, amount: PositiveFloat, context: ToolContext) -> dict:
    """Refund an order."""
    return {"paid": amount, "reference": context.idempotency_key}  # your payment API here


# An agent decides. Its code is replayed after a wait or a crash, so it gets time, randomness and I/O only from ctx.
@agent(version="1", tools=[refund], instructions="You write to customers of a shop, in two friendly sentences at most.")
async def refunder(ctx: Context, input: Refund) -> dict:
    """Refunds an order, and writes to the customer."""
    try:
        await ctx.invoke(refund, input)
        refunded = True
    except StepError as error:
        if error.code not in ("rejected", "expired"):
            raise
        refunded = False
    news = f"The refund of {input.amount:.2f} for order {input.order} was {'paid' if refunded else 'not approved'}."
    if "default" not in ctx.models:
        return {"refunded": refunded, "message": news}
    return {"refunded": refunded, "message": await ctx.turn(f"Tell the customer: {news}")}


if __name__ == "__main__":
    serve()
