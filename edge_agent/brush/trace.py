"""Traces: recorded frames as JSON lines, with no address and no date. See docs/reference.md."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from edge_agent.brush.oralb import COMPANY_ID, decode
from edge_agent.brush.tracker import Tracker
from edge_agent.errors import InputError
from edge_agent.files.text import open_text
from edge_agent.routine.brushing import EARLIEST, Brushing

_BRAND = "oral-b"
_LONGEST_S = 2e9
# A trace has no date, so its brushings are dated from this stand-in for t = 0.
TRACE_ORIGIN = EARLIEST.replace(year=EARLIEST.year + 1)


class TraceWriter:
    """Handles are told apart by a number, in the order in which they were first heard."""

    def __init__(self, out: TextIO) -> None:
        self._out = out
        self._began: float | None = None
        self._handles: dict[str, int] = {}
        self.frames = 0
        self._write(kind="meta", brand=_BRAND, company_id=COMPANY_ID)

    def add(self, address: str, payload: bytes, at: float) -> None:
        if self._began is None:
            self._began = at
        handle = self._handles.setdefault(address, len(self._handles) + 1)
        t = round(at - self._began, 3)
        self._write(t=t, kind="advertisement", hex=payload.hex(), handle=handle)
        self.frames += 1

    def _write(self, **record: Any) -> None:
        print(json.dumps(record), file=self._out, flush=True)


def decode_trace(path: Path) -> list[Brushing]:
    """The brushings in a trace, dated from `TRACE_ORIGIN`."""
    trackers: defaultdict[str, Tracker] = defaultdict(Tracker)
    latest: dict[tuple[str, object], Brushing] = {}
    for handle, t, payload in _frames(path):
        if reading := decode(payload):
            for brushing in trackers[handle].feed(reading, TRACE_ORIGIN.timestamp() + t):
                latest[handle, brushing.start] = brushing
    for handle, tracker in trackers.items():
        for brushing in tracker.flush(math.inf):
            latest[handle, brushing.start] = brushing
    return sorted(latest.values(), key=lambda brushing: brushing.start)


def _frames(path: Path) -> Iterator[tuple[str, float, bytes]]:
    empty = True
    with open_text(path) as lines:
        for number, line in enumerate(lines, start=1):
            if not line.strip():
                continue
            empty = False
            try:
                record = json.loads(line)
                kind, brand = record.get("kind", "advertisement"), record.get("brand", _BRAND)
                if str(brand).lower() != _BRAND:
                    raise InputError(f"{path} is a trace of {brand!r}; only Oral-B can be decoded")
                if str(kind).lower() not in ("meta", "gatt"):
                    t = float(record["t"])
                    if not -86400 < t < _LONGEST_S:
                        raise ValueError(t)
                    yield str(record.get("handle", 1)), t, bytes.fromhex(record["hex"])
            except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
                raise InputError(
                    f"{path}, line {number}: expected one frame a line, "
                    'like {"t": 1.5, "hex": "0631320372000700010000"}'
                ) from None
    if empty:
        raise InputError(f"{path} is empty; record a trace with `edge-agent capture`")
