"""Runs a mission in a test, on Godwit's own engine, with a scripted model and no servers to start.

The engine is a child process, `godwit test-engine`, which all tests of a process share.
"""

import asyncio
import atexit
import base64
import functools
import itertools
import os
import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from ._channel import ChannelError, Params, over_pipes
from ._connection import Connection
from ._definitions import Agent
from ._files import File
from ._gateway import Gateway
from ._json import camel_keys, options_of
from ._rules import name_of
from ._threads import start_loop

__all__ = ["EngineError", "TestMission", "make_file", "run_agent"]


class EngineError(Exception):
    """The API would refuse what the test did, or the agent would do something else after a crash."""


class _Engine:
    def __init__(self) -> None:
        self.numbers = itertools.count(1)
        self.replacements: dict[int, Mapping[str, Callable[[Any], Any]]] = {}
        self._process = subprocess.Popen([_find_godwit(), "test-engine"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._loop = start_loop("channel")
        atexit.register(self._process.kill)
        asyncio.run_coroutine_threadsafe(self._connect(), self._loop).result()
        atexit.register(self._disconnect)

    async def _connect(self) -> None:
        gateway = Gateway()
        await gateway.start()
        self._channel = await over_pipes(self._process.stdout, self._process.stdin)
        connection = Connection(self._channel, gateway, start_loop("tools"))
        connection.methods["test.tool"] = lambda params: connection.job(params, self._replace)
        self._serving = asyncio.ensure_future(connection.serve())

    def _disconnect(self) -> None:
        """Ends the task while its loop still runs, or asyncio may report it as destroyed at exit."""

        async def cancel() -> None:
            self._serving.cancel()
            await asyncio.wait([self._serving], timeout=1)

        asyncio.run_coroutine_threadsafe(cancel(), self._loop).result()

    def _replace(self, params: Params) -> Any:
        return self.replacements[params["test"]][params["tool"]](params.get("input"))

    def ask(self, method: str, **params: Any) -> Any:
        try:
            return self._channel.request(method, params).result()
        except ChannelError as error:
            raise EngineError(str(error)) from None


_engine = functools.cache(_Engine)


def _find_godwit() -> str:
    nearby = (folder / "node_modules" / ".bin" / "godwit" for folder in (Path.cwd(), *Path.cwd().parents))
    found = os.environ.get("GODWIT_COMMAND") or next(filter(Path.exists, nearby), None) or shutil.which("godwit")
    if not found:
        raise EngineError("Tests need the godwit command. Run npm install in the project, or set GODWIT_COMMAND.")
    return str(found)


class TestMission:
    """Each method returns once the mission is idle. `by` is a person's id, and `wait` the label of a wait.

    `waits`, `ledger` and the rest are JSON, as the HTTP API gives it.
    """

    __test__ = False

    def __init__(self, number: int, state: Params) -> None:
        self._number = number
        self._take(state)

    def approve(self, *, by: str | None = None, wait: str | None = None, input: Any = None) -> Self:
        """`input` edits the call."""
        return self._act("approve", _acting(by, wait=wait, input=input))

    def reject(self, *, by: str | None = None, wait: str | None = None, comment: str | None = None) -> Self:
        return self._act("reject", _acting(by, wait=wait, comment=comment))

    def answer(self, value: Any, *, by: str | None = None, wait: str | None = None) -> Self:
        """Answers a question, or a blocked mission as its operator."""
        return self._act("answer", value, _acting(by, wait=wait))

    def send_event(self, name: str, value: Any = None, *, by: str | None = None) -> Self:
        return self._act("sendEvent", name, value, _acting(by))

    def send_message(self, text: str, *, by: str | None = None) -> Self:
        return self._act("sendMessage", text, _acting(by))

    def call_back(self, result: Any = None, *, error: str | None = None) -> Self:
        """Completes a call that was made with `ctx.invoke_async`."""
        return self._act("callBack", {"result": result} if error is None else {"error": error})

    def cancel(self) -> Self:
        return self._act("cancel")

    def fast_forward(self, until: str | datetime | None = None) -> Self:
        """Moves the clock by a span or to a time, by default to the nearest deadline."""
        return self._act("fastForward", *([until] if until else []))

    def read_file(self, file: File | Params) -> bytes:
        return base64.b64decode(_engine().ask("test.act", test=self._number, action="readFile", args=[file]))

    def __repr__(self) -> str:
        waits = [(each["label"], each["reason"]) for each in self.waits]
        return f"<{self.status} mission, result={self.result!r}, error={self.error!r}, waits={waits!r}>"

    def _act(self, action: str, *args: Any) -> Self:
        self._take(_engine().ask("test.act", test=self._number, action=action, args=args))
        return self

    def _take(self, state: Params) -> None:
        self.id: str = state["id"]
        self.status: str = state["status"]
        self.result: Any = state.get("result")
        self.error: Params | None = state.get("error")
        self.usage: Params = state["usage"]
        self.waits: list[Params] = state["waits"]
        self.ledger: list[Params] = state["ledger"]
        # Each attempt at a tool, as { tool, input }.
        self.calls: list[Params] = state["calls"]
        self.model_requests: list[Params] = state["modelRequests"]


def _acting(by: str | None, **options: Any) -> Params:
    return options_of(**options) | ({"as": by} if by else {})


def run_agent(
    agent: Agent[..., Any] | str,
    input: Any = None,
    *,
    model: Sequence[str | Params] | None = None,
    tools: Mapping[str, Callable[[Any], Any]] | None = None,
    people: Mapping[str, Params] | None = None,
    by: str | None = None,
    now: str | datetime | None = None,
    budget: Mapping[str, float] | None = None,
    config: str | Params | None = None,
) -> TestMission:
    """Runs a mission until it ends or waits, and replays it as a crash would.

    `model` holds the scripted replies, and `tools` the functions that run in place of tools, each given the input as
    JSON. `people` is the directory, by id, and `by` the requester. `config` is a godwit.yaml's path, or its contents.
    """
    engine = _engine()
    number = next(engine.numbers)
    engine.replacements[number] = tools or {}
    options = _acting(by, model=model, people=people, now=now, budget=camel_keys(budget), config=config)
    about = {"agent": name_of(agent), "input": {} if input is None else input, "replaced": list(tools or {})}
    version = {"version": agent.version} if isinstance(agent, Agent) else {}
    return TestMission(number, engine.ask("test.start", test=number, options=options, **about, **version))


def make_file(name: str, type: str, content: bytes | str) -> File:
    """A file for a mission's input, or for an answer."""
    data = base64.b64encode(content.encode() if isinstance(content, str) else content).decode()
    return File.model_validate(_engine().ask("test.file", name=name, type=type, data=data))
