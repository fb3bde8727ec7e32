"""How each Python type crosses the bridge: its JSON Schema, and how it is read or written."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import is_dataclass
from datetime import UTC, date, datetime, timedelta, timezone
from enum import Enum
from functools import cache
from operator import attrgetter
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, NamedTuple, TypeAlias, get_args, get_origin, get_type_hints

from edge_agent.decide.decision import Reminder, Upcoming
from edge_agent.errors import InputError
from edge_agent.routine.windows import part_of_day, wall_time
from edge_agent.store.windows import WindowRow

Schema: TypeAlias = dict[str, Any]
_Field: TypeAlias = tuple[Any, Callable[[Any], Any]]  # its type, and how to get it
_EPOCH, _MILLISECOND = datetime.fromtimestamp(0, UTC), timedelta(milliseconds=1)
_GREENWICH = timezone(timedelta(), "+00:00")  # a place's offset, where "Z" is only an instant
_HEX, _DIGITS, _LARGEST = "^([0-9A-Fa-f]{2})*$", "^[0-9]{1,9}$", 2**31 - 1
_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", NoneType: "null"}
_TEXTS: dict[type, Schema] = {
    datetime: {"type": "string", "format": "date-time"},
    date: {"type": "string", "format": "date"},
    bytes: {"type": "string", "pattern": _HEX},
}
# Where an answer differs from its class. An upcoming decision holds the draw, which a trial hides.
_CHANGED_FIELDS: dict[type, dict[str, _Field | None]] = {
    Reminder: {"id": (int, attrgetter("id"))},
    Upcoming: {"decision": None, "probability": (float, attrgetter("probability"))},
    WindowRow: {
        "day": (date, lambda row: wall_time(row.window).date()),
        "part": (str, lambda row: part_of_day(row.window)),
    },
}


class Shape(NamedTuple):
    """An argument's. `read` takes the JSON value, and what to call it in a refusal."""

    schema: Schema
    read: Callable[[Any, str], Any]


def parameters_shape(function: Callable[..., Any]) -> Shape:
    """An object that is read as the function's arguments. A null is as good as none."""
    hints, parameters = get_type_hints(function), inspect.signature(function).parameters
    shapes = {name: _shape(hints[name], name) for name in parameters if name != "self"}
    required = [name for name in shapes if parameters[name].default is inspect.Parameter.empty]

    def read(value: Any, where: str) -> dict[str, Any]:
        given = {name: it for name, it in _as(dict, value, where).items() if it is not None}
        if unknown := given.keys() - shapes.keys():
            raise InputError(
                f"{where} takes {', '.join(shapes) or 'nothing'}, not {min(unknown)!r}"
            )
        if missing := [name for name in required if name not in given]:
            raise InputError(f"{where} needs {' and '.join(missing)}")
        return {name: shapes[name].read(it, name) for name, it in given.items()}

    properties = {name: shape.schema for name, shape in shapes.items()}
    closed = {"required": required, "additionalProperties": False}
    return Shape({"type": "object", "properties": properties, **closed}, read)


def answer_schema(hint: Any, definitions: dict[str, Schema]) -> Schema:
    """Each record's own schema is added to `definitions`."""
    origin, parts = get_origin(hint), get_args(hint)
    if origin is UnionType:
        return {"anyOf": [answer_schema(part, definitions) for part in parts]}
    if origin is list:
        return {"type": "array", "items": answer_schema(parts[0], definitions)}
    if origin is dict:
        return {"type": "object", "additionalProperties": answer_schema(parts[1], definitions)}
    if fields := _fields(hint):
        own = {name: answer_schema(kind, definitions) for name, (kind, _) in fields.items()}
        definitions[hint.__name__] = {"type": "object", "properties": own, "required": list(own)}
        return {"$ref": f"#/$defs/{hint.__name__}"}
    if hint is Any:
        return {}
    if issubclass(hint, Enum):
        return {"enum": [member.value for member in hint]}
    return _TEXTS.get(hint) or {"type": _TYPES[hint]}


def plain(value: Any) -> Any:
    """An answer as JSON's own types."""
    if value is None or isinstance(value, str | int | float):
        return value
    if fields := _fields(value.__class__):
        return {name: plain(get(value)) for name, (_, get) in fields.items()}
    if isinstance(value, Mapping):
        return {key: plain(it) for key, it in value.items()}
    if isinstance(value, list | tuple):
        return [plain(it) for it in value]
    if isinstance(value, bytes):
        return value.hex()
    return str(value) if isinstance(value, Path) else value.isoformat()


