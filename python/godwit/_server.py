import asyncio
import contextlib
import hmac
import os
import resource
import signal
import stat
import sys
import traceback
from collections.abc import Callable
from typing import BinaryIO, NoReturn

from ._channel import MAX_LINE_BYTES, Channel, over_pipes
from ._connection import Connection
from ._definitions import AGENTS, TOOLS
from ._gateway import Gateway
from ._http import Exchange, Refusal
from ._threads import post, start_loop

UPGRADE = "godwit-host"
MIN_SECRET_LENGTH = 16
# A worker pings every few seconds, so one that is silent for this long has gone without closing its connection.
SILENT_SECONDS = 300
# How long tool calls in flight may take after SIGTERM. Kubernetes allows 30 s by default.
DRAIN_SECONDS = 25


def serve() -> NoReturn:
    """Serves every agent and tool that this process has defined, and then ends the process.

    It speaks to the worker that started it, on standard input and output. With GODWIT_HOST_LISTEN, such as
    `0.0.0.0:4800`, it serves any worker that connects there with GODWIT_HOST_SECRET.
    """
    listen, secret = os.environ.get("GODWIT_HOST_LISTEN"), os.environ.get("GODWIT_HOST_SECRET", "").strip()
    if not (AGENTS or TOOLS):
        sys.exit("serve() found no @agent and no @tool. Define or import them first.")
    if listen and not listen.rpartition(":")[2].isdigit():
        sys.exit("GODWIT_HOST_LISTEN must read ADDRESS:PORT, such as 127.0.0.1:4800.")
    if listen and len(secret) < MIN_SECRET_LENGTH:
        sys.exit(f"GODWIT_HOST_LISTEN needs a GODWIT_HOST_SECRET of at least {MIN_SECRET_LENGTH} characters.")
    if not listen and stat.S_IFMT(os.fstat(0).st_mode) not in (stat.S_IFIFO, stat.S_IFSOCK):
        sys.exit("A worker starts this program: name it under hosts in godwit.yaml. Or set GODWIT_HOST_LISTEN.")
    if not os.environ.get("PYTHONHASHSEED", "").isdigit():
        print("Set PYTHONHASHSEED=0, or a prompt that is made from a set will differ on replay.", file=sys.stderr)
    # Each async run has a loop of its own, which takes three descriptors.
    with contextlib.suppress(OSError, ValueError):
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    server = _Server(asyncio.new_event_loop())
    serving = server.listen(listen, secret) if listen else server.speak(*_take_standard_streams())
    loop = start_loop("channel")
    for stop in (signal.SIGTERM, signal.SIGINT):
        server.tool_loop.add_signal_handler(stop, post, loop, server.stopping.set)
    done = asyncio.run_coroutine_threadsafe(serving, loop)
    code = 0
    try:
        server.tool_loop.run_until_complete(asyncio.wrap_future(done, loop=server.tool_loop))
    except BaseException:
        traceback.print_exc()
        code = 1
    with contextlib.suppress(OSError):
        sys.stdout.flush()
    # An ordinary exit would wait for the threads of frameworks and of runs that were cut off.
    os._exit(code)


def _take_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Keeps the channel to itself. From here on, `print` goes to standard error, and `input` reads nothing."""
    sys.stdout.flush()
    source, target = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return source, target


class _Server:
    def __init__(self, tool_loop: asyncio.AbstractEventLoop) -> None:
        self.tool_loop = tool_loop
        self.stopping = asyncio.Event()
        self._gateway = Gateway()
        self._connections: set[Connection] = set()

    async def speak(self, source: BinaryIO, target: BinaryIO) -> None:
        await self._gateway.start()
        serving = asyncio.ensure_future(self._serve(await over_pipes(source, target)))
        serving.add_done_callback(lambda _: self.stopping.set())
        await self.stopping.wait()
        if serving.done():
            return serving.result()
        await _drain(lambda: any(each.channel.is_sending for each in self._connections))

    async def listen(self, address: str, secret: str) -> None:
        await self._gateway.start()
        host, _, port = address.rpartition(":")
        server = await asyncio.start_server(
            lambda reader, writer: self._accept(reader, writer, secret),
            host.strip("[]") or "127.0.0.1",
            int(port),
            limit=MAX_LINE_BYTES,
        )
        print(f"The host listens on port {server.sockets[0].getsockname()[1]}.", flush=True)
        await self.stopping.wait()
        server.close()
        # Each worker then sends no more work, and closes its connection once its tool calls have ended.
        for each in self._connections:
            each.channel.notify("host.leaving", {})
        await _drain(lambda: bool(self._connections))

    async def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, secret: str) -> None:
        exchange = Exchange(reader, writer)
        with contextlib.closing(writer), contextlib.suppress(OSError):
            try:
                request = await exchange.head()
                headers = dict(request.headers)
                if request.target == b"/healthz":
                    return exchange.respond(200, "application/json", b'{"status":"ok"}')
                if not hmac.compare_digest(headers.get(b"authorization", b""), f"Bearer {secret}".encode()):
                    raise Refusal(401, "The secret is wrong.")
                if headers.get(b"upgrade") != UPGRADE.encode():
                    raise Refusal(426, f"Upgrade the connection to {UPGRADE}.")
                await exchange.upgrade(UPGRADE)
            except Refusal as refusal:
                return exchange.refuse(refusal)
            channel = Channel(reader, writer.transport)
            watching = asyncio.ensure_future(_drop_if_silent(channel))
            await self._serve(channel)
            watching.cancel()

    async def _serve(self, channel: Channel) -> None:
        connection = Connection(channel, self._gateway, self.tool_loop)
        self._connections.add(connection)
        try:
            await connection.serve()
        finally:
            self._connections.remove(connection)


async def _drain(is_busy: Callable[[], bool]) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(DRAIN_SECONDS):
            while is_busy():
                await asyncio.sleep(0.01)


async def _drop_if_silent(channel: Channel) -> None:
    while (left := channel.heard_at + SILENT_SECONDS - channel.loop.time()) > 0:
        await asyncio.sleep(left)
    channel.abort()
