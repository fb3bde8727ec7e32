"""The brushings, which are derived from the observations. A start keeps its own wall clock."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone, tzinfo
from operator import attrgetter
from typing import Any

from edge_agent.routine.brushing import Brushing
from edge_agent.routine.windows import locate, span_of
from edge_agent.store.tables import Tables, moment

# The fields that are stored just as they are.
_PLAIN = """mode, raw_mode, high_pressure_s, observed_s, end_seen, score, stored, time_uncertain,
    corrected, fingerprint"""
_plain_values = attrgetter(*map(str.strip, _PLAIN.split(",")))
BRUSHING = f"start, utc_offset_s, duration_s, last_heard, brush, {_PLAIN}"
BRUSHING_MARKS = ", ".join("?" * len(BRUSHING.split(",")))
_DERIVED = f"found_at, window_id, hour, {BRUSHING}"


class Brushings(Tables):
    def all(self, last: int = -1) -> list[Brushing]:
        """Oldest first."""
        query = f"select {BRUSHING} from brushings order by start desc, brush, fingerprint limit ?"
        return [brushing_from(*row) for row in self._run(query, [last])][::-1]

    def in_window(self, window: int) -> list[Brushing]:
        query = f"select {BRUSHING} from brushings where window_id = ? order by start"
        return [brushing_from(*row) for row in self._run(query, [window])]

    def any_in(self, window: int, zone: tzinfo) -> bool:
        """By the window's name or by its span: the two differ after a change of zone."""
        return self._value(
            """select exists (select 1 from brushings where window_id = ?)
            or exists (select 1 from brushings where start >= ? and start < ?)""",
            [window, *span_of(window, zone)],
        )

    def replace(self, first: float, last: float, new: Iterable[tuple[int, Brushing]]) -> int:
        """By their starts before any correction. Writes what differs, and returns the growth."""
        wanted = Counter((start, *locate(it.start), *brushing_row(it)) for start, it in new)
        query = f"select rowid, {_DERIVED} from brushings where found_at between ? and ?"
        old, count = self._run(query, [first, last]).fetchall(), wanted.total()
        for row in old:
            if wanted[row[1:]]:
                wanted[row[1:]] -= 1
            else:
                self._run("delete from brushings where rowid = ?", row[:1])
        for row in wanted.elements():
            self._run(f"insert into brushings ({_DERIVED}) values (?, ?, ?, {BRUSHING_MARKS})", row)
        return count - len(old)


def brushing_row(brushing: Brushing) -> tuple[Any, ...]:
    start, offset = brushing.start, brushing.start.utcoffset() or timedelta()
    duration_s = None if brushing.duration_s is None else float(brushing.duration_s)
    heard = brushing.last_heard and brushing.last_heard.timestamp()
    times = int(start.timestamp()), int(offset.total_seconds()), duration_s, heard
    return *times, brushing.brush or "", *_plain_values(brushing)


def brushing_from(start: int, offset_s: int, duration_s: float, *rest: Any) -> Brushing:
    last_heard, brush, mode, raw_mode, high_pressure_s, observed_s, end_seen, score, *marks = rest
    stored, time_uncertain, corrected, fingerprint = marks
    return Brushing(
        datetime.fromtimestamp(start, timezone(timedelta(seconds=offset_s))),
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
    )
