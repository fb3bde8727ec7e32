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
    """One is standing, closed because its time has passed, or withdrawn."""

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

    def replace_standing(self, alarms: list[Alarm], forget_before: int) -> None:
        self._run("update offers set state = 'withdrawn' where state = 'standing'")
        self._run("delete from offers where id / 2 < ?", [forget_before])
        for id, at, result, decision in alarms:
            text = json.dumps([*decision_row(decision), decision.result, None, None, None])
            self._run(
                """insert into offers values (?1, 'standing', ?2, ?3, ?4, ?5)
                on conflict (id) do update set (state, at, result, decision, was_alarm)
                = ('standing', ?2, ?3, ?4, was_alarm or ?5)""",
                [id, at.timestamp(), result, text, result is Result.SENT],
            )

    def standing_at(self, id: int) -> datetime | None:
        query = "select max(at) from offers where id = ? and state = 'standing'"
        return moment(self._value(query, [id]))

    def close(self, id: int) -> None:
        self._run("update offers set state = 'closed' where id = ?", [id])

    def knows(self, id: int) -> bool:
        return self._value("select exists (select 1 from offers where id = ?)", [id])

    def rung(self) -> list[int]:
        return self._ids("state = 'closed' and result = ?")

    def withdrawn(self) -> list[int]:
        """They stay listed for a week, in case the host was killed before it acted."""
        return self._ids("was_alarm and (state = 'withdrawn' or result != ?)")

    def _ids(self, condition: str) -> list[int]:
        return self._column(f"select id from offers where {condition}", [Result.SENT])
