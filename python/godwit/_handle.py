import asyncio
from collections.abc import Callable, Coroutine, Generator
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, TypeVar

from ._threads import post, wake

if TYPE_CHECKING:
    from ._run import Run

T = TypeVar("T")


class Handle(Coroutine[Any, Any, T]):
    """A step that has been asked for. Await it, or in a plain function call `result()`.

    A recorded error is raised as a `StepError`. It is a coroutine so that `asyncio.create_task` takes it.
    """

    def __init__(self, run: "Run", ask: int, outcome: Future[Any], parse: Callable[[Any], T]) -> None:
        self._run, self._ask, self._outcome, self._parse = run, ask, outcome, parse
        self._steps: Generator[Any, None, T] | None = None

    def result(self) -> T:
        """Blocks this thread until the step has its outcome."""
        if not self._outcome.done():
            self._run.blocks_on(self._ask)
        return self._parse(self._outcome.result())

    def done(self) -> bool:
        return self._outcome.done()

    def cancel(self) -> None:
        """Withdraws a wait or cancels a child. A tool call that needs no approval is still made."""
        if not self._outcome.done():
            self._run.withdraw(self._ask)

    def settled(self) -> "asyncio.Future[None]":
        """A future of the running loop that is done when the step is. Cancelling it leaves the step alone."""
        loop = asyncio.get_running_loop()
        settled: asyncio.Future[None] = loop.create_future()
        self._when_settled(lambda: post(loop, wake, settled), in_run_loop=loop is self._run.loop)
        return settled

    def _when_settled(self, callback: Callable[[], object], *, in_run_loop: bool) -> None:
        """`in_run_loop` says that the code which waits is a task of the run's own loop."""
        self._outcome.add_done_callback(lambda _: callback())
        if not in_run_loop:
            self._run.blocks_on(self._ask)

    def __await__(self) -> Generator[Any, None, T]:
        if not self._outcome.done():
            try:
                yield from self.settled()
            except asyncio.CancelledError:
                self.cancel()
                raise
        return self._parse(self._outcome.result())

    def send(self, value: None, /) -> Any:
        self._steps = self._steps or self.__await__()
        return self._steps.send(value)

    def throw(self, error: Any, *_: Any) -> Any:
        if not self._steps:
            self.cancel()
            raise error
        return self._steps.throw(error)

    def close(self) -> None:
        if self._steps:
            self._steps.close()
