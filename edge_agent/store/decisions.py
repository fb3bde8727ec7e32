"""Decisions, and what came of them."""

import json
from dataclasses import asdict
from datetime import UTC, datetime, tzinfo
from typing import Any

from sqlite_utils import Database

from edge_agent.decide.decision import Decision, Reason, Result
from edge_agent.routine.windows import hour_in, locate, span_of
from edge_agent.store.tables import FAR_FUTURE, Tables
from edge_agent.store.windows import Windows

_WITH_RESULTS = "decisions.*, result, follow_up_result, results.probability, weighing"


class Decisions(Tables):
    def __init__(self, db: Database, windows: Windows) -> None:
        super().__init__(db)
        self._windows = windows

    def add(self, decision: Decision) -> None:
        self._run(
            "insert into decisions values (?, ?, ?, ?, ?, ?, ?, ?, ?)", decision_row(decision)
        )

    def all(self, until: int = FAR_FUTURE, last: int = -1) -> list[Decision]:
        """Oldest first, up to and including the window `until`."""
        rows = self._run(
            f"""select {_WITH_RESULTS}
            from decisions left join results using (window_id)
            where window_id <= ? order by window_id desc limit ?""",
            [until, last],
        )
        return [decision_from(*row) for row in rows][::-1]

    def of(self, window: int) -> Decision | None:
        return next((each for each in self.all(window, last=1) if each.window == window), None)

    def add_result(self, window: int, result: Result, at: datetime, zone: tzinfo) -> None:
        hour = hour_in(window, at.astimezone(zone))
        query = "insert into results (window_id, result, at, hour) values (?, ?, ?, ?)"
        self._run(query, [window, result, at.timestamp(), hour])
        self._windows.settle([window], zone)

    def add_weighing(self, decision: Decision) -> None:
        """The learned policy's last word, which is logged with the result."""
        self._run(
            "update results set probability = ?, weighing = ? where window_id = ?",
            [decision.probability, json.dumps(decision.inputs["weighing"]), decision.window],
        )

    def add_follow_up_result(self, window: int, result: Result, at: datetime, zone: tzinfo) -> None:
        query = "update results set follow_up_result = ?, follow_up_at = ? where window_id = ?"
        self._run(query, [result, at.timestamp(), window])
        self._windows.settle([window], zone)

    def mark_failed(self, window: int, zone: tzinfo, *, follow_up: bool) -> None:
        column = "follow_up_result" if follow_up else "result"
        query = f"update results set {column} = ? where window_id = ? and {column} = ?"
        self._run(query, [Result.FAILED, window, Result.SENT])
        self._windows.settle([window], zone)

    def reached_at(self, window: int, at: datetime, zone: tzinfo) -> None:
        """A reminder that had to wait is learned from as of when it arrived."""
        query = "update results set hour = ? where window_id = ?"
        self._run(query, [hour_in(window, at.astimezone(zone)), window])
        self._windows.settle([window], zone)

    def was_reminded(self, window: int, zone: tzinfo) -> bool:
        """Whether a reminder went out during the window's span, under whatever name."""
        return self._value(
            """select exists (select 1 from results where at >= ?1 and at < ?2 and result = ?3)
            or exists (select 1 from set_aside where sent_at >= ?1 and sent_at < ?2)""",
            [*span_of(window, zone), Result.SENT],
        )

    def assume_reminded(self, at: float) -> None:
        self._run("insert into set_aside values (?, null)", [at])

    def doubt_last_sent(self, before: float, unaccounted_s: float) -> None:
        """The clock that sent it may have been this far behind, so it may have been just now."""
        query = "select max(at) from results where at <= ? and result = ?"
        if unaccounted_s > 0 and (sent_at := self._value(query, [before, Result.SENT])):
            self.assume_reminded(sent_at + unaccounted_s)

    def latest_time(self) -> float:
        decided = self._value("select max(decided_at) from decisions")
        return max(decided or 0, self._value("select max(at) from results") or 0)

    def shift(self, since: float, by_s: float, zone: tzinfo) -> None:
        """Correct when they were made and sent. Each keeps the window that it was meant for."""
        moved = self._run("select window_id from results where at >= ?", [since]).fetchall()
        for statement in (
            "update decisions set decided_at = decided_at + ?2 where decided_at >= ?1",
            "update results set at = at + ?2, hour = hour + ?2 / 3600.0 where at >= ?1",
            "update results set follow_up_at = follow_up_at + ?2 where follow_up_at >= ?1",
            "update deliveries set at = at + ?2 where at >= ?1",
            "update set_aside set sent_at = sent_at + ?2 where sent_at >= ?1",
        ):
            self._run(statement, [since, by_s])
        self._windows.settle((window for (window,) in moved), zone)

    def set_aside_after(self, now: float, zone: tzinfo) -> None:
        """Those made by a clock that ran ahead would stand in the way when their windows come."""
        current, _ = locate(datetime.fromtimestamp(now, zone))
        early = self._run(
            f"""select {_WITH_RESULTS}, case result when ? then min(at, ?) end
            from decisions left join results using (window_id) where window_id > ?""",
            [Result.SENT, now, current],
        ).fetchall()
        for *row, sent_at in early:
            record = json.dumps(asdict(decision_from(*row)), default=datetime.isoformat)
            self._run("insert into set_aside values (?, ?)", [sent_at, record])
            for table in ("deliveries", "results", "decisions"):
                self._run(f"delete from {table} where window_id = ?", row[:1])
        self._windows.settle((row[0] for row in early), zone)


def decision_row(decision: Decision) -> list[Any]:
    return [
        decision.window,
        decision.decided_at.timestamp(),
        decision.hour,
        decision.probability,
        decision.draw,
        decision.reason,
        decision.model_version,
        json.dumps(decision.inputs, separators=(",", ":")),
        decision.follow_up_hour,
    ]


def decision_from(window: int, decided_at: float, *rest: Any) -> Decision:
    hour, probability, draw, reason, model_version, inputs, follow_up_hour, *later = rest
    *results, final_probability, weighing = later
    result, follow_up_result = (each and Result(each) for each in results)
    return Decision(
        window,
        datetime.fromtimestamp(decided_at, UTC),
        hour,
        final_probability if weighing else probability,
        draw,
        Reason(reason),
        model_version,
        json.loads(inputs) | ({"weighing": json.loads(weighing)} if weighing else {}),
        result,
        follow_up_hour,
        follow_up_result,
    )
