"""Tables of steps or of brushings, as each participant's day series."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, tzinfo
from functools import cache
from pathlib import Path

import numpy as np

from edge_agent.errors import InputError
from edge_agent.files import events
from edge_agent.files.events import PARTICIPANT_TITLES, TIMESTAMP_TITLES, timed, wall_clocks
from edge_agent.files.numbers import parse_steps
from edge_agent.files.table import Row, blaming, read_table
from edge_agent.files.timestamps import infer_date_order
from edge_agent.recommend.days import DaySeries

_People = Iterator[tuple[str, DaySeries]]
MOST_ROWS, LARGEST_MB, MOST_PERSON_DAYS = 25_000_000, 600, 200_000
_MOST_TIMES = 3_000_000
_EPOCH = datetime(1970, 1, 1)
_FITABASE = ("activityminute", "activityhour")
_WIDE = [f"steps{minute:02}" for minute in range(60)]  # Fitabase's layout with an hour to a row
_COLUMNS = {
    "participant": (*PARTICIPANT_TITLES, "id"),
    "timestamp": (*_FITABASE, *TIMESTAMP_TITLES),
    "steps": ("steps", "stepcount", "steptotal", _WIDE[0]),
    "date": ("date",),
    "fitabase": _FITABASE,
    **{title: (title,) for title in _WIDE[1:]},
}


def read_series(
    path: str | Path,
    measure: str = "steps",
    zone: tzinfo | None = None,
    date_order: str | None = None,
) -> dict[str, DaySeries]:
    """A table of steps with no participant column is one person's, who takes the file's name."""
    series, days = {}, 0
    read = _steps if measure == "steps" else _brushings
    for name, own in read(Path(path), zone, date_order):
        series[name], days = own, days + len(own.days)
        if days > MOST_PERSON_DAYS:
            raise InputError(f"{path} is over the limit of {MOST_PERSON_DAYS:,} days; split it")
    return series


def _brushings(path: Path, zone: tzinfo | None, date_order: str | None) -> _People:
    people = events.read_brushings_by_person(path, zone, date_order)
    gaps = events.read_unobserved(path, date_order)
    for name in sorted(people):
        yield name, DaySeries.of_brushings(people[name], gaps.get(name, []))


def _steps(path: Path, zone: tzinfo | None, date_order: str | None) -> _People:
    people, stamps = _columns(path)
    if "fitabase" in stamps[0].cells and "/" in stamps[0].cells["timestamp"]:
        # It writes the month first, but a spreadsheet may have saved it again.
        date_order = date_order or infer_date_order(it.cells["timestamp"] for it in stamps) or "mdy"
    moments = [moment for _, moment in timed(path, stamps, date_order)]
    local = np.array([_seconds(each) for each in wall_clocks(path, moments, zone)])
    instants = np.array([_seconds(each) for each in moments])
    for name in sorted(people):
        stamp, later_s, steps = np.array(people.pop(name), float).reshape(-1, 3).T
        stamp = stamp.astype(int)
        _, first, same = np.unique(instants[stamp] + later_s, True, True)
        if len(clashes := np.flatnonzero(steps != steps[first][same])):
            raise InputError(
                f"{path}: {name!r} has two counts for {moments[stamp[clashes[0]]]}; keep one, or "
                "give each time its UTC offset if the clocks went back"
            )
        times = (local[stamp] + later_s)[first].astype("datetime64[s]")
        try:
            yield name, DaySeries.of_steps(times, steps[first])
        except InputError as error:
            raise InputError(f"{path}, {name!r}: {error}") from None


def _columns(path: Path) -> tuple[dict[str, "array[float]"], list[Row]]:
    """Each person's (timestamp's number, seconds after it, steps), and a row for each timestamp.

    People share their timestamps and counts, so each spelling is parsed only once.
    """
    people: dict[str, array[float]] = defaultdict(lambda: array("f"))
    numbers: dict[tuple[str, str | None], int] = {}
    stamps: list[Row] = []
    count_of, unnamed = cache(parse_steps), path.name.partition(".")[0]
    for row in read_table(path, _COLUMNS, ["timestamp", "steps"], MOST_ROWS, LARGEST_MB):
        cells = row.cells
        if not (name := cells.get("participant", unnamed)):
            raise InputError(f"{path}, line {row.line}: the participant is empty")
        number = numbers.setdefault((cells["timestamp"], cells.get("date")), len(stamps))
        if number == len(stamps):
            stamps.append(row)
            if number == _MOST_TIMES:
                raise InputError(
                    f"{path} is over the limit of {number:,} different times; split it"
                )
        own = people[name]
        columns = ("steps", *_WIDE[1:]) if _WIDE[-1] in cells else ("steps",)
        for minute, column in enumerate(columns):
            try:
                if not math.isnan(steps := count_of(cells.get(column, ""))):
                    own.extend((number, 60 * minute, steps))
            except ValueError:
                with blaming(path, row, column):
                    raise
    if not stamps:
        raise InputError(f"{path} has a header but no rows")
    return people, stamps


def _seconds(moment: datetime) -> int:
    return int(moment.timestamp() if moment.tzinfo else (moment - _EPOCH).total_seconds())
