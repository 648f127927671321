from collections.abc import Awaitable, Callable, Mapping, Sequence
from datetime import datetime
from typing import Any, TypeVar, Unpack, overload

from pydantic import TypeAdapter

from ._channel import Params
from ._definitions import Agent, Tool
from ._files import Content, File, Files
from ._handle import Handle
from ._json import camel_keys, options_of, untag_integers
from ._rules import ApprovalOptions, Owners, WaitOptions, name_of
from ._run import Run
from ._signature import parse, schema_of
from ._tools import PortableTool, Tools
from ._values import AgentInfo, Approved, Message, Mission, Model

T = TypeVar("T")


def _as(kind: Any) -> Callable[[Any], Any]:
    """Parses a recorded value into a type, or leaves it as JSON if there is none."""
    if kind is None:
        return lambda value: value
    adapter: TypeAdapter[Any] = TypeAdapter(kind)
    return lambda value: parse(adapter, value)


def _schema(kind: Any) -> dict[str, Any] | None:
    return None if kind is None else schema_of(TypeAdapter(kind))


def _result_of(callee: object) -> Callable[[Any], Any]:
    return callee.parse_result if isinstance(callee, Tool | Agent) else _JSON


_JSON, _MESSAGES = _as(None), _as(list[Message])


class AgentFiles:
    """The files of an agent's mission."""

    def __init__(self, ctx: "Context", run: Run) -> None:
        self._ctx, self._run, self._files = ctx, run, Files(run.channel, run.scope)

    def read(self, file: File) -> bytes:
        """No step, since a file never changes. A replay reads it again."""
        with self._run.reading():
            return self._files.read(file)

    async def aread(self, file: File) -> bytes:
        with self._run.reading():
            return await self._files.aread(file)

    def create(self, name: str, type: str, content: Content) -> Handle[File]:
        """Stores a file of this media type, as a step."""
        return self._ctx.step("file", lambda: self._files.create(name, type, content), returns=File)


