"""Tables of steps or of brushings, as each participant's day series."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, tzinfo
from functools import cache
from operator import itemgetter
from pathlib import Path

import numpy as np

from edge_agent.arrays import Array
from edge_agent.errors import InputError
from edge_agent.files import events
from edge_agent.files.events import PARTICIPANT_TITLES
from edge_agent.files.numbers import parse_steps
from edge_agent.files.table import Row, blaming, open_table, title_key
from edge_agent.files.time_columns import START_TITLES, parse_times, time_places, wall_clocks
from edge_agent.files.timestamps import infer_date_order
from edge_agent.recommend.days import DaySeries

_People = Iterator[tuple[str, DaySeries]]
_Counts = tuple[Array, Array]  # seconds on the wall clock, and steps
MOST_ROWS, LARGEST_MB, MOST_PERSON_DAYS = 25_000_000, 600, 200_000
_MOST_TIMES = 3_000_000
_EPOCH = datetime(1970, 1, 1)
_FITABASE = ("activityminute", "activityhour")
_WIDE = [f"steps{minute:02}" for minute in range(60)]  # Fitabase's layout with an hour to a row
_TIMES = (*_FITABASE, *START_TITLES)
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_COLUMNS = {
    "participant": (*PARTICIPANT_TITLES, "id"),
    "steps": (
        "steps",
        "stepcount",
        "steptotal",
        "stepscount",
        "stepcountcount",
        "stepcountsteps",
        _WIDE[0],
    ),
    "source": ("datasource", "source", "sourcename", "device", "devicename"),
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
    moments = parse_times(path, stamps, date_order)
    local = np.array([_seconds(each) for each in wall_clocks(path, moments, zone)])
    instants = np.array([_seconds(each) for each in moments])
    for name in sorted(people):
        sources = [_one_count_each(it, instants, local) for it in people.pop(name).values()]
        times, steps = _one_source_each_hour(sources)
        if np.isnan(steps).all():
            continue
        try:
            yield name, DaySeries.of_steps(times.astype("datetime64[s]"), steps)
        except InputError as error:
            raise InputError(f"{path}, {name!r}: {error}") from None


def _one_count_each(counts: "array[float]", instants: Array, local: Array) -> _Counts:
    """Of two counts for one instant the larger is kept, as their sum may count steps twice."""
    stamp, later_s, steps = np.array(counts, float).reshape(-1, 3).T
    stamp = stamp.astype(int)
    _, first, same = np.unique(instants[stamp] + later_s, True, True)
    largest = steps[first]
    if len(first) < len(steps):
        np.fmax.at(largest, same, steps)
    return (local[stamp] + later_s)[first], largest


def _one_source_each_hour(sources: list[_Counts]) -> _Counts:
    """A watch and a phone count the same steps, out of step. The one that saw more is kept."""
    if len(sources) == 1:
        return sources[0]
    times, steps = map(np.concatenate, zip(*sources, strict=True))
    source = np.repeat(np.arange(len(sources)), [len(own) for own, _ in sources])
    pairs, pair = np.unique(times // 3600 * len(sources) + source, return_inverse=True)
    totals, hours = np.bincount(pair, np.nan_to_num(steps)), pairs // len(sources)
    ranked = np.lexsort((-np.bincount(pair), -totals, hours))
    best = ranked[np.unique(hours[ranked], return_index=True)[1]]
    return times, np.where(np.isin(pair, best), steps, np.nan)


def _columns(path: Path) -> tuple[dict[str, dict[str, "array[float]"]], list[Row]]:
    """By person and source, (timestamp's number, seconds after it, steps). And the timestamps.

    People share their timestamps and counts, so each spelling is parsed only once.
    """
    people: dict[str, dict[str, array[float]]] = defaultdict(
        lambda: defaultdict(lambda: array("f"))
    )
    numbers: dict[object, int] = {}
    stamps: list[Row] = []
    count_of, unnamed = cache(parse_steps), path.name.partition(".")[0]
    with open_table(path, {"timestamp": _TIMES, "steps": _COLUMNS["steps"]}, LARGEST_MB) as table:
        times = time_places(table, titles=_TIMES)
        places, spelling = table.places(_COLUMNS) | times, itemgetter(*times)
        columns = list(enumerate(("steps", *_WIDE[1:]) if _WIDE[-1] in places else ("steps",)))
        for row in table.rows(places, MOST_ROWS):
            cells = row.cells
            if not (name := cells.get("participant", unnamed)):
                raise InputError(f"{path}, line {row.line}: the participant is empty")
            number = numbers.setdefault(spelling(cells), len(stamps))
            if number == len(stamps):
                stamps.append(row)
                if number == _MOST_TIMES:
                    raise InputError(
                        f"{path} is over the limit of {number:,} different times; split it"
                    )
            own = people[name][title_key(cells["source"]) if "source" in cells else ""]
            for minute, column in columns:
                try:
                    own.extend((number, 60 * minute, count_of(cells.get(column, ""))))
                except ValueError:
                    with blaming(path, row, column):
                        raise
    if not stamps:
        raise InputError(f"{path} has a header but no rows")
    if "timestamp date" not in places and (day := _DATE.search(path.name)):
        for _, cells in stamps:  # Google Fit writes a file for each day
            cells["timestamp date"] = day[0]
    return people, stamps


def _seconds(moment: datetime) -> int:
    return int(moment.timestamp() if moment.tzinfo else (moment - _EPOCH).total_seconds())
