"""Where users' code runs. None of it runs on the channel's loop, so none can keep the host from answering."""

import asyncio
import contextlib
import ctypes
import inspect
import json
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import Context
from queue import SimpleQueue
from typing import Any, TypeVarTuple
from weakref import WeakValueDictionary

from ._errors import Suspended, failure_of
from ._json import dumps, line_of

Ts = TypeVarTuple("Ts")
Outcome = dict[str, Any]

# An agent that polls with sleep(0) never lets its loop go quiet.
MAX_DRAIN_ROUNDS = 10_000
MAX_SPARE_THREADS = 4


class RunLoop(asyncio.SelectorEventLoop):
    """The event loop of one run. It counts its callbacks, and so can tell when the agent has done all that it can."""

    def __init__(self) -> None:
        self.scheduled = 0
        self._sockets: WeakValueDictionary[tuple[Any, Any], socket.socket] = WeakValueDictionary()
        super().__init__()

    async def sock_connect(self, sock: socket.socket, address: Any) -> None:
        await super().sock_connect(sock, address)
        with contextlib.suppress(OSError):
            self._sockets[sock.getsockname(), sock.getpeername()] = sock

    def is_connected(self, source: Any, target: Any) -> bool:
        """Whether this loop has a connection between these addresses, whose client therefore does not block it."""
        sock = self._sockets.get((source, target))
        return sock is not None and sock.fileno() != -1

    def call_soon(
        self, callback: Callable[[*Ts], object], *args: *Ts, context: Context | None = None
    ) -> asyncio.Handle:
        self.scheduled += 1
        return super().call_soon(callback, *args, context=context)

    def when_drained(self, done: Callable[[], object], seen: int = -1, quiet: int = 0, rounds: int = 0) -> None:
        # Two quiet rounds, since this may run ahead of a callback that the round before scheduled.
        quiet = quiet + 1 if self.scheduled == seen else 0
        if quiet == 2 or rounds == MAX_DRAIN_ROUNDS:
            done()
        else:
            super().call_soon(self.when_drained, done, self.scheduled, quiet, rounds + 1)


def post(loop: asyncio.AbstractEventLoop, callback: Callable[..., object], *args: Any) -> None:
    """Schedules a callback from any thread. A loop that has closed has nobody left to tell."""
    with contextlib.suppress(RuntimeError):
        loop.call_soon_threadsafe(callback, *args)


def wake(future: "asyncio.Future[None]") -> None:
    if not future.done():
        future.set_result(None)


def start_thread(name: str, target: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=target, name=f"godwit {name}", daemon=True)
    thread.start()
    return thread


_spare_threads: list[SimpleQueue[Callable[[], object]]] = []


def in_thread(work: Callable[[], object]) -> None:
    """Never queues: it starts a thread unless one is spare. An executor would have a bound, and delay the exit."""

    def serve() -> None:
        while True:
            Context().run(inbox.get())
            if len(_spare_threads) >= MAX_SPARE_THREADS:
                return
            _spare_threads.append(inbox)

    try:
        inbox = _spare_threads.pop()
    except IndexError:
        inbox = SimpleQueue()
        start_thread("job", serve)
    inbox.put(work)


def start_loop(name: str) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    start_thread(name, loop.run_forever)
    return loop


def interrupt(thread: threading.Thread) -> None:
    """Raises `Suspended` in a thread that is still running Python code, as in an endless loop."""
    if thread.is_alive() and thread.ident:
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident), ctypes.py_object(Suspended))


class Job:
    """Calls a function in a thread of its own. If that returns an awaitable, it is awaited on `loop`."""

    def __init__(
        self,
        function: Callable[[], Any],
        loop: asyncio.AbstractEventLoop | None,
        *,
        code: str,
        convert: Callable[[Any], Any] = lambda result: result,
    ) -> None:
        """`code` is that of an exception which has none. `convert` makes JSON of the result."""
        self.outcome = Future[Outcome]()
        self._loop, self._code, self._convert = loop, code, convert
        self._task: asyncio.Task[Any] | None = None
        in_thread(lambda: self._call(function))

    def cancel(self) -> None:
        """Cancels a coroutine that has begun. A plain function runs on."""
        if self._task:
            post(self._task.get_loop(), self._task.cancel)

    def _call(self, function: Callable[[], Any]) -> None:
        try:
            result = function()
            if not inspect.isawaitable(result):
                self._succeed(result)
            elif self._loop:
                asyncio.run_coroutine_threadsafe(self._await(result), self._loop)
            else:
                asyncio.run(self._await(result))
        except BaseException as error:
            self.outcome.set_result({"error": failure_of(error, self._code)})

    async def _await(self, pending: Any) -> None:
        self._task = asyncio.current_task()
        try:
            self._succeed(await pending)
        except BaseException as error:
            self.outcome.set_result({"error": failure_of(error, self._code)})

    def _succeed(self, result: Any) -> None:
        try:
            # A copy, since the result is written more than once, and an iterator gives its items only the first time.
            outcome: Outcome = {"result": self._convert(json.loads(dumps(result)))}
            line_of({"id": 2**53, "result": outcome})
        except Exception as error:
            # The code did run, so this must not look like a failure that a retry could mend.
            message = f"It ran, but its result cannot be recorded: {error}"
            outcome = {"error": {"kind": "refused", "code": "unusable_result", "message": message}}
        self.outcome.set_result(outcome)
