import asyncio
import base64
import itertools
from collections.abc import Iterator
from typing import BinaryIO

from pydantic import BaseModel, ConfigDict, Field

from ._channel import Channel, ChannelError
from ._errors import ToolError

PIECE_BYTES = 512 * 1024
_transfers = itertools.count(1)

Content = bytes | str | BinaryIO


# A file as a value: the bytes are stored once, and only this travels. A docstring would appear in every schema.
class File(BaseModel):
    model_config = ConfigDict(frozen=True, populate_by_name=True)

    id: str = Field(alias="$file")
    name: str
    type: str
    size: int


class Files:
    """The files of a tool call's mission. A refusal, such as for a file that is another mission's, is a `ToolError`."""

    def __init__(self, channel: Channel, scope: int) -> None:
        self._channel, self._scope = channel, scope

    def stream(self, file: File) -> Iterator[bytes]:
        """The bytes in pieces of 512 KiB, each fetched when it is asked for."""
        transfer = next(_transfers)
        while (piece := self._ask("file.read", transfer=transfer, file=file)) is not None:
            yield base64.b64decode(str(piece))

    def read(self, file: File) -> bytes:
        return b"".join(self.stream(file))

    def create(self, name: str, type: str, content: Content) -> File:
        """Stores a file of this media type. Put the reference in the result: a file that nothing names expires."""
        about = {"transfer": next(_transfers), "name": name, "type": type}
        for piece in _pieces(content):
            self._ask("file.write", data=base64.b64encode(piece).decode(), **about)
        return File.model_validate(self._ask("file.write", data=None, **about))

    async def aread(self, file: File) -> bytes:
        return await asyncio.to_thread(self.read, file)

    async def acreate(self, name: str, type: str, content: Content) -> File:
        return await asyncio.to_thread(self.create, name, type, content)

    def _ask(self, method: str, **params: object) -> object:
        try:
            return self._channel.request(method, {"scope": self._scope, **params}).result()
        except ChannelError as error:
            raise ToolError(str(error), code="file_refused") from None


def _pieces(content: Content) -> Iterator[bytes]:
    if isinstance(content, str):
        content = content.encode()
    if isinstance(content, bytes | bytearray):
        yield from (content[start : start + PIECE_BYTES] for start in range(0, len(content), PIECE_BYTES))
    else:
        while piece := content.read(PIECE_BYTES):
            yield piece
