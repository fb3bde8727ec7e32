"""A cohort's brushings, or its times of any one habit, to replay or to train on."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path

from edge_agent.errors import InputError
from edge_agent.files.activities import ACTIVITY_TITLES, is_toothbrushing
from edge_agent.files.done import NOT_DONE, STATUS_TITLES
from edge_agent.files.durations import Durations
from edge_agent.files.table import Columns, Row, Table, blaming, open_table, read_table, title_key
from edge_agent.files.time_columns import START_TITLES, parse_times, time_places, wall_clocks
from edge_agent.routine.brushing import Brushing
from edge_agent.routine.windows import WINDOW_H, Outcome, locate

MOST_EVENTS = 1_000_000
MOST_PERSON_YEARS = 2_000
MOST_IN_A_WINDOW = 50

PARTICIPANT_TITLES = ("participant", "participantid", "subject", "subjectid", "person", "userid")
_REQUIRED = {"participant": PARTICIPANT_TITLES, "timestamp": START_TITLES}
_COLUMNS = {"participant": PARTICIPANT_TITLES, "activity": ACTIVITY_TITLES, "status": STATUS_TITLES}
_TRIAL = {"participant": PARTICIPANT_TITLES, "outcome": ["outcome"], "timestamp": ["windowstart"]}


def read_brushings_by_person(
    path: Path, zone: tzinfo | None, date_order: str | None
) -> dict[str, set[Brushing]]:
    """With UTC standing in for the wall clock."""
    with open_table(path, _REQUIRED) as table:
        durations = Durations(table)
        rows, moments = _cohort_rows(table, durations.places, date_order)
    seconds = durations.read(rows, moments, date_order)
    people = defaultdict(set)
    for row, local, length in zip(rows, wall_clocks(path, moments, zone), seconds, strict=True):
        with blaming(path, row, "timestamp"):
            people[row.cells["participant"]].add(Brushing(local.replace(tzinfo=UTC), length))
    return people


def read_cohort(
    path: Path,
    zone: tzinfo | None = None,
    date_order: str | None = None,
    most_in_a_window: int = MOST_IN_A_WINDOW,
) -> dict[str, list[datetime]]:
    """Each participant's wall-clock times, in order and without repeats."""
    with open_table(path, _REQUIRED) as table:
        rows, moments = _cohort_rows(table, {}, date_order)
    people = defaultdict(set)
    for row, local in zip(rows, wall_clocks(path, moments, zone), strict=True):
        people[row.cells["participant"]].add(local)
    years = sum((max(times) - min(times)).days for times in people.values()) / 365
    if years > MOST_PERSON_YEARS:
        raise InputError(
            f"{path} spans {years:,.0f} person-years, over the limit of {MOST_PERSON_YEARS:,}; "
            "check its dates, or split it"
        )
    cohort = {name: sorted(people[name]) for name in sorted(people)}
    for name, times in cohort.items():
        for first, last in zip(times, times[most_in_a_window:], strict=False):
            if last - first < timedelta(hours=WINDOW_H):
                raise InputError(
                    f"{path}: {name!r} is over the limit of {most_in_a_window} rows in "
                    f"{WINDOW_H} hours, from {first}; give one row for each brushing"
                )
    return cohort


def read_unobserved(path: Path, date_order: str | None) -> dict[str, list[int]]:
    """Each participant's unobserved windows, if the file is a trial export."""
    rows = read_table(path, _TRIAL, ["participant"], MOST_EVENTS)
    rows_with = [row for row in rows if len(row.cells) == len(_TRIAL)]
    windows = defaultdict(list)
    for row, start in timed(path, rows_with, date_order):
        if row.cells["outcome"].lower() == Outcome.UNOBSERVED:
            windows[row.cells["participant"]].append(locate(start)[0])
    return windows


def read_timed(
    path: Path, columns: Columns, required: Sequence[str], most_rows: int, date_order: str | None
) -> list[tuple[Row, datetime]]:
    """Each row with its `timestamp`, which is naive unless it has an offset."""
    if not (rows := list(read_table(path, columns, required, most_rows))):
        raise InputError(f"{path} has a header but no rows")
    return timed(path, rows, date_order)


def timed(path: Path, rows: list[Row], date_order: str | None) -> list[tuple[Row, datetime]]:
    return list(zip(rows, parse_times(path, rows, date_order), strict=True))


def _cohort_rows(
    table: Table, more: dict[str, int], date_order: str | None
) -> tuple[list[Row], list[datetime]]:
    """A cohort may be of another habit, so it is read whole unless some rows name toothbrushing."""
    places = table.places(_COLUMNS) | time_places(table) | more
    rows = list(table.rows(places, MOST_EVENTS))
    if "activity" in places:
        rows = [row for row in rows if is_toothbrushing(row.cells["activity"])] or rows
    if "status" in places:  # a trial export has a row for each window, brushed or not
        rows = [row for row in rows if title_key(row.cells["status"]) not in NOT_DONE]
    if not rows:
        raise InputError(f"{table.path} has a header but no rows")
    for line, cells in rows:
        if not cells["participant"]:
            raise InputError(f"{table.path}, line {line}: the participant is empty")
    return rows, parse_times(table.path, rows, date_order)
