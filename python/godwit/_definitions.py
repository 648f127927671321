import functools
import inspect
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, ParamSpec, TypedDict, TypeVar, Unpack, overload

from pydantic import TypeAdapter

from ._files import Files
from ._json import camel_keys, options_of
from ._rules import Approval, Compensation, name_of
from ._signature import Signature, parse
from ._values import Caller

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(frozen=True)
class ToolContext:
    """A tool gets this in a parameter of this type. None of it can be set by an agent or a model."""

    # The same for every attempt of one step, and different for every other step.
    idempotency_key: str
    mission_id: str
    agent: str
    requester: Caller
    attempt: int
    # W3C Trace Context for this step's span.
    traceparent: str
    # Under `ctx.invoke_async`: where to POST the outcome, once.
    callback_url: str | None
    files: Files
    # Set at the tool's timeout, and when the mission is aborted. An async tool is also cancelled.
    aborted: threading.Event


class ToolOptions(TypedDict, total=False):
    """See docs/agents/python.md. `effect` is `unsafe` by default: a call that is cut off then blocks its mission."""

    name: str
    description: str
    effect: Literal["read", "idempotent", "unsafe"]
    timeout: str
    retry: Mapping[str, Any]
    limit: Mapping[str, Any]
    approval: Approval
    compensate: "Compensation | Tool[..., Any] | str"


class AgentOptions(TypedDict, total=False):
    """See docs/agents/python.md. Change `version` when the code would ask for different steps."""

    name: str
    version: str
    current: bool
    description: str
    instructions: str
    model: str
    tools: "Sequence[Tool[..., Any] | str]"
    agents: "Sequence[Agent[..., Any] | str]"
    execution: Literal["stepwise", "blackbox"]
    budget: Mapping[str, float]
    concurrency: int
    specialist: bool
    access: Mapping[str, Sequence[str]]
    retention: str


class _Definition(Generic[P, R]):
    """Calling one calls the plain function, as a unit test may. That is no step."""

    def __init__(self, function: Callable[P, R], signature: Signature, options: Mapping[str, Any], known: Any) -> None:
        functools.update_wrapper(self, function)
        self.function = function
        self.signature = signature
        self.name: str = options.get("name", function.__name__)
        if unknown := sorted(options.keys() - known.__annotations__.keys()):
            raise TypeError(f"{self.name}: there is no option {', '.join(unknown)}.")
        written = {"name": self.name, "description": inspect.getdoc(function) or "", **options}
        self.listed = options_of(**{name: camel_keys(part) for name, part in written.items()}, input=signature.schema)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    @functools.cached_property
    def _returns(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.signature.returns)

    def parse_result(self, recorded: Any) -> Any:
        return parse(self._returns, recorded)


class Tool(_Definition[P, R]):
    def __init__(self, function: Callable[P, R], options: ToolOptions) -> None:
        super().__init__(function, Signature(function, lambda _, hint: hint is ToolContext), options, ToolOptions)
        self.approval = options.get("approval")
        if not isinstance(self.approval, Approval | None):
            raise TypeError(f'{self.name}: approval must be an Approval, such as Approval("role:finance").')
        undo = options.get("compensate")
        self.compensation = undo if isinstance(undo, Compensation | None) else Compensation(undo)
        rules = {"approval": self.approval, "compensate": self.compensation}
        self.listed |= {name: rule.listed() for name, rule in rules.items() if rule}


class Agent(_Definition[P, R]):
    def __init__(self, function: Callable[P, R], options: AgentOptions) -> None:
        super().__init__(function, Signature(function, lambda place, _: place == 0), options, AgentOptions)
        if not self.signature.context:
            raise TypeError(f"{self.name}: an agent's first parameter takes its Context.")
        self.version = options.get("version", "1")
        self.listed["version"] = self.version
        for group in ("tools", "agents"):
            if isinstance(self.listed.get(group), str):
                raise TypeError(f"{self.name}: {group} must be a list.")
            self.listed[group] = [name_of(each) for each in self.listed.get(group, ())]


# Everything that this process has defined.
AGENTS: dict[tuple[str, str], Agent[..., Any]] = {}
TOOLS: dict[str, Tool[..., Any]] = {}


@overload
def tool(function: Callable[P, R], /) -> Tool[P, R]: ...
@overload
def tool(**options: Unpack[ToolOptions]) -> Callable[[Callable[P, R]], Tool[P, R]]: ...
def tool(function: Any = None, /, **options: Unpack[ToolOptions]) -> Any:
    """Defines a tool, which does the I/O that an agent may not. Its docstring is read by models and approvers."""

    def define(function: Callable[P, R]) -> Tool[P, R]:
        defined = Tool(function, options)
        if TOOLS.setdefault(defined.name, defined) is not defined:
            raise ValueError(f"There are two definitions of the tool {defined.name}.")
        return defined

    return define(function) if function else define


@overload
def agent(function: Callable[P, R], /) -> Agent[P, R]: ...
@overload
def agent(**options: Unpack[AgentOptions]) -> Callable[[Callable[P, R]], Agent[P, R]]: ...
def agent(function: Any = None, /, **options: Unpack[AgentOptions]) -> Any:
    """Defines an agent. It is replayed after a wait or a crash, so it gets time, chance and I/O only from `ctx`."""

    def define(function: Callable[P, R]) -> Agent[P, R]:
        defined = Agent(function, options)
        if AGENTS.setdefault((defined.name, defined.version), defined) is not defined:
            raise ValueError(f"There are two definitions of version {defined.version} of the agent {defined.name}.")
        return defined

    return define(function) if function else define
