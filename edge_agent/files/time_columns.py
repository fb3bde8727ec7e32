"""When each row of a table happened: in one cell, or in a date, a time of day and a zone."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from pathlib import Path
from zoneinfo import ZoneInfo

from edge_agent.errors import InputError
from edge_agent.files.table import Row, Table, blaming
from edge_agent.files.timestamps import TIME_ALONE, infer_date_order, parse_timestamp
from edge_agent.routine.brushing import EARLIEST, LATEST, check_moment


def _in_any_zone(titles: str) -> tuple[str, ...]:
    """A local time comes first, as it also shows the time of day."""
    forms = ("{}", "{}local", "local{}", "{}utc", "utc{}", "{}gmt")
    return tuple(form.format(title) for form in forms for title in titles.split())


_DATES = _in_any_zone("startdate datestarted fulldate date day")
START_TITLES = (
    *_in_any_zone(
        "timestamp datetime dateandtime start starttime startdatetime starttimestamp startedat "
        "started timestarted sessionstart sessionstarttime begin from time timeofday"
    ),
    *_DATES,
    *_in_any_zone("brushedat loggedat recordedat completedat createdat epoch"),
)
_END_DATES = _in_any_zone("enddate dateended stopdate")
END_TITLES = (
    *_in_any_zone(
        "end endtime enddatetime endtimestamp endedat ended timeended sessionend sessionendtime "
        "stop stoptime finish finishtime to"
    ),
    *_END_DATES,
)
_ZONES = ("timezone", "tz")
TIME_TITLES = {*START_TITLES, *END_TITLES, *_ZONES}
CLOCK_ALONE = re.compile(rf"{TIME_ALONE.pattern}\s*(Z|UTC|[+-]\d\d:?\d\d)?", re.IGNORECASE)
_MIDNIGHT = re.compile(r"[ T]0?0:00(:00(\.0+)?)?$")  # that a spreadsheet adds to a date
_OFFSET = re.compile(r"(?:UTC|GMT)?([+-]\d\d(:?\d\d)?)")


def time_places(
    table: Table, name: str = "timestamp", titles: tuple[str, ...] = START_TITLES
) -> dict[str, int]:
    """The places that `parse_times` reads: `name`, and what there is of its date and its zone."""
    if not (places := table.places({name: titles})):
        return {}
    dates = _END_DATES + _DATES if titles == END_TITLES else _DATES
    more = table.places({f"{name} date": dates, f"{name} zone": _ZONES})
    if re.search("utc|gmt", table.keys[places[name]]):
        return places | more | {f"{name} in UTC": places[name]}
    return places | {part: place for part, place in more.items() if place != places[name]}


def parse_times(
    path: Path, rows: list[Row], date_order: str | None, name: str = "timestamp"
) -> list[datetime]:
    """Each is naive unless the file says what its zone is."""
    parts = rows[0].cells if rows else {}
    if (date := f"{name} date") in parts:
        for _, cells in rows:
            if cells[date] and CLOCK_ALONE.fullmatch(cells[name]):
                cells[name] = f"{_MIDNIGHT.sub('', cells[date])} {cells[name]}"
    date_order = date_order or infer_date_order(row.cells[name] for row in rows)
    moments = []
    for row in rows:
        try:
            moment = parse_timestamp(row.cells[name], date_order)
            if not EARLIEST.year < moment.year < LATEST.year - 1:
                check_moment(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
        except (ValueError, InputError):
            with blaming(path, row, name):  # too slow to enter for every row
                raise
        moments.append(moment)
    if f"{name} in UTC" in parts:
        return [it if it.tzinfo else it.replace(tzinfo=UTC) for it in moments]
    if (zone := f"{name} zone") in parts:
        return [
            it if it.tzinfo else it.replace(tzinfo=_zone(row.cells[zone]))
            for row, it in zip(rows, moments, strict=True)
        ]
    return moments


def wall_clocks(path: Path, moments: list[datetime], zone: tzinfo | None) -> list[datetime]:
    """A time with an offset is moved to `zone` if there is one, and otherwise read as written."""
    if zone is None and all(_is_utc(moment) for moment in moments):
        raise InputError(f"{path} is in UTC, and days follow local time; pass --timezone ZONE")
    return [
        (it.astimezone(zone) if zone else it).replace(tzinfo=None) if it.tzinfo else it
        for it in moments
    ]


def _is_utc(moment: datetime) -> bool:
    """London's winter time is local, though it has no offset."""
    return moment.utcoffset() == timedelta() and not isinstance(moment.tzinfo, ZoneInfo)


@lru_cache(256)
def _zone(text: str) -> tzinfo | None:
    """None for a name such as CST, which several zones share."""
    try:
        if text.upper() in ("UTC", "GMT", "Z", "ETC/UTC"):
            return UTC
        if offset := _OFFSET.fullmatch(text):
            return datetime.fromisoformat(f"2000-01-01T00:00{offset[1]}").tzinfo
        return ZoneInfo(text) if "/" in text else None
    except (ValueError, LookupError, OSError):
        return None
