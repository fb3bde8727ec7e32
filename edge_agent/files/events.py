"""Tables of brushings: one person's to import, or a cohort's to replay."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path

from edge_agent.errors import InputError
from edge_agent.files.numbers import NO_VALUE, parse_seconds
from edge_agent.files.table import Columns, Row, blaming, read_table
from edge_agent.files.timestamps import TIME_ALONE, infer_date_order, parse_timestamp
from edge_agent.routine.brushing import EARLIEST, LATEST, Brushing, check_moment
from edge_agent.routine.windows import WINDOW_H, Outcome, locate

MOST_BRUSHINGS = 100_000
MOST_EVENTS = 1_000_000
MOST_PERSON_YEARS = 2_000
MOST_IN_A_WINDOW = 50

PARTICIPANT_TITLES = ("participant", "participantid", "subject", "subjectid", "person", "userid")
TIMESTAMP_TITLES = ("timestamp", "datetime", "start", "starttime", "time", "date")
_COLUMNS = {
    "participant": PARTICIPANT_TITLES,
    "timestamp": TIMESTAMP_TITLES,
    "date": ("date",),
    "duration_s": ("durations", "durationsec", "durationseconds", "seconds", "duration"),
    "outcome": ("outcome",),
    "other_unit": ("durationmin", "durationmins", "durationminutes", "minutes", "durationms"),
}
_TRIAL = {"participant": PARTICIPANT_TITLES, "outcome": ["outcome"], "timestamp": ["windowstart"]}
CLOCK_SLACK = timedelta(minutes=5)


def read_brushings(
    path: Path, zone: tzinfo, now: datetime, date_order: str | None, participant: str | None
) -> list[Brushing]:
    """`timestamp` and an optional `duration_s`. A time with no offset is in `zone`."""
    rows = read_timed(path, _COLUMNS, ["timestamp"], MOST_BRUSHINGS, date_order)
    names = {row.cells.get("participant") for row, _ in rows}
    if participant is None and len(names) > 1:
        raise InputError(f"{path} holds {len(names)} people; pick one with --participant")
    if participant is not None and participant not in names:
        raise InputError(f"{path} has no participant {participant!r}")
    brushings = []
    for row, start in rows:
        if participant in (None, row.cells.get("participant")):
            start = start if start.tzinfo else start.replace(tzinfo=zone)
            with blaming(path, row, "timestamp"):
                check_past(start, now)
            brushings.append(_brushing(path, row, start))
    return brushings


def check_past(start: datetime, now: datetime) -> None:
    if start > now + CLOCK_SLACK:
        raise ValueError("is in the future; check the date and this device's clock")


def read_brushings_by_person(
    path: Path, zone: tzinfo | None, date_order: str | None
) -> dict[str, set[Brushing]]:
    """With UTC standing in for the wall clock."""
    people = defaultdict(set)
    for name, row, start in _cohort_rows(path, zone, date_order):
        people[name].add(_brushing(path, row, start.replace(tzinfo=UTC)))
    return people


def read_cohort(
    path: Path,
    zone: tzinfo | None = None,
    date_order: str | None = None,
    most_in_a_window: int = MOST_IN_A_WINDOW,
) -> dict[str, list[datetime]]:
    """Each participant's wall-clock times, in order and without repeats."""
    people = defaultdict(set)
    for name, _, local in _cohort_rows(path, zone, date_order):
        people[name].add(local)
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
    rows = [row for row in read_table(path, columns, required, most_rows) if not _is_blank(row)]
    if not rows:
        raise InputError(f"{path} has a header but no rows")
    return timed(path, rows, date_order)


def timed(path: Path, rows: list[Row], date_order: str | None) -> list[tuple[Row, datetime]]:
    for _, cells in rows:
        if cells.get("date") and TIME_ALONE.fullmatch(cells["timestamp"]):
            cells["timestamp"] = f"{cells['date']} {cells['timestamp']}"
    date_order = date_order or infer_date_order(row.cells["timestamp"] for row in rows)
    moments = []
    for row in rows:
        try:
            moment = parse_timestamp(row.cells["timestamp"], date_order)
            if not EARLIEST.year < moment.year < LATEST.year - 1:
                check_moment(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
        except (ValueError, InputError):
            with blaming(path, row, "timestamp"):  # too slow to enter for every row
                raise
        moments.append((row, moment))
    return moments


def wall_clocks(path: Path, moments: list[datetime], zone: tzinfo | None) -> list[datetime]:
    """A time with an offset is moved to `zone` if there is one, and otherwise read as written."""
    if zone is None and all(moment.utcoffset() == timedelta() for moment in moments):
        raise InputError(f"{path} is in UTC, and days follow local time; pass --timezone ZONE")
    return [
        (it.astimezone(zone) if zone else it).replace(tzinfo=None) if it.tzinfo else it
        for it in moments
    ]


def _cohort_rows(
    path: Path, zone: tzinfo | None, date_order: str | None
) -> Iterator[tuple[str, Row, datetime]]:
    rows = read_timed(path, _COLUMNS, ["participant", "timestamp"], MOST_EVENTS, date_order)
    for (row, _), local in zip(rows, wall_clocks(path, [it for _, it in rows], zone), strict=True):
        if not row.cells["participant"]:
            raise InputError(f"{path}, line {row.line}: the participant is empty")
        yield row.cells["participant"], row, local


def _brushing(path: Path, row: Row, start: datetime) -> Brushing:
    if "other_unit" in row.cells and "duration_s" not in row.cells:
        raise InputError(f"{path}: give the durations in seconds, in a column called duration_s")
    with blaming(path, row, "duration_s"):
        return Brushing(start, parse_seconds(row.cells.get("duration_s", "")))


def _is_blank(row: Row) -> bool:
    """A trial export has a row for each window, brushed or not."""
    unbrushed = row.cells.get("outcome", "").lower() in (Outcome.MISSED, Outcome.UNOBSERVED)
    return unbrushed and row.cells["timestamp"].lower() in NO_VALUE
