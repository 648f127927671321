"""The host's side of the protocol, for one worker. docs/reference/host-protocol.md describes each method."""

import asyncio
import inspect
import os
import sys
import sysconfig
import threading
from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from ._channel import Channel, Params
from ._context import Context
from ._definitions import AGENTS, TOOLS, Tool, ToolContext
from ._errors import AgentError, ToolError
from ._files import Files
from ._gateway import Gateway
from ._rules import Call
from ._run import Run
from ._signature import field_errors
from ._threads import Job, Outcome
from ._values import Caller

PROTOCOL = 1


class Connection:
    """Its methods run on the channel's loop, and only start users' code. Async tools share `tool_loop`."""

    def __init__(self, channel: Channel, gateway: Gateway, tool_loop: asyncio.AbstractEventLoop) -> None:
        self.channel, self._gateway, self._tool_loop = channel, gateway, tool_loop
        self._runs: dict[int, tuple[Run, str]] = {}
        self._calls: dict[int, tuple[Job, threading.Event]] = {}
        self.methods: dict[str, Callable[[Params], Any]] = {
            "describe": lambda _: describe(),
            "ping": lambda _: None,
            "run.start": self._start,
            "run.settle": lambda p: self._run(p).settle(p["ask"], p.get("result"), p.get("error")),
            "run.compute": lambda p: self._run(p).compute(p["ask"]),
            "run.rest": lambda p: self._run(p).rest(),
            "run.close": lambda p: self._close(p["scope"]),
            "tool.check": lambda p: self.job(p, _check),
            "tool.gate": lambda p: self.job(p, _gate),
            "tool.undo": lambda p: self.job(p, _undo),
            "tool.call": self._call,
            "tool.abort": lambda p: self._abort(p["scope"]),
        }

    async def serve(self) -> None:
        """Returns once the worker has gone. Its runs are cancelled, and its tool calls finish unheard."""
        try:
            await self.channel.serve(lambda method, params: self.methods[method](params))
        finally:
            for scope in list(self._runs):
                self._close(scope)

    def _run(self, params: Params) -> Run:
        return self._runs[params["scope"]][0]

    def _start(self, params: Params) -> "asyncio.Future[None]":
        agent = AGENTS[params["agent"]["name"], params["agent"]["version"]]
        run = Run(self.channel, params["scope"], params["patienceMs"] / 1000)
        address = self._gateway.admit(run)

        def main() -> Any:
            arguments = _arguments(agent, params.get("input"), AgentError)
            return agent.function(**{str(agent.signature.context): Context(run, params, address)}, **arguments)

        self._runs[run.scope] = run, address
        return run.start(main, is_async=inspect.iscoroutinefunction(agent.function))

    def _close(self, scope: int) -> None:
        if scope in self._runs:
            run, address = self._runs.pop(scope)
            self._gateway.dismiss(address)
            run.close()

    def job(self, params: Params, work: Callable[[Params], Any]) -> "asyncio.Future[Outcome]":
        return asyncio.wrap_future(self._job(params, work).outcome)

    def _job(self, params: Params, work: Callable[[Params], Any]) -> Job:
        return Job(lambda: work(params), self._tool_loop, code="tool_failed")

    def _call(self, params: Params) -> "asyncio.Future[Outcome]":
        scope, told, aborted = params["scope"], params["context"], threading.Event()

        def call(params: Params) -> Any:
            tool = _tool(params)
            arguments = _arguments(tool, params.get("input"), ToolError)
            if tool.signature.context:
                arguments[tool.signature.context] = ToolContext(
                    idempotency_key=told["idempotencyKey"],
                    mission_id=told["missionId"],
                    agent=told["agent"],
                    requester=Caller.model_validate(told["requester"]),
                    attempt=told["attempt"],
                    traceparent=told["traceparent"],
                    callback_url=told.get("callbackUrl"),
                    files=Files(self.channel, scope),
                    aborted=aborted,
                )
            return tool.function(**arguments)

        job = self._job(params, call)
        self._calls[scope] = job, aborted
        outcome = asyncio.wrap_future(job.outcome)
        outcome.add_done_callback(lambda _: self._calls.pop(scope))
        return outcome

    def _abort(self, scope: int) -> None:
        if scope in self._calls:
            job, aborted = self._calls[scope]
            aborted.set()
            job.cancel()


def describe() -> Params:
    installed = tuple(os.path.join(sysconfig.get_path(name), "") for name in ("stdlib", "purelib", "platlib"))
    # From __dict__, since a lazy module would load itself to answer getattr.
    files = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    return {
        "protocol": PROTOCOL,
        "agents": [each.listed for each in AGENTS.values()],
        "tools": [each.listed for each in TOOLS.values()],
        "sources": sorted({os.path.abspath(f) for f in files if isinstance(f, str) and not f.startswith(installed)}),
    }


def _tool(params: Params) -> Tool[..., Any]:
    if params["tool"] not in TOOLS:
        raise LookupError(f"The host no longer has the tool {params['tool']}.")
    return TOOLS[params["tool"]]


def _arguments(definition: Any, given: Any, refusal: type[AgentError | ToolError]) -> dict[str, Any]:
    try:
        arguments: dict[str, Any] = definition.signature.arguments(given)
    except ValidationError as error:
        flaws = (
            f"{'.'.join(filter(None, ['input', each['field']]))}: {each['message']}" for each in field_errors(error)
        )
        raise refusal("; ".join(flaws), code="invalid_input") from None
    return arguments


def _check(params: Params) -> Params:
    try:
        return {"input": _tool(params).signature.with_defaults(params.get("input"))}
    except ValidationError as error:
        return {"errors": field_errors(error)}


def _gate(params: Params) -> Any:
    tool = _tool(params)
    call = Call(_arguments(tool, params.get("input"), ToolError), Caller.model_validate(params["requester"]))
    return tool.approval.computed(call) if tool.approval else {}


def _undo(params: Params) -> Any:
    tool = _tool(params)
    if not (tool.compensation and tool.compensation.input):
        raise LookupError(f"{tool.name} no longer computes the input of its compensation.")
    arguments = _arguments(tool, params.get("input"), ToolError)
    return tool.compensation.input(Call(arguments, result=tool.parse_result(params.get("result"))))
