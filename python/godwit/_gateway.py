"""The loopback address at which frameworks call models. Each request becomes a step of the run whose address it is."""

import asyncio
import contextlib
import os
import re
import secrets
from collections.abc import Iterator
from typing import Any

from ._errors import Suspended
from ._handle import Handle
from ._http import Exchange, Refusal
from ._run import Run
from ._threads import wake

_TARGET = re.compile(r"/([\w-]+)/([\w-]+)(/.*)")
_HEADERS = (b"accept", b"content-type", b"user-agent", b"anthropic-version", b"anthropic-beta", b"openai-beta")
# A 4xx, which SDKs do not retry.
_OVER = Refusal(410, "This run is over: its mission has suspended, ended or moved to another worker.")


class _Caller:
    def __init__(self, run: Run) -> None:
        self.run = run
        # Steps whose client hung up, by request. An SDK's retry after its own timeout must not become a second step,
        # which a replay would never ask for.
        self.abandoned: dict[tuple[str, bytes], list[Handle[Any]]] = {}


class Gateway:
    def __init__(self) -> None:
        self._callers: dict[str, _Caller] = {}

    async def start(self) -> None:
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0, backlog=1024)
        self._origin = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        # A proxy could not reach this address.
        if any(name.lower() in ("http_proxy", "all_proxy") for name in os.environ):
            direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or "localhost"
            os.environ["no_proxy"] = os.environ["NO_PROXY"] = direct if direct == "*" else f"{direct},127.0.0.1"

    def admit(self, run: Run) -> str:
        """The run's address. It holds a random token, so no other process on this machine can use it."""
        token = secrets.token_urlsafe(18)
        self._callers[token] = _Caller(run)
        return f"{self._origin}/{token}"

    def dismiss(self, address: str) -> None:
        del self._callers[address.rpartition("/")[2]]

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        exchange = Exchange(reader, writer)
        with contextlib.closing(writer), contextlib.suppress(OSError), _refusing(exchange):
            await self._relay(exchange, reader, writer)

    async def _relay(self, exchange: Exchange, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        request = await exchange.head()
        body = await exchange.body()
        target = _TARGET.fullmatch(request.target.decode())
        # A late `ask` may park its thread, and this is the thread that answers the worker.
        if not target or not (caller := self._callers.get(target[1])) or caller.run.is_over:
            raise Suspended
        if request.method != b"POST":
            raise Refusal(404, "This address takes only a POST, which calls the model.")

        key = (target[0], body)
        if caller.abandoned.get(key):
            handle = caller.abandoned[key].pop(0)
        else:
            headers = [(name.decode(), value.decode()) for name, value in request.headers if name in _HEADERS]
            args = {"model": target[2], "path": target[3], "headers": headers, "body": body.decode()}
            handle = caller.run.ask("model", args, lambda reply: reply)

        answered, hung_up = asyncio.get_running_loop().create_future(), asyncio.ensure_future(_hang_up(reader))

        # This runs as the step is settled, before the run's loop is drained. So an async client has gone on to its next
        # step before the worker sends another outcome, and parallel branches keep their order on replay.
        def answer() -> None:
            if hung_up.done() or reader.at_eof():
                return
            wake(answered)
            with _refusing(exchange):
                reply = handle.result()
                body = reply["body"].encode("utf-8", "backslashreplace")
                exchange.respond(reply["status"], reply["contentType"], body)

        loop, ends = caller.run.loop, map(writer.get_extra_info, ("peername", "sockname"))
        caller.run.loose = True
        handle._when_settled(answer, in_run_loop=loop is not None and loop.is_connected(*ends))
        await asyncio.wait((answered, hung_up), return_when=asyncio.FIRST_COMPLETED)
        hung_up.cancel()
        if not answered.done():
            caller.abandoned.setdefault(key, []).append(handle)


@contextlib.contextmanager
def _refusing(exchange: Exchange) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        exchange.refuse(refusal)
    except Suspended:
        exchange.refuse(_OVER)
    except (TypeError, ValueError) as error:
        exchange.refuse(Refusal(400, str(error)))


async def _hang_up(reader: asyncio.StreamReader) -> None:
    with contextlib.suppress(OSError):
        await reader.read(1)
