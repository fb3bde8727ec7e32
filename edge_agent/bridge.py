"""`Companion` as JSON in and JSON out, for Kotlin through Chaquopy. See docs/embedding.md."""

import inspect
import json
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, is_dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from edge_agent.decide.decision import Reminder, Upcoming
from edge_agent.errors import EdgeAgentError, InputError, one_line
from edge_agent.hosts.companion import Companion

CALLS = [name for name in vars(Companion) if name[0] != "_" and name != "agent"]
_LONGEST_REQUEST = 1_000_000
_EPOCH, _MILLISECOND = datetime.fromtimestamp(0, UTC), timedelta(milliseconds=1)
_companions: dict[Path, Companion] = {}
_lock = threading.Lock()


def call(folder: str, request: str) -> str:
    """Gives `{"result": ...}`, or `{"error": {"kind": ..., "message": ...}}` for a mistake."""
    try:
        name, arguments = _parse(request)
        with _lock:
            companion = _companions.setdefault(Path(folder).resolve(), Companion(folder))
        return json.dumps({"result": getattr(companion, name)(**arguments)}, default=_plain)
    except (EdgeAgentError, OSError) as error:
        return json.dumps({"error": {"kind": type(error).__name__, "message": one_line(error)}})


def _parse(request: str) -> tuple[str, dict[str, Any]]:
    if len(request) > _LONGEST_REQUEST:
        raise InputError(f"the request is over the limit of {_LONGEST_REQUEST:,} characters")
    try:
        given = json.loads(request)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the request is not JSON: {error}") from None
    if not isinstance(given, dict) or (name := given.pop("call", None)) not in CALLS:
        raise InputError(f'the request must be an object whose "call" is one of {", ".join(CALLS)}')
    given = {key: value for key, value in given.items() if value is not None}
    try:
        inspect.signature(getattr(Companion, name)).bind(None, **given)
    except TypeError as error:
        raise InputError(f"{name}: {error}") from None
    return name, {key: _argument(key, value) for key, value in given.items()}


def _time(value: str | int) -> datetime:
    return (
        datetime.fromisoformat(value) if isinstance(value, str) else _EPOCH + value * _MILLISECOND
    )


def _count(value: int) -> int:
    if not 0 <= value < 2**31:
        raise ValueError
    return value


# Each argument's JSON types, how it is read, and what it must be.
_ARGUMENTS: dict[str, tuple[tuple[type, ...], Callable[[Any], Any], str]] = {
    **dict.fromkeys(("now", "start", "stop"), ((str, int), _time, "an ISO time, or milliseconds")),
    **dict.fromkeys(("id", "last"), ((int,), _count, "a whole number")),
    **dict.fromkeys(("settings", "context"), ((dict,), dict, "an object")),
    **dict.fromkeys(("address", "brand"), ((str,), str, "text")),
    "duration_s": ((int, float), float, "a number"),
    "payload": ((str,), bytes.fromhex, "hexadecimal text"),
}


def _argument(name: str, value: Any) -> Any:
    types, read, meaning = _ARGUMENTS[name]
    with suppress(ValueError, OverflowError):
        if type(value) in types:
            return read(value)
    raise InputError(f"{name} must be {meaning}")


def _plain(value: Any) -> Any:
    if isinstance(value, Reminder):
        return asdict(value) | {"id": value.id, "at_ms": (value.at - _EPOCH) // _MILLISECOND}
    if isinstance(value, Upcoming):  # its decision holds the draw, which a trial keeps hidden
        shown = "reminder", "provisional", "probability", "why"
        return {name: getattr(value, name) for name in shown}
    return vars(value) if is_dataclass(value) else value.isoformat()
