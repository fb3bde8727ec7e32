"""The usual times that people stated, as a trial export logs them."""

import math
from bisect import bisect_left
from collections import defaultdict
from pathlib import Path

from edge_agent.files.events import MOST_EVENTS, PARTICIPANT_TITLES, timed
from edge_agent.files.numbers import flag_in, parse_number
from edge_agent.files.table import blaming, has_columns, read_table
from edge_agent.routine.windows import is_evening, is_weekend, locate

_COLUMNS = {"participant": PARTICIPANT_TITLES, "timestamp": ["windowstart"], "usual_h": ["usualh"]}


class LoggedUsual:
    """One person's. A window with no decision takes after the next of its kind, or the last."""

    def __init__(self, hours: dict[int, float]) -> None:
        self._hours = hours
        self._alike: dict[tuple[bool, ...], list[int]] = defaultdict(list)
        for window in sorted(hours):
            for kind in _kinds(window):
                self._alike[kind].append(window)

    def usual_hour(self, window: int) -> float:
        alike = next(self._alike[kind] for kind in _kinds(window) if kind in self._alike)
        return self._hours[alike[min(bisect_left(alike, window), len(alike) - 1)]]


def logs_usual_times(path: Path) -> bool:
    return has_columns(path, _COLUMNS)


def read_logged_usual(path: Path, date_order: str | None) -> dict[str, LoggedUsual]:
    """Empty unless the file is a trial export."""
    if not logs_usual_times(path):
        return {}
    rows = list(read_table(path, _COLUMNS | {"decided": ["decided"]}, [*_COLUMNS], MOST_EVENTS))
    people: dict[str, dict[int, float]] = defaultdict(dict)
    for row, start in timed(path, rows, date_order):
        with blaming(path, row, "usual_h"):
            hour = parse_number(row.cells["usual_h"])
        is_known = flag_in(path, row, "decided") if "decided" in row.cells else hour != 0
        if is_known and not math.isnan(hour):
            people[row.cells["participant"]][locate(start)[0]] = hour
    return {name: LoggedUsual(hours) for name, hours in people.items()}


def _kinds(window: int) -> list[tuple[bool, ...]]:
    """The closest likeness first."""
    return [(is_evening(window), is_weekend(window)), (is_evening(window),), ()]
