import json
import re
from typing import Any

from pydantic import BaseModel
from pydantic.alias_generators import to_camel
from pydantic_core import to_jsonable_python

MAX_MESSAGE_BYTES = 64_000_000
MAX_SAFE_INTEGER = 2**53 - 1
_TAG = "$integer"
_LONG = re.compile(r"\d{16}")


def dumps(value: Any) -> str:
    """Raises for a value that JSON cannot carry. Models, dataclasses and dates are written as pydantic writes them."""
    return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain)


def _plain(value: Any) -> Any:
    if hasattr(value, "__await__"):
        raise TypeError(f"A {type(value).__name__} is not JSON. Await it, or call .result() on a step's handle.")
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", by_alias=True)
    return to_jsonable_python(value, by_alias=True)


def line_of(message: dict[str, Any]) -> bytes:
    # A lone surrogate has no UTF-8, and its Python escape is also its JSON escape.
    line = dumps({"jsonrpc": "2.0", **message}).encode("utf-8", "backslashreplace")
    if len(line) > MAX_MESSAGE_BYTES:
        raise ValueError(f"A value is over {MAX_MESSAGE_BYTES // 10**6} MB of JSON. Put it in a file.")
    return line + b"\n"


def options_of(**given: Any) -> dict[str, Any]:
    """Keyword arguments under the protocol's names, without those that are None."""
    names = {"owners": "from"}
    return {names.get(name) or to_camel(name): value for name, value in given.items() if value is not None}


def camel_keys(value: Any) -> Any:
    """So that a rule may be written with `cost_usd` or with `costUsd`."""
    return options_of(**value) if isinstance(value, dict) else value


def tag_integers(value: Any) -> Any:
    """Wraps each integer that the ledger would store as text, so that `untag_integers` can tell it from a string."""
    text = dumps(value)
    if not _LONG.search(text):
        return value
    return json.loads(text, parse_int=lambda d: int(d) if abs(int(d)) <= MAX_SAFE_INTEGER else {_TAG: d})


def untag_integers(value: Any) -> Any:
    if isinstance(value, list):
        return [untag_integers(item) for item in value]
    if not isinstance(value, dict):
        return value
    return int(value[_TAG]) if value.keys() == {_TAG} else {key: untag_integers(part) for key, part in value.items()}
