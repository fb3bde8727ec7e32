"""Writes a trace, with no address, name or real date. docs/brushes.md has the format."""

import json
from typing import Any, TextIO

from edge_agent.brush.brands.base import Brand
from edge_agent.brush.recording import Recording
from edge_agent.brush.stand_in_dates import StandInDates


class TraceWriter:
    """Brushes are told apart by a number, in the order in which they were first heard."""

    def __init__(self, out: TextIO) -> None:
        self._out = out
        self._began: float | None = None
        self._brand: Brand | None = None
        self._brushes: dict[str, tuple[int, StandInDates]] = {}
        self.frames = self.links = 0

    def add_advertisement(self, address: str, brand: Brand, payload: bytes, at: float) -> None:
        anonymous = brand.anonymous_payload(payload).hex()
        self._add(address, brand, at, kind="advertisement", hex=anonymous)
        self.frames += 1

    def add_link(self, address: str, brand: Brand, recording: Recording, at: float) -> None:
        recording = recording.anonymous(brand, self._brush(address)[1])
        uuids, payload = sorted(recording.uuids), recording.payload.hex()
        self._add(address, brand, at, kind="link", hex=payload, uuids=uuids)
        for call in recording.calls:
            failure = {"error": call.error, "wants_bond": call.wants_bond} if call.error else {}
            line = {"op": call.op, "uuid": call.uuid, "hex": call.value.hex(), **failure}
            self._write(kind="call", after_s=call.t, **line)
        self.links += 1

    def _add(self, address: str, brand: Brand, at: float, **line: Any) -> None:
        if self._began is None:
            self._began = at
        if brand is not self._brand:
            self._brand = brand
            self._write(kind="meta", brand=brand.name, company_id=brand.company_id)
        self._write(t=round(at - self._began, 3), **line, handle=self._brush(address)[0])

    def _brush(self, address: str) -> tuple[int, StandInDates]:
        return self._brushes.setdefault(address, (len(self._brushes) + 1, StandInDates()))

    def _write(self, **line: Any) -> None:
        print(json.dumps(line), file=self._out, flush=True)
