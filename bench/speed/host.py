"""The agents of agents.js, for the steps that the benchmark of hosts compares."""

import os

from godwit import Context, agent, serve, tool

RESULT = os.urandom(1024).hex()


@tool(effect="idempotent")
def hosted_work(step: int) -> str:
    return RESULT


async def take_steps(ctx: Context, kind: str, steps: int, url: str | None = None) -> int:
    return sum(
        [len(await ctx.invoke(kind, {"step": step, "url": url} if url else {"step": step})) for step in range(steps)]
    )


for execution in ("stepwise", "blackbox"):
    tools = ["idempotent", "gated", hosted_work]
    agent(name=f"hosted-{execution}", execution=execution, tools=tools, budget={"tool_calls": 10**6})(take_steps)

serve()
