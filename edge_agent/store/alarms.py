"""The reminders that a host app has been given to ring, and those that chance held back."""

import json
from datetime import UTC, datetime
from typing import NamedTuple

from edge_agent.decide.decision import Decision, Result
from edge_agent.store.decisions import decision_from, decision_row
from edge_agent.store.tables import Tables, moment


class Alarm(NamedTuple):
    id: int
    at: datetime
    result: Result  # what to log when its time has passed
    decision: Decision


class Alarms(Tables):
    """One is standing, closed because its time has passed, or withdrawn.

    A `retry` is closed but offered again. An `unlogged` one was given while the date was in doubt.
    """

    def standing(self, until: int) -> list[Alarm]:
        """In order, up to and including the window `until`."""
        rows = self._run(
            """select id, at, result, decision from offers
            where state = 'standing' and id / 2 <= ? order by id""",
            [until],
        )
        alarms = []
        for id, at, result, text in rows:
            decision = decision_from(*json.loads(text))
            alarms.append(Alarm(id, datetime.fromtimestamp(at, UTC), Result(result), decision))
        return alarms

    def replace_standing(self, alarms: list[Alarm], forget_before: int, logged_from: int) -> None:
        self._run("delete from offers where id / 2 < ? and state != 'unlogged'", [forget_before])
        self._run("update offers set state = 'withdrawn' where state in ('standing', 'unlogged')")
        for id, at, result, decision in alarms:
            state = "standing" if decision.window >= logged_from else "unlogged"
            text = json.dumps([*decision_row(decision), decision.result, None, None, None])
            self._run(
                """insert into offers values (?1, ?6, ?2, ?3, ?4, ?5)
                on conflict (id) do update set (state, at, result, decision, was_alarm)
                = (?6, ?2, ?3, ?4, was_alarm or ?5)""",
                [id, at.timestamp(), result, text, result is Result.SENT, state],
            )

    def standing_at(self, id: int) -> datetime | None:
        query = "select max(at) from offers where id = ? and state = 'standing'"
        return moment(self._value(query, [id]))

    def close(self, id: int) -> None:
        self._run("update offers set state = 'closed' where id = ?", [id])

    def withdraw(self, id: int) -> None:
        self._run("update offers set state = 'withdrawn' where id = ?", [id])

    def retry(self, id: int, at: datetime) -> None:
        self._run("update offers set state = 'retry', at = ? where id = ?", [at.timestamp(), id])

    def retries(self) -> dict[int, datetime]:
        rows = self._run("select id, at from offers where state = 'retry' order by id")
        return {id: datetime.fromtimestamp(at, UTC) for id, at in rows}

    def is_unlogged(self, id: int) -> bool:
        return self._value("select max(state) from offers where id = ?", [id]) == "unlogged"

    def knows(self, id: int) -> bool:
        return self._value("select exists (select 1 from offers where id = ?)", [id])

    def passed(self) -> list[int]:
        """Those that were to ring, and whose time has passed."""
        return self._ids("state in ('closed', 'retry') and result = ?")

    def withdrawn(self) -> list[int]:
        """They stay listed for a week, in case the host was killed before it acted."""
        return self._ids("was_alarm and (state = 'withdrawn' or result != ?)")

    def _ids(self, condition: str) -> list[int]:
        return self._column(f"select id from offers where {condition}", [Result.SENT])
