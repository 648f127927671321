import asyncio
import itertools
import json
import re
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any

from ._json import line_of

# The worker sends a whole result in one line, and that may be 64 million characters.
MAX_LINE_BYTES = 256_000_000
_FAILED = -32000
_ID = re.compile(rb'\{"jsonrpc":"2\.0","id":(\d+),"method"')

Params = dict[str, Any]
Handler = Callable[[str, Params], Any]


class ChannelError(Exception):
    """The worker refused a request, or has gone."""


class Channel:
    """JSON-RPC 2.0 in both directions, a message a line. Any thread may send, and its messages keep their order."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.WriteTransport) -> None:
        self.loop = asyncio.get_running_loop()
        self.heard_at = self.loop.time()
        self._reader = reader
        self._writer = writer
        self._ids = itertools.count(1)
        self._waiting: dict[int, Future[Any]] = {}
        self._replies: set[asyncio.Task[None]] = set()
        self._closed = False

    def notify(self, method: str, params: Params) -> None:
        """Raises at once if `params` is not JSON, or is too large."""
        self.loop.call_soon_threadsafe(self._write, line_of({"method": method, "params": params}))

    def request(self, method: str, params: Params) -> Future[Any]:
        number, reply = next(self._ids), Future[Any]()
        reply.set_running_or_notify_cancel()
        line = line_of({"id": number, "method": method, "params": params})

        def send() -> None:
            if self._closed:
                return reply.set_exception(ChannelError("The worker has gone."))
            self._waiting[number] = reply
            self._write(line)

        self.loop.call_soon_threadsafe(send)
        return reply

    async def serve(self, handle: Handler) -> None:
        """Returns once the worker has gone. `handle` is called in the order of the messages."""
        try:
            while (line := await self._reader.readline()).endswith(b"\n"):
                self.heard_at = self.loop.time()
                self._receive(line, handle)
        except OSError:
            pass
        finally:
            self._closed = True
            self._writer.close()
            while self._waiting:
                self._waiting.popitem()[1].set_exception(ChannelError("The worker has gone."))

    @property
    def is_sending(self) -> bool:
        """Whether a request still lacks its reply, or that has not left this process."""
        return bool(self._replies or self._writer.get_write_buffer_size())

    def abort(self) -> None:
        self._writer.abort()

    def _receive(self, line: bytes, handle: Handler) -> None:
        try:
            message = json.loads(line)
        except (RecursionError, ValueError) as error:
            # A value that is nested too deeply for Python must fail its own request, and not the connection.
            if found := _ID.match(line):
                self._refuse(int(found[1]), error)
            return
        number = message.get("id")
        if "method" not in message:
            reply = self._waiting.pop(number)
            if "error" in message:
                return reply.set_exception(ChannelError(message["error"]["message"]))
            return reply.set_result(message.get("result"))
        try:
            result = handle(message["method"], message.get("params", {}))
        except Exception as error:
            return self._refuse(number, error)
        if isinstance(result, Awaitable):
            task = self.loop.create_task(self._reply_later(number, result))
            self._replies.add(task)
            task.add_done_callback(self._replies.discard)
        elif number is not None:
            self._reply(number, result)

    async def _reply_later(self, number: int, result: Awaitable[Any]) -> None:
        try:
            self._reply(number, await result)
        except Exception as error:
            self._refuse(number, error)

    def _reply(self, number: int, result: Any) -> None:
        self._write(line_of({"id": number, "result": result}))

    def _refuse(self, number: int | None, error: Exception) -> None:
        if number is not None:
            message = f"{type(error).__name__}: {error}"
            self._write(line_of({"id": number, "error": {"code": _FAILED, "message": message}}))

    def _write(self, line: bytes) -> None:
        if not self._writer.is_closing():
            self._writer.write(line)


async def over_pipes(source: Any, target: Any) -> Channel:
    """A channel on two binary files, each a pipe or a socket."""
    loop = asyncio.get_running_loop()
    reader = asyncio.StreamReader(MAX_LINE_BYTES)
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), source)
    writer, _ = await loop.connect_write_pipe(asyncio.Protocol, target)
    # Ends a line that the program's imports may have left unfinished.
    writer.write(b"\n")
    return Channel(reader, writer)
