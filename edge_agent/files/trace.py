"""Traces: recorded frames as JSON lines, with no address and no date. See docs/reference.md."""

import json
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, TextIO

from edge_agent.brush.brands import brand_named
from edge_agent.brush.brands.base import Brand, Frame
from edge_agent.brush.brands.oralb import COMPANY_ID, OralB
from edge_agent.errors import InputError
from edge_agent.routine.brushing import EARLIEST, Brushing
from edge_agent.system.text import open_text

_LONGEST_S = 2e9
# A trace has no date, so its brushings are dated from this stand-in for t = 0.
TRACE_ORIGIN = EARLIEST.replace(year=EARLIEST.year + 1)


class TraceWriter:
    """Brushes are told apart by a number, in the order in which they were first heard."""

    def __init__(self, out: TextIO) -> None:
        self._out = out
        self._began: float | None = None
        self._brushes: dict[str, int] = {}
        self.frames = 0
        self._write(kind="meta", brand=OralB.name, company_id=COMPANY_ID)

    def add(self, address: str, payload: bytes, at: float) -> None:
        if self._began is None:
            self._began = at
        brush = self._brushes.setdefault(address, len(self._brushes) + 1)
        t = round(at - self._began, 3)
        self._write(t=t, kind="advertisement", hex=payload.hex(), handle=brush)
        self.frames += 1

    def _write(self, **record: Any) -> None:
        print(json.dumps(record), file=self._out, flush=True)


def decode_trace(path: Path) -> list[Brushing]:
    """Live brushings are dated from `TRACE_ORIGIN`. Stored ones have the brush's local time."""
    brushings = []
    for brand, lines in groupby(_frames(path, timed=True), key=lambda line: line[0]):
        brushings += brand.brushings_in(frame for _, frame in lines)
    return sorted(brushings, key=lambda brushing: brushing.start)


def explain_trace(path: Path) -> Iterator[dict[str, Any]]:
    """Each frame, with its fields."""
    for brand, (_, _, uuid, value) in _frames(path, timed=False):
        fields = brand.fields(uuid, value)
        yield {"brand": brand.name, "uuid": uuid, "hex": value.hex(), "fields": fields}


def _frames(path: Path, *, timed: bool) -> Iterator[tuple[Brand, Frame]]:
    brand, empty = brand_named(OralB.name), True
    with open_text(path) as lines:
        for number, line in enumerate(lines, start=1):
            if not line.strip():
                continue
            empty = False
            try:
                record = json.loads(line)
                brand = brand_named(record["brand"]) if "brand" in record else brand
                if (kind := str(record.get("kind")).lower()) != "meta":
                    uuid = record["uuid"].lower() if kind == "gatt" else None
                    t = float((record.get("t") or 0) if uuid or not timed else record["t"])
                    if not -86400 < t < _LONGEST_S:
                        raise ValueError(t)
                    at, value = TRACE_ORIGIN.timestamp() + t, bytes.fromhex(record["hex"])
                    yield brand, Frame(str(record.get("handle", 1)), at, uuid, value)
            except InputError as error:
                raise InputError(f"{path}, line {number}: {error}") from None
            except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
                raise InputError(
                    f"{path}, line {number}: expected one frame a line, "
                    'like {"t": 1.5, "hex": "0631320372000700010000"}'
                ) from None
    if empty:
        raise InputError(f"{path} is empty; record a trace with `edge-agent capture`")
