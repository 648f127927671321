"""From a function's type hints to its input's JSON Schema, and from an input back to its arguments."""

import contextlib
import inspect
import json
from collections.abc import Callable
from typing import Annotated, Any, get_type_hints

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from ._json import dumps

Schema = dict[str, Any]


class _Untitled(GenerateJsonSchema):
    """A title that only repeats its field's name costs tokens in every request."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schema_of(adapter: TypeAdapter[Any]) -> Schema:
    """References are written out, since forms and some frameworks do not follow them. A recursive type keeps them."""
    schema = adapter.json_schema(schema_generator=_Untitled)
    definitions = schema.get("$defs", {})

    def expand(part: Any, within: tuple[str, ...]) -> Any:
        if isinstance(part, list):
            return [expand(item, within) for item in part]
        if not isinstance(part, dict):
            return part
        if not isinstance(part.get("$ref"), str):
            return {key: expand(value, within) for key, value in part.items() if key != "$defs"}
        name = part["$ref"].rpartition("/")[2]
        if name in within:
            raise RecursionError
        return expand(definitions[name] | {key: part[key] for key in part if key != "$ref"}, (*within, name))

    try:
        expanded: Schema = expand(schema, ())
    except RecursionError:
        root = definitions[schema.pop("$ref").rpartition("/")[2]] if "$ref" in schema else {}
        return root | schema
    return expanded


def parse(adapter: TypeAdapter[Any], value: Any) -> Any:
    """Validates a value as JSON, in which a date is a string even for a strict model."""
    try:
        return adapter.validate_json(dumps(value))
    except ValidationError as error:
        # Pydantic's parser refuses a lone surrogate, which JSON allows.
        if error.errors()[0]["type"] not in ("json_invalid", "string_unicode"):
            raise
        return adapter.validate_python(value)


def field_errors(error: ValidationError) -> list[dict[str, str]]:
    return [{"field": ".".join(map(str, each["loc"])), "message": each["msg"]} for each in error.errors()[:20]]


class Signature:
    """A sole parameter that is named `input`, or whose type is an object, is the whole input. Else each is a field."""

    def __init__(self, function: Callable[..., Any], is_context: Callable[[int, Any], bool]) -> None:
        """`is_context` picks out, by its place and its type, the parameter that takes the context."""
        hints = get_type_hints(function, include_extras=True)
        parameters = list(inspect.signature(function).parameters.values())
        for each in parameters:
            if each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
                raise TypeError(f"{function.__name__}: the parameter {each} must be one that can be passed by name.")
        self.returns: Any = hints.get("return", Any)
        self.context = next((p.name for n, p in enumerate(parameters) if is_context(n, hints.get(p.name))), None)
        fields = [each for each in parameters if each.name != self.context]
        self._names = [each.name for each in fields]

        self._whole = False
        if len(fields) == 1:
            self._adapter: TypeAdapter[Any] = TypeAdapter(hints.get(fields[0].name, Any))
            self.schema = schema_of(self._adapter)
            is_object = self.schema.get("type") == "object" and "$file" not in self.schema.get("properties", {})
            self._whole = fields[0].name == "input" or is_object
        if not self._whole:
            # Under aliases, since a parameter may be named like a member of BaseModel, such as `json` or `copy`.
            members: dict[str, Any] = {
                f"field{place}": (
                    Annotated[hints.get(each.name, Any), Field(alias=each.name)],
                    ... if each.default is each.empty else each.default,
                )
                for place, each in enumerate(fields)
            }
            self._adapter = TypeAdapter(create_model("Input", __config__=ConfigDict(extra="forbid"), **members))
            self.schema = schema_of(self._adapter)
        self.schema.pop("title", None)

    def arguments(self, given: Any) -> dict[str, Any]:
        """The keyword arguments for an input, without the context. Raises `ValidationError`."""
        parsed = parse(self._adapter, given)
        if self._whole:
            return {self._names[0]: parsed}
        return {name: getattr(parsed, f"field{place}") for place, name in enumerate(self._names)}

    def with_defaults(self, given: Any) -> Any:
        """The input with each default that it leaves out, so that an approver sees it. Raises `ValidationError`."""
        full = self._dumped(given)
        filled = _filled(given, full, beside_others=True)
        # A key that the model does not list is usually ignored. If it is an alias, the filled input may mean more.
        with contextlib.suppress(ValidationError):
            if self._dumped(filled) == full:
                return filled
        return _filled(given, full, beside_others=False)

    def _dumped(self, given: Any) -> Any:
        dumped = self._adapter.dump_python(parse(self._adapter, given), by_alias=True, round_trip=True, warnings=False)
        return json.loads(dumps(dumped))


def _filled(given: Any, full: Any, *, beside_others: bool) -> Any:
    """Given values stay as they were, since they are validated again for the call."""
    if isinstance(given, list) and isinstance(full, list) and len(given) == len(full):
        return [_filled(*pair, beside_others=beside_others) for pair in zip(given, full, strict=True)]
    if not (isinstance(given, dict) and isinstance(full, dict) and (beside_others or given.keys() <= full.keys())):
        return given
    kept = [key for key in full if key in given or full[key] is not None]
    known = {
        key: _filled(given[key], full[key], beside_others=beside_others) if key in given else full[key] for key in kept
    }
    return known | {key: given[key] for key in given if key not in full}
