"""How long each row of a table lasted: from a duration in any unit, or from an end time."""

import re
from datetime import datetime
from statistics import median_low

from edge_agent.errors import InputError
from edge_agent.files.activities import is_toothbrushing, words
from edge_agent.files.numbers import NO_VALUE, UNITS_S, parse_seconds
from edge_agent.files.table import Row, Table, blaming, title_key
from edge_agent.files.time_columns import CLOCK_ALONE, END_TITLES, parse_times, time_places
from edge_agent.routine.brushing import BUZZ_S

LONGEST_USUAL_S = 600  # an activity that usually takes longer is not brushing
_DAY_S = 24 * 3600
_LENGTHS = ("duration", "elapsed")
_PLURALS = ("seconds", "secs", "minutes", "mins", "hours")
_FILLERS = {*_LENGTHS, *UNITS_S, "time", "length", "in", "of", "total", "session", "hh", "mm", "ss"}
_RUN_TOGETHER = re.compile(f"(duration)({'|'.join(UNITS_S)})")


def split_unit(title: str) -> tuple[str, float | None]:
    """What a title measures the length of, if it says, and the seconds in its unit."""
    found = _RUN_TOGETHER.sub(r"\1 \2", " ".join(words(title))).split()
    units = [UNITS_S[word] for word in found if word in UNITS_S and word != "m"]  # or metres
    subject = " ".join(word for word in found if word not in _FILLERS)
    return subject, units[0] if len(units) == 1 and ":" not in title else None


def is_duration(title: str) -> bool:
    """`duration_s`, `Minutes` and `Brushing duration` are; `Sleep duration` and `Hour` are not."""
    subject, unit_s = split_unit(title)
    if any(word in title.lower() for word in _LENGTHS):
        return not subject or is_toothbrushing(subject)
    if subject:
        return is_toothbrushing(subject) and bool(unit_s or "time" in words(title))
    return bool(unit_s) and (len(words(title)) > 1 or title_key(title) in _PLURALS)


class Durations:
    """`key` is the column to read, if not the table's own. `unit` overrules its title."""

    def __init__(self, table: Table, key: str | None = None, unit: str | None = None) -> None:
        self._path, self.places = table.path, time_places(table, "end", END_TITLES)
        titles = dict(zip(table.keys, table.titles, strict=True))
        found = [key] if key else [it for it in titles if is_duration(titles[it])]
        self._title, self._unit_s = "", None
        if found:
            # The finest unit is best. One with no unit is usually a clock's, to the second.
            best = min(found, key=lambda it: split_unit(titles[it])[1] or 2)
            self._title = titles[best]
            self._unit_s = UNITS_S[unit] if unit else split_unit(self._title)[1]
            self.places |= table.places({"duration": [best]})

    def read(
        self, rows: list[Row], starts: list[datetime], date_order: str | None
    ) -> list[float | None]:
        stated = [self._stated(row) if self._title else None for row in rows]
        is_exact = self._unit_s and self._unit_s <= 1 and None not in stated
        if "end" in self.places and not is_exact:
            spans = self._spans(rows, starts, date_order)
            stated = [self._better(*both) for both in zip(stated, spans, strict=True)]
        known = [seconds for seconds in stated if seconds]
        if self._title and not self._unit_s and known and median_low(known) < BUZZ_S:
            is_clock = any(":" in row.cells["duration"] for row in rows)
            likely = "h if it is hours:minutes" if is_clock else "min if it is minutes"
            raise InputError(
                f"{self._path}: {self._title!r} has no unit, and is too short for seconds; "
                f"pass --unit {likely}, or else --unit s"
            )
        return stated

    def _stated(self, row: Row) -> float | None:
        text = row.cells["duration"]
        try:
            seconds = parse_seconds(text, self._unit_s or 1)
        except ValueError:
            with blaming(self._path, row, "duration"):
                raise
        is_hours_and_minutes = text.count(":") == 1 and (
            self._unit_s == 3600 or re.search(r"h:mm(?!:)", self._title.lower())
        )
        return seconds and seconds * 60 if is_hours_and_minutes else seconds

    def _spans(
        self, rows: list[Row], starts: list[datetime], date_order: str | None
    ) -> list[float | None]:
        ended = [row for row in rows if row.cells["end"].lower() not in NO_VALUE]
        undated = {line for line, cells in ended if CLOCK_ALONE.fullmatch(cells["end"])}
        start_of = {row.line: start for row, start in zip(rows, starts, strict=True)}
        for line, cells in ended:
            if line in undated and not cells.get("end date"):
                cells["end"] = f"{start_of[line]:%Y-%m-%d} {cells['end']}"
        spans = {}
        for row, end in zip(ended, parse_times(self._path, ended, date_order, "end"), strict=True):
            start = start_of[row.line]
            if not (start.tzinfo and end.tzinfo):
                start, end = start.replace(tzinfo=None), end.replace(tzinfo=None)
            seconds = (end - start).total_seconds()
            spans[row.line] = seconds % _DAY_S if row.line in undated else seconds
        return [span if (span := spans.get(row.line, 0)) > 0 else None for row in rows]

    def _better(self, stated: float | None, span: float | None) -> float | None:
        """With no unit, 00:02 may be two minutes, so it needs the end time to bear it out."""
        if not (stated and span):
            return span or stated
        if self._unit_s:
            return stated if self._unit_s <= 1 else span
        return stated if stated >= BUZZ_S and abs(stated - span) < 60 else span
