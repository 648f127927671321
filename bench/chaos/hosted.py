"""The script of steps.js as a hosted agent, with one tool of its own."""

import asyncio
import json
import os
import time
from urllib.request import Request, urlopen

from godwit import AgentError, Context, ToolContext, agent, serve, tool


@tool(effect="idempotent", timeout="3s", retry={"attempts": 30, "backoff": "200ms", "maxBackoff": "2s"})
def book(context: ToolContext, id: str, amount: int) -> dict:
    """Asks the outside world to book."""
    body = {"beganAt": int(time.time() * 1000), "worker": os.getppid(), "input": {"id": id, "amount": amount}}
    headers = {"idempotency-key": context.idempotency_key}
    with urlopen(Request(f"{os.environ['WORLD_URL']}/book", json.dumps(body).encode(), headers), timeout=3) as reply:
        return json.load(reply)


async def script(ctx: Context, rounds: list[list[dict]], ends: str) -> None:
    def take(step: dict):
        if "tool" in step:
            return ctx.invoke(step["tool"], step["input"])
        return ctx.turn(json.dumps({"id": step["turn"]}), conversation=step["turn"])

    for steps in rounds:
        await asyncio.gather(*map(take, steps), return_exceptions=True)
    if ends == "failed":
        raise AgentError("It fails, as planned.", code="planned")


TOOLS = [book, "look", "note", "hold", "pay", "refund", "wire"]
for execution in ("stepwise", "blackbox"):
    agent(name=f"hosted-{execution}", execution=execution, tools=TOOLS)(script)

serve()