class Context:
    """An agent's only access to the outside. Every result is recorded in the ledger, so a replay sees the same.

    Each method asks for its step at once, and returns a `Handle`: await it, or in a plain function call `result()`.
    """

    def __init__(self, run: Run, start: Params, address: str) -> None:
        self._run = run
        self._model: str = start["model"]
        self.mission = Mission.model_validate(start["mission"])
        self.agent = AgentInfo.model_validate(start["agent"])
        self.tools = Tools({each["name"]: PortableTool(run, **each) for each in start["tools"]})
        self.files = AgentFiles(self, run)
        self._models: dict[str, Model] = {}
        for each in start["models"]:
            # Anthropic's SDK adds the version to its base URL itself.
            version = "" if each["api"] == "anthropic" else "/v1"
            self._models[each["name"]] = Model(each["model"], each["api"], f"{address}/{each['name']}{version}")

    @property
    def models(self) -> dict[str, Model]:
        """Every configured model, by name."""
        # An SDK's first request is under way before the run hears of it, and the mission must not suspend meanwhile.
        self._run.loose = True
        return self._models

    @property
    def model(self) -> Model:
        """The agent's model."""
        if self._model not in self.models:
            raise LookupError("There is no model: set GODWIT_MODEL and a key, or models.default in godwit.yaml.")
        return self.models[self._model]

    @overload
    def invoke(self, tool: Tool[..., Awaitable[T]], input: Any = None) -> Handle[T]: ...
    @overload
    def invoke(self, tool: Tool[..., T], input: Any = None) -> Handle[T]: ...
    @overload
    def invoke(self, tool: str, input: Any = None) -> Handle[Any]: ...
    def invoke(self, tool: Any, input: Any = None) -> Handle[Any]:
        """Calls one of the agent's tools. Given a definition, it parses the result into that tool's return type."""
        return self._run.ask("invoke", {"tool": name_of(tool), "input": input}, _result_of(tool))

    def invoke_async(
        self, tool: Tool[..., Any] | str, input: Any = None, *, returns: Any = None, deadline: str | None = None
    ) -> Handle[Any]:
        """Calls a tool with a `callback_url`, then waits, holding no process, for the result that is posted there."""
        options = options_of(schema=_schema(returns), deadline=deadline)
        return self._run.ask("invokeAsync", {"tool": name_of(tool), "input": input, "options": options}, _as(returns))

    def spawn(
        self,
        agent: Agent[..., Any] | str,
        input: Any = None,
        *,
        budget: Mapping[str, float] | None = None,
        labels: Mapping[str, str] | None = None,
        detached: bool = False,
    ) -> Handle[Any]:
        """Runs one of the agent's `agents` as a child mission. A detached one gives its id in place of its result."""
        options = options_of(budget=camel_keys(budget), labels=labels, detached=detached)
        result = (lambda started: started["missionId"]) if detached else _result_of(agent)
        return self._run.ask("spawn", {"agent": name_of(agent), "input": input, "options": options}, result)

    def turn(
        self,
        prompt: str,
        *,
        returns: Any = None,
        files: Sequence[File] | None = None,
        instructions: str | None = None,
        conversation: str | None = None,
        model: str | None = None,
    ) -> Handle[Any]:
        """Continues a conversation that the ledger keeps, with no SDK. Gives the reply's text, or else a `returns`."""
        options = options_of(prompt=prompt, output=_schema(returns), files=files, instructions=instructions)
        options |= options_of(conversation=conversation, model=model)
        field, convert = "text" if returns is None else "output", _as(returns)
        return self._run.ask("turn", {"options": options}, lambda turn: convert(turn[field]))

    def step(self, name: str, compute: Callable[[], Any], *, returns: Any = None) -> Handle[Any]:
        """Memoizes a small computation. It may run twice before it is recorded, so put side effects in tools."""
        convert = _as(returns)
        return self._run.ask("step", {"name": name}, lambda value: convert(untag_integers(value)), compute)

    def commit(
        self,
        name: str,
        value: T,
        *,
        sources: Sequence[str] | None = None,
        gate: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> Handle[T]:
        """Records a named fact, learned from the facts in `sources`. docs/agents/facts.md has the other options."""
        written = options_of(gate=camel_keys(gate), **options) | {"from": sources or []}
        return self._run.ask("commit", {"name": name, "value": value, "options": written}, lambda _: value)

    def label(self, labels: Mapping[str, str]) -> Handle[dict[str, str]]:
        """Adds labels to the mission, and gives all that it then has."""
        return self._run.ask("label", {"labels": labels}, _JSON)

    def emit(self, name: str, value: Any) -> Handle[None]:
        """Records an observation for analytics, once however often the code is replayed."""
        return self._run.ask("emit", {"name": name, "value": value}, lambda _: None)

    def request(
        self,
        reason: str,
        *,
        tool: str | None = None,
        calls: int | None = None,
        budget: Mapping[str, float] | None = None,
    ) -> Handle[None]:
        """Asks for a tool that the mission lacks, or for more budget. Policy grants it, asks a person, or refuses."""
        options = options_of(reason=reason, tool=tool, calls=calls, budget=camel_keys(budget))
        return self._run.ask("request", {"options": options}, lambda _: None)

    def approval(self, label: str, owners: Owners, **options: Unpack[ApprovalOptions]) -> Handle[Approved]:
        """Waits for people to approve. A rejection or an expiry is a `StepError`, as for every wait."""
        return self._wait(Approved.model_validate, kind="approval", label=label, owners=owners, **options)

    def answer(
        self, label: str, returns: Any = None, *, owners: Owners | None = None, **options: Unpack[WaitOptions]
    ) -> Handle[Any]:
        """Asks a person, by default the requester, for a value of the type `returns`."""
        return self._wait(_as(returns), kind="answer", label=label, schema=_schema(returns), owners=owners, **options)

    def event(
        self, name: str, returns: Any = None, *, owners: Owners | None = None, **options: Unpack[WaitOptions]
    ) -> Handle[Any]:
        """Waits for an event of this name. With `owners`, only one that they send counts."""
        return self._wait(_as(returns), kind="event", label=name, schema=_schema(returns), owners=owners, **options)

    def message(self, **options: Unpack[WaitOptions]) -> Handle[list[Message]]:
        """Waits for a follow-up on the mission's thread, and gives all that are unread."""
        return self._wait(_MESSAGES, kind="message", **options)

    def messages(self) -> Handle[list[Message]]:
        """The unread follow-ups that arrived before the agent's latest step. It does not wait for any."""
        return self._run.ask("messages", {}, _MESSAGES)

    def sleep(self, until: str | datetime) -> Handle[None]:
        """Waits for a duration such as `4h`, a number of working days, or until a time."""
        return self._wait(lambda _: None, kind="time", label="sleep", until=until)

    def now(self) -> Handle[datetime]:
        return self._run.ask("now", {}, datetime.fromisoformat)

    def random(self) -> Handle[float]:
        return self._run.ask("random", {}, float)

    def uuid(self) -> Handle[str]:
        return self._run.ask("uuid", {}, str)

    def _wait(self, convert: Callable[[Any], T], **options: Any) -> Handle[T]:
        return self._run.ask("await", {"options": options_of(**options)}, convert)
