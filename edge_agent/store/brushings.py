"""The brushings, which are derived from the observations. A start keeps its own wall clock."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from operator import attrgetter
from typing import Any, NamedTuple

from edge_agent.routine.brushing import Brushing
from edge_agent.routine.calendar import Calendar
from edge_agent.store.tables import Tables, moment

# The fields that are stored just as they are.
_PLAIN = """mode, raw_mode, high_pressure_s, observed_s, end_seen, score, stored, time_uncertain,
    corrected, fingerprint, clock_unchecked"""
_plain_values = attrgetter(*map(str.strip, _PLAIN.split(",")))
BRUSHING = f"start, utc_offset_s, duration_s, last_heard, brush, {_PLAIN}"
BRUSHING_MARKS = ", ".join("?" * len(BRUSHING.split(",")))
_DERIVED = f"found_at, window_id, hour, {BRUSHING}"

# One of no known length, or whose end was not heard, may be a whole brushing.
LONG_ENOUGH = "(coalesce(duration_s, 0) = 0 or duration_s >= ?2 or end_seen is 0)"


class Change(NamedTuple):
    """In numbers of brushings."""

    added: int = 0
    changed: int = 0
    removed: int = 0


class Brushings(Tables):
    def all(self, last: int = -1) -> list[Brushing]:
        """Oldest first."""
        query = f"select {BRUSHING} from brushings order by start desc, brush, fingerprint limit ?"
        return [brushing_from(*row) for row in self._run(query, [last])][::-1]

    def in_window(self, window: int) -> list[Brushing]:
        query = f"select {BRUSHING} from brushings where window_id = ? order by start"
        return [brushing_from(*row) for row in self._run(query, [window])]

    def found_at(self) -> set[int]:
        return set(self._column("select found_at from brushings"))

    def corrected(self) -> list[Brushing]:
        query = f"select {BRUSHING} from brushings where corrected"
        return [brushing_from(*row) for row in self._run(query)]

    def any_in(self, window: int) -> bool:
        return self._value("select exists (select 1 from brushings where window_id = ?)", [window])

    def any_between(self, start: float, stop: float, shortest_s: float) -> bool:
        query = f"select 1 from brushings where start >= ?1 and {LONG_ENOUGH} and start < ?3"
        return self._value(f"select exists ({query})", [start, shortest_s, stop])

    def relocate(self, calendar: Calendar) -> None:
        query = "select rowid, start, utc_offset_s, window_id from brushings"
        for rowid, start, offset_s, window in self._run(query).fetchall():
            if (place := calendar.locate(local_time(start, offset_s)))[0] != window:
                statement = "update brushings set (window_id, hour) = (?, ?) where rowid = ?"
                self._run(statement, [*place, rowid])

    def replace(
        self, first: float, last: float, new: Iterable[tuple[int, Brushing]], calendar: Calendar
    ) -> Change:
        """By their starts before any correction. It writes only what differs."""
        wanted = Counter(
            (start, *calendar.locate(it.start), *brushing_row(it)) for start, it in new
        )
        query = f"select rowid, {_DERIVED} from brushings where found_at between ? and ?"
        old, count = self._run(query, [first, last]).fetchall(), wanted.total()
        for row in old:
            if wanted[row[1:]]:
                wanted[row[1:]] -= 1
            else:
                self._run("delete from brushings where rowid = ?", row[:1])
        for row in wanted.elements():
            self._run(f"insert into brushings ({_DERIVED}) values (?, ?, ?, {BRUSHING_MARKS})", row)
        added = max(count - len(old), 0)
        return Change(added, wanted.total() - added, max(len(old) - count, 0))


def brushing_row(brushing: Brushing) -> tuple[Any, ...]:
    start, offset = brushing.start, brushing.start.utcoffset() or timedelta()
    duration_s = None if brushing.duration_s is None else float(brushing.duration_s)
    heard = brushing.last_heard and brushing.last_heard.timestamp()
    times = int(start.timestamp()), int(offset.total_seconds()), duration_s, heard
    return *times, brushing.brush or "", *_plain_values(brushing)


def brushing_from(start: int, offset_s: int, duration_s: float, *rest: Any) -> Brushing:
    last_heard, brush, mode, raw_mode, high_pressure_s, observed_s, end_seen, score, *marks = rest
    stored, time_uncertain, corrected, fingerprint, clock_unchecked = marks
    return Brushing(
        local_time(start, offset_s),
        duration_s,
        brush or None,
        mode,
        raw_mode,
        high_pressure_s,
        observed_s,
        None if end_seen is None else bool(end_seen),
        moment(last_heard),
        score,
        bool(stored),
        bool(time_uncertain),
        bool(corrected),
        fingerprint,
        bool(clock_unchecked),
    )


def local_time(start: int, offset_s: int) -> datetime:
    return datetime.fromtimestamp(start, timezone(timedelta(seconds=offset_s)))
