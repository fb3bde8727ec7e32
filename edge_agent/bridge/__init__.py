"""`Companion` as JSON in and JSON out, for Kotlin through Chaquopy. See docs/embedding.md."""

import json
import logging
import math
import threading
from pathlib import Path
from typing import Any

from edge_agent.bridge.calls import CALLS, arguments_of, json_schema
from edge_agent.bridge.shapes import plain
from edge_agent.errors import EdgeAgentError, InputError, one_line
from edge_agent.hosts.companion import Companion

__all__ = ["CALLS", "call"]

logger = logging.getLogger(__name__)
_LONGEST_REQUEST = 1_000_000
_LONGEST_INTEGER = 18  # characters, so that any fits SQLite
_companions: dict[Path, Companion] = {}
_lock = threading.Lock()


def call(folder: str, request: str) -> str:
    """Gives `{"result": ...}`, or `{"error": {"kind": ..., "message": ...}}`. It never raises."""
    try:
        name, given = _parse(request)
        arguments = arguments_of(name).read(given, name)
        method = json_schema if name == "schema" else getattr(_companion(folder), name)
        return json.dumps({"result": plain(method(**arguments))}, allow_nan=False)
    except (EdgeAgentError, OSError) as error:
        kind, message = type(error).__name__, one_line(error)
    except Exception as error:  # it would end the host's app
        logger.exception("A call to the bridge failed.")
        kind, message = "InternalError", repr(error)
    return json.dumps({"error": {"kind": kind, "message": message}})


def _companion(folder: str) -> Companion:
    with _lock:
        if (path := Path(folder).resolve()) not in _companions:
            _companions[path] = Companion(folder)
        return _companions[path]


def _parse(request: str) -> tuple[str, dict[str, Any]]:
    if len(request) > _LONGEST_REQUEST:
        raise InputError(f"the request is over the limit of {_LONGEST_REQUEST:,} characters")
    try:
        given = json.loads(request, parse_int=_integer, parse_float=_finite, parse_constant=_finite)
        json.dumps(given, ensure_ascii=False).encode()  # refuses half of a surrogate pair
    except (ValueError, RecursionError) as error:
        raise InputError(f"the request is not JSON that can be used: {error}") from None
    if not isinstance(given, dict) or (name := given.pop("call", None)) not in CALLS:
        raise InputError(f'the request must be an object whose "call" is one of {", ".join(CALLS)}')
    return name, given


def _integer(text: str) -> int:
    if len(text) > _LONGEST_INTEGER:
        raise ValueError("a number is too large")
    return int(text)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("a number is not finite")
    return number
