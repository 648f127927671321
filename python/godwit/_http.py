"""Just enough of an HTTP server for the model's address and the worker's upgrade: one request on each connection."""

import asyncio
import json

import h11

MAX_BODY_BYTES = 48_000_000
READ_SECONDS = 60
_PIECE_BYTES = 256 * 1024


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Exchange:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._http = h11.Connection(h11.SERVER)

    async def head(self) -> h11.Request:
        request = await self._next()
        if not isinstance(request, h11.Request):
            raise ConnectionError
        return request

    async def body(self) -> bytes:
        if self._http.they_are_waiting_for_100_continue:
            self._send(h11.InformationalResponse(status_code=100, headers=[]))
        body = bytearray()
        while isinstance(piece := await self._next(), h11.Data):
            body += piece.data
            if len(body) > MAX_BODY_BYTES:
                raise Refusal(413, f"The request is over {MAX_BODY_BYTES // 10**6} MB.")
        return bytes(body)

    def respond(self, status: int, content_type: str | None, body: bytes) -> None:
        # No keep-alive: a client that runs share would otherwise reuse a socket that belongs to another run's loop.
        headers = [("content-length", str(len(body))), ("connection", "close")]
        headers.append(("content-type", content_type or "text/plain"))
        self._send(h11.Response(status_code=status, headers=headers))
        self._send(h11.Data(data=body))

    def refuse(self, refusal: Refusal) -> None:
        """In the shape that both providers' SDKs read."""
        error = {"type": "error", "error": {"type": "invalid_request_error", "message": str(refusal)}}
        self.respond(refusal.status, "application/json", json.dumps(error).encode())

    async def upgrade(self, protocol: str) -> None:
        await self.body()
        self._send(
            h11.InformationalResponse(status_code=101, headers=[("connection", "upgrade"), ("upgrade", protocol)])
        )

    async def _next(self) -> object:
        try:
            while (event := self._http.next_event()) is h11.NEED_DATA:
                async with asyncio.timeout(READ_SECONDS):
                    self._http.receive_data(await self._reader.read(_PIECE_BYTES))
        except h11.RemoteProtocolError as error:
            raise Refusal(400, f"The request is not HTTP: {error}") from None
        return event

    def _send(self, event: h11.Event) -> None:
        if not self._writer.is_closing():
            self._writer.write(self._http.send(event) or b"")
