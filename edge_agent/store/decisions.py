"""Decisions, and what came of them."""

import json
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from edge_agent.decide.decision import Decision, Reason, Result, is_follow_up, window_of
from edge_agent.decide.inputs import DecisionInputs
from edge_agent.store.tables import FAR_FUTURE, Tables

_WITH_RESULTS = "decisions.*, result, follow_up_result, results.probability, weighing"


class Decisions(Tables):
    def add(self, decision: Decision) -> None:
        statement = "insert into decisions values (?, ?, ?, ?, ?, ?, ?, ?, ?)"
        self._run(statement, decision_row(decision))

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

    def add_result(self, decision: Decision, result: Result, at: float, hour: float) -> None:
        """With the learned policy's last word, if it had one."""
        gain = decision.inputs.gain
        priced = [decision.probability, json.dumps(gain._asdict())] if gain else [None, None]
        query = """insert into results (window_id, result, at, hour, probability, weighing)
            values (?, ?, ?, ?, ?, ?)"""
        self._run(query, [decision.window, result, at, hour, *priced])

    def add_follow_up_result(self, window: int, result: Result, at: float) -> None:
        query = "update results set follow_up_result = ?, follow_up_at = ? where window_id = ?"
        self._run(query, [result, at, window])

    def change_result(self, reminder: int, old: Result, new: Result) -> None:
        column = "follow_up_result" if is_follow_up(reminder) else "result"
        query = f"update results set {column} = ? where window_id = ? and {column} = ?"
        self._run(query, [new, window_of(reminder), old])

    def was_reminded(self, span: tuple[float, float]) -> bool:
        """Whether a reminder went out during a window's span, under whatever name."""
        return self._value(
            """select exists (select 1 from results where at >= ?1 and at < ?2 and result = ?3)
            or exists (select 1 from set_aside where sent_at >= ?1 and sent_at < ?2)""",
            [*span, Result.SENT],
        )

    def assume_reminded(self, at: float) -> None:
        self._run("insert into set_aside values (?, null)", [at])

    def result_at(self, window: int) -> float | None:
        return self._value("select max(at) from results where window_id = ?", [window])

    def last_sent_at(self, until: float) -> float | None:
        query = "select max(at) from results where at <= ? and result = ?"
        return self._value(query, [until, Result.SENT])

    def latest_time(self) -> float:
        decided = self._value("select max(decided_at) from decisions")
        return max(decided or 0, self._value("select max(at) from results") or 0)

    def shift(self, since: float, by_s: float) -> None:
        """Correct when they were made and sent. Each keeps the window that it was meant for."""
        for statement in (
            "update decisions set decided_at = decided_at + ?2 where decided_at >= ?1",
            "update results set at = at + ?2, hour = hour + ?2 / 3600.0 where at >= ?1",
            "update results set follow_up_at = follow_up_at + ?2 where follow_up_at >= ?1",
            "update deliveries set at = at + ?2 where at >= ?1",
            "update set_aside set sent_at = sent_at + ?2 where sent_at >= ?1",
        ):
            self._run(statement, [since, by_s])

    def set_aside_after(self, current: int, now: float) -> None:
        early = self._run(
            f"""select {_WITH_RESULTS}, case result when ? then min(at, ?) end
            from decisions left join results using (window_id) where window_id > ?""",
            [Result.SENT, now, current],
        ).fetchall()
        for *row, sent_at in early:
            self._run("insert into set_aside values (?, ?)", [sent_at, json.dumps(row)])
            for table in ("deliveries", "results", "decisions"):
                self._run(f"delete from {table} where window_id = ?", row[:1])


def decision_row(decision: Decision) -> list[Any]:
    return [
        decision.window,
        decision.decided_at.timestamp(),
        decision.hour,
        decision.probability,
        decision.draw,
        decision.reason,
        decision.model_version,
        json.dumps(decision.inputs.to_json(), separators=(",", ":")),
        decision.follow_up_hour,
    ]


@lru_cache(4)  # each tick reads the same one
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
        _inputs_from(inputs, weighing),
        result,
        follow_up_hour,
        follow_up_result,
    )


@lru_cache(4)  # they stay the same as a decision's results come in
def _inputs_from(inputs: str, weighing: str | None) -> DecisionInputs:
    final = {"weighing": json.loads(weighing)} if weighing else {}
    return DecisionInputs.from_json(json.loads(inputs) | final)
