"""Dates and times as people and spreadsheets spell them. What is ambiguous is refused."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime

TIME_ALONE = re.compile(r"\d{1,2}:\d\d[:.\d]*\s*([ap]\.?m\.?)?", re.IGNORECASE)
_NUMERIC_DATE = re.compile(r"(\d{1,2})([./-])\s?(\d{1,2})\2\s?(\d{4}|\d\d)(?!\d)")
_CLOCK_TIME = re.compile(r"\d:\d\d|T\d{4}|\d\s*[ap]\.?m", re.IGNORECASE)
_UNIX_TIME = re.compile(r"\d{9,10}(\.\d*)?|(?P<milliseconds>\d{12,13})")
_SPREADSHEET_CLOCK = re.compile(r"([\d-]{10}),? (0?[1-9]|1[0-2])((?::\d\d)+)(?: ?([APap])[Mm])?")
_NAMED_OFFSET = re.compile(r"(?:UTC|GMT)(?=[+-])", re.IGNORECASE)
_STAND_INS = datetime(1904, 1, 1), datetime(1908, 3, 3)


def infer_date_order(texts: Iterable[str]) -> str | None:
    """Either dmy or mdy, if the file's own dates show which, and agree."""
    orders = set()
    for match in filter(None, map(_NUMERIC_DATE.match, texts)):
        if int(match[3]) > 12:
            orders.add("mdy")
        elif int(match[1]) > 12 or match[2] == ".":
            orders.add("dmy")
    return orders.pop() if len(orders) == 1 else None


def parse_timestamp(text: str, date_order: str | None) -> datetime:
    """Naive unless the text has an offset. A `ValueError` says what is wrong with it."""
    if text[4:5] + text[13:14] == "-:":  # most are ISO, and a file of steps has very many
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            pass
    if unix := _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(float(text) / (1000 if unix["milliseconds"] else 1), UTC)
    if not text:
        raise ValueError("is empty; fill it in or delete the row")
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        raise ValueError("is a spreadsheet's day number; format the column as date and time")
    if not _CLOCK_TIME.search(text):
        raise ValueError("is not a date with a time of day; write it like 2025-03-14 22:05")
    if numeric := _NUMERIC_DATE.match(text):
        text = _iso_date(numeric, date_order) + text[numeric.end() :]
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    if clock := _SPREADSHEET_CLOCK.fullmatch(text):  # dateutil is a hundred times slower
        day, hour, rest, half = clock.groups()
        hour = int(hour) % 12 + 12 * (half in "Pp") if half else int(hour)
        with suppress(ValueError):
            return datetime.fromisoformat(f"{day} {hour:02}{rest}")
    return _parse_words(text)


def parse_date(text: str, date_order: str | None) -> date:
    """Any time of day is dropped."""
    has_time = _CLOCK_TIME.search(text) or re.fullmatch(r"\d{5}|\d{9,}", text)
    return parse_timestamp(text if has_time else f"{text} 00:00", date_order).date()


def _iso_date(match: re.Match[str], date_order: str | None) -> str:
    first, separator, second, year = match.groups()
    if len(year) == 2 and separator == "-":
        raise ValueError("could have its year first or last; write the year with four digits")
    if date_order is None and int(first) != int(second):
        raise ValueError("could be day/month or month/day; pass --date-order dmy or mdy")
    day, month = (second, first) if date_order == "mdy" else (first, second)
    if int(month) > 12:
        raise ValueError(f"has no month {month}; check --date-order")
    return f"{int(year) + 2000 * (len(year) == 2)}-{month:0>2}-{day:0>2}"


def _parse_words(text: str) -> datetime:
    from dateutil import parser

    def offset_only(name: str | None, offset: int | None) -> int | None:
        if name and offset is None:
            raise LookupError(name)
        return offset

    text = _NAMED_OFFSET.sub("", text)  # dateutil reads GMT+1 as an hour behind
    try:
        # dateutil fills in what is missing, so a full date is one that no default changes.
        first, second = (parser.parse(text, default=day, tzinfos=offset_only) for day in _STAND_INS)
    except LookupError as error:
        raise ValueError(f"has the zone {error}, which is ambiguous; use an offset") from None
    except (ValueError, OverflowError):
        raise ValueError("is not a date and time; write it like 2025-03-14 22:05") from None
    if first != second:
        raise ValueError("has no full date; write it like 2025-03-14 22:05")
    return first
