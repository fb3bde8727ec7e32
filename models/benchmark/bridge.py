"""A brush's whole memory, passed through the bridge into a real file."""

import json
import struct
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

from edge_agent.bridge import call
from edge_agent.brush.brands import oralb
from models.benchmark.tools import best_of, duration
from models.common.tables import table

_RECORDS, _RUNS, _HALF_DAY_S, _ADDRESS = 250, 5, 43_200, "AA:BB:CC:00:00:01"
_CLOCK = 100_000_000
_RESTING = bytes([6, 54, 82, 2, 0, 0, 0, 0, 1, 0, 4])


class _Host:
    def __init__(self, folder: Path) -> None:
        self._folder, self._now_s = str(folder), int(time.time())
        self.ask("configure", settings={"timezone": "UTC", "morning": "07:30", "evening": "22:00"})
        self.ask("enrol", address=_ADDRESS)

    def ask(self, name: str, **arguments: Any) -> Any:
        return json.loads(call(self._folder, json.dumps({"call": name, **arguments})))["result"]

    def one_call_each(self) -> None:
        for brushing in self._brushings():
            self.ask("brushed", **brushing)

    def one_call(self) -> None:
        self.ask("add_brushings", brushings=self._brushings())

    def from_a_brush(self) -> None:
        """The brush answers at once, and no sleep is waited out."""
        advertised = {"address": _ADDRESS, "manufacturer_data": {oralb.COMPANY_ID: _RESTING.hex()}}
        step, slot = self.ask("advertised", **advertised)["step"], 0
        while step:
            outcome: dict[str, Any] = {}
            if step["action"] == "connect":
                found = oralb.COMMAND, oralb.CLOCK, oralb.REPLY
                outcome["characteristics"] = dict.fromkeys(found, ("read", "write"))
            elif step["action"] == "write":
                slot = bytes.fromhex(step["value"])[1]
            elif step["action"] == "read":
                stamp = _CLOCK - _HALF_DAY_S * (slot + 1)
                record = struct.pack("<IHHH11x", stamp, _RECORDS - slot, 120, 120)
                value = record if step["uuid"] == oralb.REPLY else struct.pack("<I", _CLOCK)
                outcome["value"] = value.hex()
            step = self.ask("step_done", id=step["id"], **outcome)["step"]

    def _brushings(self) -> list[dict[str, int]]:
        starts = (self._now_s - _HALF_DAY_S * ago for ago in range(_RECORDS, 0, -1))
        return [{"start": 1000 * start, "duration_s": 120} for start in starts]


def records(folder: Path) -> str:
    def timed(way: Callable[[_Host], None], run: int) -> float:
        host = _Host(folder / f"{way.__name__}-{run}")
        seconds = best_of(1, lambda: way(host))
        assert len(host.ask("brushings")) == _RECORDS
        return seconds

    ways = {
        "Read from a simulated Oral-B, step by step": (_Host.from_a_brush, _RUNS),
        "In one `add_brushings`": (_Host.one_call, _RUNS),
        "With a `brushed` for each": (_Host.one_call_each, 1),
    }
    rows = [
        [name, duration(median(timed(way, run) for run in range(runs)))]
        for name, (way, runs) in ways.items()
    ]
    return table(rows, [f"{_RECORDS} records through the bridge", "Time"])
