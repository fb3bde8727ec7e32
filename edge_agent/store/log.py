"""One person's log. Every method runs inside a transaction that the caller holds.

`windows` is derived from the other tables, and holds all that the learner reads. Each change to
it takes a new revision, which tells a cached learner that its past has been rewritten.
"""

import json
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Any, NamedTuple

from sqlite_utils import Database

from edge_agent.decide.decision import Decision, Reason, Result
from edge_agent.routine.brushing import Brushing
from edge_agent.routine.windows import WINDOW_H, Outcome, instant, locate

_FAR_FUTURE = 2**31
_SAME_BRUSHING_S = 60  # a typed or exported time is often cut to the minute
_UNHEARD_S = 60  # a shorter gap in listening cannot hide a whole brushing


class WindowRow(NamedTuple):
    window: int
    outcome: Outcome
    first_hour: float | None = None
    reminder_hour: float | None = None
    withheld: bool = False
    app_opened: bool = False


class Checkpoint(NamedTuple):
    settings: str
    revision: int
    next_window: int
    memory: Any


class Log:
    def __init__(self, db: Database) -> None:
        self._run = db.conn.execute

    def seed(self, fresh: str) -> str:
        self._run("insert or ignore into device values (1, ?)", [fresh])
        return self._value("select seed from device")

    def brushes(self) -> list[str]:
        return [address for (address,) in self._run("select address from brushes")]

    def enrol(self, address: str) -> None:
        self._run("insert or ignore into brushes values (?)", [address])

    def forget(self, address: str) -> bool:
        return self._run("delete from brushes where address = ?", [address]).rowcount > 0

    def save_brushings(self, brushings: Iterable[Brushing], zone: tzinfo) -> int:
        """Returns how many were new. One that was both heard and added is kept as heard."""
        new, touched = 0, set[int]()
        for brushing in brushings:
            start = int(brushing.start.timestamp())
            near = self._run(
                "select start, brush, window_id from brushings where start between ? and ?",
                [start - _SAME_BRUSHING_S, start + _SAME_BRUSHING_S],
            ).fetchall()
            if brushing.brush:
                for other_start, _, window in (row for row in near if not row[1]):
                    self._run("delete from brushings where start = ? and brush = ''", [other_start])
                    touched.add(window)
            elif any(brush for _, brush, _ in near):
                continue
            new += all(row[:2] != (start, brushing.brush or "") for row in near)
            touched.add(self._upsert_brushing(brushing, start, zone))
        for window in touched:
            self._settle(window, zone)
        return new

    def brushings(self, last: int = -1, brush: str | None = None) -> list[Brushing]:
        """Oldest first, each on the wall clock of where it happened."""
        rows = self._run(
            """select start, utc_offset_s, duration_s, brush, mode, raw_mode, high_pressure_s,
            observed_s, end_seen, last_heard from brushings where ?1 is null or brush = ?1
            order by start desc limit ?2""",
            [brush, last],
        )
        return [_brushing(*row) for row in rows][::-1]

    def is_brushed(self, window: int, zone: tzinfo) -> bool:
        """By the window's name or by its span: the two differ after a change of zone."""
        return self._value(
            """select exists (select 1 from brushings where window_id = ?)
            or exists (select 1 from brushings where start >= ? and start < ?)""",
            [window, *_span(window, zone)],
        )

    def add_listening(self, start: datetime, stop: datetime, zone: tzinfo) -> None:
        span = [start.timestamp(), stop.timestamp()]
        touching = "from listening where stop >= ?1 and start <= ?2"
        merged = self._run(f"select min(start), max(stop) {touching}", span).fetchone()
        self._run(f"delete {touching}", span)
        ends = [end for end in (*span, *merged) if end is not None]
        self._run("insert into listening values (?, ?)", [min(ends), max(ends)])
        first, last = (locate(end.astimezone(zone))[0] for end in (start, stop))
        for window in range(first, last + 1):
            self._settle(window, zone)

    def add_app_open(self, at: datetime, zone: tzinfo) -> None:
        window, _ = locate(at.astimezone(zone))
        self._run("insert or ignore into app_opens values (?, ?)", [window, at.timestamp()])
        self._settle(window, zone)

    def listened_until(self) -> datetime | None:
        return _moment(self._value("select max(stop) from listening"))

    def add_decision(self, decision: Decision) -> None:
        self._run(
            "insert into decisions values (?, ?, ?, ?, ?, ?, ?, ?)",
            [
                decision.window,
                decision.decided_at.timestamp(),
                decision.hour,
                decision.probability,
                decision.draw,
                decision.reason,
                decision.model_version,
                json.dumps(decision.inputs, separators=(",", ":")),
            ],
        )

    def decisions(self, until: int = _FAR_FUTURE, last: int = -1) -> list[Decision]:
        """Oldest first, up to and including the window `until`."""
        rows = self._run(
            """select decisions.*, result from decisions left join results using (window_id)
            where window_id <= ? order by window_id desc limit ?""",
            [until, last],
        )
        return [_decision(*row) for row in rows][::-1]

    def add_result(self, window: int, result: Result, at: datetime, zone: tzinfo) -> None:
        now_window, hour = locate(at.astimezone(zone))
        hour += (now_window - window) * WINDOW_H
        self._run("insert into results values (?, ?, ?, ?)", [window, result, at.timestamp(), hour])
        self._settle(window, zone)

    def mark_failed(self, window: int, zone: tzinfo) -> None:
        self._run(
            "update results set result = ? where window_id = ? and result = ?",
            [Result.FAILED, window, Result.SENT],
        )
        self._settle(window, zone)

    def was_reminded(self, window: int, zone: tzinfo) -> bool:
        """Whether a reminder went out during the window's span, under whatever name."""
        return self._value(
            "select exists (select 1 from results where at >= ? and at < ? and result = ?)",
            [*_span(window, zone), Result.SENT],
        )

    def windows(self, first: int = 0, stop: int = _FAR_FUTURE) -> list[WindowRow]:
        """A window with no row is unobserved."""
        rows = self._run(
            """select window_id, outcome, first_hour, reminder_hour, withheld, app_opened
            from windows where window_id >= ? and window_id < ? order by window_id""",
            [first, stop],
        )
        return [
            WindowRow(
                window, Outcome(outcome), first_hour, reminder_hour, bool(withheld), bool(opened)
            )
            for window, outcome, first_hour, reminder_hour, withheld, opened in rows
        ]

    def first_window(self) -> int:
        return self._value("select min(window_id) from windows") or _FAR_FUTURE

    def revision(self) -> int:
        return self._value("select max(revision) from windows") or 0

    def is_current(self, checkpoint: Checkpoint) -> bool:
        # The unary plus keeps SQLite on the revision index, not on years of windows.
        return not self._value(
            "select exists (select 1 from windows where revision > ? and +window_id < ?)",
            [checkpoint.revision, checkpoint.next_window],
        )

    def checkpoint(self) -> Checkpoint | None:
        row = self._run("select settings, revision, next_window, memory from checkpoint").fetchone()
        return Checkpoint(*row) if row else None

    def save_checkpoint(self, checkpoint: Checkpoint) -> None:
        self._run("insert or replace into checkpoint values (1, ?, ?, ?, ?)", checkpoint)

    def _upsert_brushing(self, brushing: Brushing, start: int, zone: tzinfo) -> int:
        """A later report of the same brushing wins, unless it is shorter. Returns its window."""
        local = datetime.fromtimestamp(start, zone)
        window, hour = locate(local)
        self._run(
            """insert into brushings values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
            on conflict (start, brush) do update set
            (duration_s, mode, raw_mode, high_pressure_s, observed_s, end_seen, last_heard)
            = (?6, ?7, ?8, ?9, ?10, ?11, ?12) where ?6 >= coalesce(duration_s, 0)""",
            [
                start,
                brushing.brush or "",
                (local.utcoffset() or timedelta()).total_seconds(),
                window,
                hour,
                None if brushing.duration_s is None else float(brushing.duration_s),
                brushing.mode,
                brushing.raw_mode,
                brushing.high_pressure_s,
                brushing.observed_s,
                brushing.end_seen,
                brushing.last_heard and brushing.last_heard.timestamp(),
            ],
        )
        return window

    def _settle(self, window: int, zone: tzinfo) -> None:
        """Bring a window's row up to date with the other tables."""
        first_hour = self._value("select min(hour) from brushings where window_id = ?", [window])
        outcome = Outcome.BRUSHED if first_hour is not None else self._if_unbrushed(window, zone)
        reminder_hour, withheld = self._run(
            "select hour, result = ?2 from results where window_id = ?1 and result in (?2, ?3)",
            [window, Result.WITHHELD, Result.SENT],
        ).fetchone() or (None, False)
        opened = self._value("select count(*) > 0 from app_opens where window_id = ?", [window])
        self._run(
            """insert into windows
            values (?1, ?2, ?3, ?4, ?5, ?6, (select coalesce(max(revision), 0) + 1 from windows))
            on conflict (window_id) do update
            set (outcome, first_hour, reminder_hour, withheld, app_opened, revision)
            = (?2, ?3, ?4, ?5, ?6, excluded.revision)
            where (outcome, first_hour, reminder_hour, withheld, app_opened)
            is not (?2, ?3, ?4, ?5, ?6)""",
            [window, outcome, first_hour, reminder_hour, withheld, opened],
        )

    def _if_unbrushed(self, window: int, zone: tzinfo) -> Outcome:
        start, stop = _span(window, zone)
        heard_s = self._value(
            """select total(min(stop, ?2) - max(start, ?1)) from listening
            where stop > ?1 and start < ?2""",
            [start, stop],
        )
        return Outcome.MISSED if heard_s >= stop - start - _UNHEARD_S else Outcome.UNOBSERVED

    def _value(self, query: str, parameters: list[Any] | None = None) -> Any:
        return self._run(query, parameters or []).fetchone()[0]


def _span(window: int, zone: tzinfo) -> tuple[float, float]:
    return instant(window, 0, zone).timestamp(), instant(window + 1, 0, zone).timestamp()


def _moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)


def _brushing(start: int, offset_s: int, duration_s: float, brush: str, *heard: Any) -> Brushing:
    mode, raw_mode, high_pressure_s, observed_s, end_seen, last_heard = heard
    return Brushing(
        datetime.fromtimestamp(start, timezone(timedelta(seconds=offset_s))),
        duration_s,
        brush or None,
        mode,
        raw_mode,
        high_pressure_s,
        observed_s,
        None if end_seen is None else bool(end_seen),
        _moment(last_heard),
    )


def _decision(window: int, decided_at: float, *rest: Any) -> Decision:
    hour, probability, draw, reason, model_version, inputs, result = rest
    return Decision(
        window,
        datetime.fromtimestamp(decided_at, UTC),
        hour,
        probability,
        draw,
        Reason(reason),
        model_version,
        json.loads(inputs),
        result and Result(result),
    )
