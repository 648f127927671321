"""One execution of an agent, in a thread of its own, from the top until its mission suspends or ends."""

import asyncio
import contextlib
import inspect
import itertools
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextvars import ContextVar
from typing import Any, TypeVar

from ._channel import Channel, Params
from ._errors import StepError, Suspended, failure_of
from ._handle import Handle
from ._json import tag_integers
from ._threads import Job, Outcome, RunLoop, interrupt, post, start_thread, wake

T = TypeVar("T")

# A framework has come to rest after 5 ticks in a row in which other threads used under 0.2 ms of processor time. In a
# busy host that never happens, so the wait ends after 100.
TICK_SECONDS, BUSY_SECONDS, QUIET_TICKS, MAX_TICKS = 0.01, 0.0002, 5, 100
# How long cancelled tasks get for their `finally` blocks.
UNWIND_SECONDS = 5
# Code that swallows `Suspended` this often is in a loop, and its thread is parked so that it uses no processor.
MAX_LATE_ASKS = 1000

_in_step = ContextVar("godwit_in_step", default=False)


class Run:
    """The agent's threads call `ask`, `blocks_on`, `reading` and `withdraw`. All else runs on the channel's loop.

    The worker delivers one outcome at a time, and waits until the agent has gone as far as that lets it. So a race
    between steps has the same winner on every replay.
    """

    def __init__(self, channel: Channel, scope: int, patience_seconds: float) -> None:
        self.channel, self.scope = channel, scope
        self.loop: RunLoop | None = None
        # It has used a framework, or threads, whose progress the run's loop does not show.
        self.loose = False
        self._patience_seconds = patience_seconds
        self._numbers = itertools.count(1)
        self._lock = threading.Lock()
        self._open: dict[int, Future[Any]] = {}
        self._functions: dict[int, Callable[[], Any]] = {}
        self._blocked_on: set[int] = set()
        self._idle: list[asyncio.Future[None]] = []
        self._reads: list[None] = []
        self._over = False
        self._late_asks = 0
        self._thread_id = 0

    @property
    def is_over(self) -> bool:
        return self._over

    def start(self, main: Callable[[], Any], *, is_async: bool) -> "asyncio.Future[None]":
        """Resolves once the agent needs an outcome, or has ended."""
        self.loop = RunLoop() if is_async else None
        idle = self._expect_idle()
        self._thread = start_thread(f"run {self.scope}", lambda: self._main(main, idle))
        return idle

    def ask(
        self, op: str, args: Params, parse: Callable[[Any], T], compute: Callable[[], Any] | None = None
    ) -> Handle[T]:
        if _in_step.get():
            raise TypeError("ctx cannot be used inside ctx.step, which a replay skips.")
        number, outcome = next(self._numbers), Future[Any]()
        with self._lock:
            if not self._over:
                self.channel.notify("run.ask", {"scope": self.scope, "ask": number, "op": op, "args": args})
                self._open[number] = outcome
                if compute:
                    self._functions[number] = compute
                return Handle(self, number, outcome, parse)
        self._late_asks += 1
        if self._late_asks > MAX_LATE_ASKS:
            threading.Event().wait()
        raise Suspended

    def blocks_on(self, ask: int) -> None:
        """A thread, or a loop other than the run's, waits for this step. So the run's loop may not drain until then."""
        self.loose |= threading.get_ident() != self._thread_id
        post(self.channel.loop, self._block, ask)

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Keeps the run from counting as at rest, since waiting for a file uses no processor time."""
        self.loose = True
        self._reads.append(None)
        try:
            yield
        finally:
            self._reads.pop()

    def withdraw(self, ask: int) -> None:
        if not self._over:
            self.channel.notify("run.withdraw", {"scope": self.scope, "ask": ask})

    def settle(self, ask: int, result: Any, error: Params | None) -> "asyncio.Future[None] | None":
        with self._lock:
            outcome = self._open.pop(ask)
        self._functions.pop(ask, None)
        self._blocked_on.discard(ask)
        if not error:
            outcome.set_result(result)
        elif "step" in error:
            outcome.set_exception(StepError(error["message"], error["code"], error["step"]))
        else:
            outcome.set_exception(TypeError(error["message"]))
        if self._over or self._blocked_on:
            return None
        idle = self._expect_idle()
        if self.loop:
            post(self.loop, self._drain, idle)
        return idle

    def compute(self, ask: int) -> "asyncio.Future[Outcome]":
        with self._lock:
            function = self._functions[ask]

        def guarded() -> Any:
            _in_step.set(True)
            return function()

        return asyncio.wrap_future(Job(guarded, self.loop, code="step_error", convert=tag_integers).outcome)

    async def rest(self) -> None:
        quiet = 0
        for _ in range(MAX_TICKS):
            if quiet == QUIET_TICKS or self._over or not self.loose:
                return
            before = _others_seconds()
            await asyncio.sleep(TICK_SECONDS)
            quiet = 0 if self._reads or _others_seconds() - before > BUSY_SECONDS else quiet + 1

    def close(self) -> None:
        """Unwinds the agent. From here on `ask` sends nothing, whatever the agent catches."""
        with self._lock:
            self._over = True
            unsettled, self._open = self._open, {}
        self._functions.clear()
        self._release()
        for outcome in unsettled.values():
            outcome.set_exception(Suspended())
        if self.loop:
            post(self.loop, self.loop.stop)
        self.channel.loop.call_later(self._patience_seconds, interrupt, self._thread)

    def _main(self, main: Callable[[], Any], idle: "asyncio.Future[None]") -> None:
        self._thread_id = threading.get_ident()
        if not self.loop:
            try:
                result = main()
                return self._end(asyncio.run(result) if inspect.iscoroutine(result) else result)
            except BaseException as error:
                return self._fail(error)
        task = self.loop.create_task(self._await(main))
        self.loop.call_soon(self._drain, idle)
        try:
            # The loop outlives the agent's return, since a step that it left behind is still computed.
            self.loop.run_forever()
        except BaseException as error:
            self._fail(error)
        with contextlib.suppress(BaseException), contextlib.closing(self.loop):
            tasks = {task, *asyncio.all_tasks(self.loop)}
            for each in tasks:
                each.cancel()
            self.loop.run_until_complete(asyncio.wait(tasks, timeout=UNWIND_SECONDS))
            self.loop.run_until_complete(self.loop.shutdown_asyncgens())

    async def _await(self, main: Callable[[], Any]) -> None:
        try:
            self._end(await main())
        except BaseException as error:
            self._fail(error)

    def _fail(self, error: BaseException) -> None:
        if not self._over:
            self._end(None, failure_of(error, "agent_error"))

    def _end(self, result: Any, error: Params | None = None) -> None:
        with self._lock:
            if self._over:
                return
            self.channel.notify("run.end", {"scope": self.scope, **({"error": error} if error else {"result": result})})
            self._over = True
        post(self.channel.loop, self._release)

    def _expect_idle(self) -> "asyncio.Future[None]":
        self._idle = [*(each for each in self._idle if not each.done()), self.channel.loop.create_future()]
        return self._idle[-1]

    def _drain(self, idle: "asyncio.Future[None]") -> None:
        assert self.loop
        self.loop.when_drained(lambda: post(self.channel.loop, wake, idle))

    def _block(self, ask: int) -> None:
        if ask in self._open:
            self._blocked_on.add(ask)
            self._release()

    def _release(self) -> None:
        while self._idle:
            wake(self._idle.pop())


def _others_seconds() -> float:
    """The processor time of every thread but this one."""
    return time.process_time() - time.thread_time()