@cache
def _fields(kind: type) -> dict[str, _Field]:
    """Empty unless it is a record. Each time comes in milliseconds too."""
    if not (is_dataclass(kind) or hasattr(kind, "_fields")):
        return {}
    own: dict[str, _Field | None] = {}
    for name, hint in get_type_hints(kind).items():
        own[name] = hint, attrgetter(name)
        if hint in (datetime, datetime | None):
            own[f"{name}_ms"] = int if hint is datetime else int | None, _in_milliseconds(name)
    return {name: it for name, it in (own | _CHANGED_FIELDS.get(kind, {})).items() if it}


def _in_milliseconds(name: str) -> Callable[[Any], int | None]:
    return lambda record: (at := getattr(record, name)) and (at - _EPOCH) // _MILLISECOND


def _shape(hint: Any, name: str) -> Shape:
    origin, parts = get_origin(hint), get_args(hint)
    if origin is UnionType:
        return _any_of([_shape(part, name) for part in parts])
    if origin is Sequence:
        item = _shape(parts[0], name)
        return Shape(
            {"type": "array", "items": item.schema},
            lambda value, where: [
                item.read(it, f"each of {where}") for it in _as(list, value, where)
            ],
        )
    if origin is Mapping:
        return _mapping(_NUMBERED_KEY if parts[0] is int else _SCALARS[str], _shape(parts[1], name))
    if hasattr(hint, "_fields"):
        record = parameters_shape(hint)
        return Shape(record.schema, lambda value, where: hint(**record.read(value, where)))
    return _SIGNED if name == "rssi" else _SCALARS[hint]


def _mapping(key: Shape, item: Shape) -> Shape:
    def read(value: Any, where: str) -> dict[Any, Any]:
        pairs = _as(dict, value, where).items()
        return {key.read(k, f"a key of {where}"): item.read(v, f"{where}.{k}") for k, v in pairs}

    schema = {"type": "object", "propertyNames": key.schema, "additionalProperties": item.schema}
    return Shape(schema, read)


def _any_of(shapes: list[Shape]) -> Shape:
    def read(value: Any, where: str) -> Any:
        refusals = []
        for shape in shapes:
            try:
                return shape.read(value, where)
            except InputError as error:
                refusals += [str(error)] * (shape is not _SCALARS[NoneType])
        raise InputError(", or ".join(refusals).replace(f"or {where} must be", "or"))

    return Shape({"anyOf": [shape.schema for shape in shapes]}, read)


def _as(kind: type, value: Any, where: str) -> Any:
    if not isinstance(value, kind):
        raise InputError(f"{where} must be {'an object' if kind is dict else 'a list'}")
    return value


def _scalar(schema: Schema, meaning: str, readers: dict[type, Callable[[Any], Any]]) -> Shape:
    def read(value: Any, where: str) -> Any:
        try:
            return readers[type(value)](value)
        except (KeyError, ValueError, OverflowError):
            raise InputError(f"{where} must be {meaning}") from None

    return Shape(schema, read)


def _whole(least: int) -> Shape:
    def check(value: int) -> int:
        if not least <= value <= _LARGEST:
            raise ValueError
        return value

    schema = {"type": "integer", "minimum": least, "maximum": _LARGEST}
    return _scalar(schema, f"a whole number from {least} up", {int: check})


def _time(text: str) -> datetime:
    at = datetime.fromisoformat(text)
    if at.tzinfo is None:
        raise ValueError
    return at.replace(tzinfo=_GREENWICH) if re.search(r"\+00(:?00)?$", text) else at


def _company(text: str) -> int:
    return int(text if re.match(_DIGITS, text) else "")


_SIGNED = _whole(-128)
_NUMBERED_KEY = _scalar({"pattern": _DIGITS}, "a number in decimal", {str: _company})
_SCALARS: dict[Any, Shape] = {
    Any: Shape({}, lambda value, _: value),
    NoneType: _scalar({"type": "null"}, "null", {NoneType: lambda _: None}),
    str: _scalar({"type": "string"}, "text", {str: str}),
    bool: _scalar({"type": "boolean"}, "true or false", {bool: bool}),
    int: _whole(0),
    float: _scalar({"type": "number"}, "a number", {int: float, float: float}),
    bytes: _scalar(_TEXTS[bytes], "hexadecimal text", {str: bytes.fromhex}),
    date: _scalar(_TEXTS[date], "a date as YYYY-MM-DD", {str: date.fromisoformat}),
    datetime: _scalar(
        {"anyOf": [_TEXTS[datetime], {"type": "integer"}]},
        "an ISO time with a time zone offset, or milliseconds since 1970",
        {str: _time, int: lambda count: _EPOCH + count * _MILLISECOND},
    ),
}
