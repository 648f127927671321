import asyncio
import math
import traceback
from datetime import timedelta
from typing import Any

# The worker keeps this much of a stack. It would cut the end, which in Python says the most.
MAX_STACK = 8000


class ToolError(Exception):
    """Raised by a tool for a definite "no", such as an unknown order. It is recorded, and the agent sees it."""

    def __init__(self, message: str, *, code: str = "tool_error") -> None:
        super().__init__(message)
        self.code = code


class RetryableError(Exception):
    """Raised by a tool when the call had no effect and a retry may work. `retry_after` is in seconds."""

    def __init__(self, message: str, *, retry_after: float | str | timedelta | None = None) -> None:
        super().__init__(message)
        self.retry_after = _seconds(retry_after)


class AgentError(Exception):
    """Raised by an agent to fail its mission with a code of its own."""

    def __init__(self, message: str, *, code: str) -> None:
        super().__init__(message)
        self.code = code


class StepError(Exception):
    """What an agent catches when a step ended in a recorded error, such as `rejected` or `expired`."""

    def __init__(self, message: str, code: str, step: str) -> None:
        super().__init__(message, code, step)
        self.code = code
        self.step = step

    def __str__(self) -> str:
        return str(self.args[0])


class Suspended(asyncio.CancelledError):
    """Unwinds a run whose mission has suspended, ended or moved. Catching it changes nothing in the mission."""


def failure_of(error: BaseException, code: str) -> dict[str, Any]:
    """An exception as the protocol carries it. `code` is for one that has none of its own."""
    stack = "".join(traceback.format_exception(type(error), error, _below_kit(error)))
    failure: dict[str, Any] = {
        "code": code,
        "message": f"{type(error).__name__}: {error}".removesuffix(": ")[:MAX_STACK],
        "stack": stack if len(stack) < MAX_STACK else "…" + stack[10 - MAX_STACK :],
    }
    if isinstance(error, ToolError | AgentError | StepError):
        failure |= {"code": str(error.code), "message": str(error)[:MAX_STACK]}
    if isinstance(error, ToolError):
        failure["kind"] = "refused"
    if isinstance(error, RetryableError):
        failure |= {"kind": "retryable", "message": str(error)[:MAX_STACK]}
        if error.retry_after is not None:
            failure["retryAfterMs"] = max(error.retry_after, 0) * 1000
    return failure


def _seconds(given: Any) -> float | None:
    """A Retry-After header is text, and may be a date. What is no finite number leaves the pause to the backoff."""
    try:
        seconds = float(given.total_seconds() if isinstance(given, timedelta) else given)
    except (TypeError, ValueError):
        return None
    return seconds if math.isfinite(seconds) else None


def _below_kit(error: BaseException) -> Any:
    """The traceback from the first frame that is not this package's."""
    frames = error.__traceback__
    while frames and frames.tb_next and frames.tb_frame.f_globals.get("__package__") == __package__:
        frames = frames.tb_next
    return frames
