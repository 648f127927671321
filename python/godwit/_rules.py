"""The rules that a tool declares: who approves a call, and what undoes it."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, TypeVar

from ._json import options_of
from ._values import Caller

if TYPE_CHECKING:
    from ._definitions import Tool

T = TypeVar("T")

# `user:ID`, `role:NAME` or `manager`, which is the requester's.
Owners: TypeAlias = str | Sequence[str]
Computed: TypeAlias = Callable[["Call"], T | Awaitable[T]]


@dataclass(frozen=True)
class Call:
    """One call of a tool, as a rule's function sees it. `input` holds the tool's arguments by name."""

    input: dict[str, Any]
    # For an approval.
    requester: Caller | None = None
    # For a compensation.
    result: Any = None


class Escalation(TypedDict):
    after: str
    to: Owners


class WaitOptions(TypedDict, total=False):
    """A deadline is a duration, a number of working days or a time, by default `7d`. See docs/agents/waits.md."""

    reason: str
    data: Any
    deadline: str | datetime
    on_timeout: Literal["reject", "fail"]
    remind: str
    escalate: Escalation
    calendar: str


class ApprovalOptions(WaitOptions, total=False):
    quorum: int
    allow_requester: bool
    require: Literal["each"]
    exclude_approvers_of: Literal[True] | str | Sequence[str]


@dataclass(frozen=True)
class Approval:
    """No call is made until these owners have approved its exact input. The functions may do I/O."""

    owners: Owners | Computed[Owners]
    _: KW_ONLY
    # A call skips approval only if this returns False.
    when: Computed[bool] | None = None
    reason: str | Computed[str] | None = None
    deadline: str | datetime | Computed[str | datetime] | None = None
    on_timeout: Literal["reject", "fail"] | None = None
    remind: str | None = None
    escalate: Escalation | None = None
    calendar: str | None = None
    quorum: int | None = None
    allow_requester: bool | None = None
    require: Literal["each"] | None = None
    exclude_approvers_of: Literal[True] | str | Sequence[str] | None = None

    def listed(self) -> dict[str, Any]:
        written = {name: part for name, part in vars(self).items() if not callable(part)}
        return options_of(**written, computed=len(written) < len(vars(self)))

    async def computed(self, call: Call) -> dict[str, Any] | bool:
        """The parts that functions give, or False if this call needs no approval."""

        async def value(function: Callable[[Call], Any]) -> Any:
            result = await asyncio.to_thread(function, call)
            return await result if inspect.isawaitable(result) else result

        if self.when and await value(self.when) is False:
            return False
        parts = {name: part for name, part in vars(self).items() if callable(part) and name != "when"}
        return options_of(**{name: await value(part) for name, part in parts.items()})


@dataclass(frozen=True)
class Compensation:
    """The call that undoes this one, if the mission later fails or is cancelled. By default it gets the same input."""

    tool: "Tool[..., Any] | str"
    input: Computed[Any] | None = None

    def listed(self) -> dict[str, Any]:
        return options_of(tool=name_of(self.tool), computed=True if self.input else None)


def name_of(definition: Any) -> str:
    name = definition if isinstance(definition, str) else getattr(definition, "name", None)
    if not isinstance(name, str):
        raise TypeError(f"{definition!r} is not a name, and has neither @tool nor @agent.")
    return name
