"""For whom this log was kept, from window to window, and what the study's receiver last said."""

import json
from typing import Any, NamedTuple

from edge_agent.store.tables import Tables


class Membership(NamedTuple):
    """The study settings under which the windows were lived, from `first` until the next one."""

    first: int
    in_trial: bool
    participant: str | None
    token: str | None  # its tag
    inferred: bool = False  # from a log that kept no memberships
    synced_in: int | None = None  # the window of its first sync

    @property
    def is_named(self) -> bool:
        return bool(self.participant or self.token)


class Memberships(Tables):
    def all(self) -> list[Membership]:
        """Oldest first."""
        return list(map(Membership._make, self._run("select * from memberships order by first")))

    def put(self, membership: Membership) -> None:
        """It ends any that began later, which only a clock that ran ahead can have made."""
        self._run("delete from memberships where first >= ?", [membership.first])
        self._run("insert into memberships values (?, ?, ?, ?, ?, ?)", membership)

    def first_decided(self, since: int) -> int | None:
        return self._value("select min(window_id) from decisions where window_id >= ?", [since])

    def first_unused(self) -> int:
        """The window after the last that was decided, or that left the device."""
        return self._value(
            """select coalesce(max(window_id) + 1, 0) from (
            select max(window_id) as window_id from decisions union all
            select max(window_id) from outbox where sent_to is not null or filed)"""
        )

    def has_alarms(self) -> bool:
        return self._value("select exists (select 1 from offers)")

    def terms(self) -> dict[str, Any]:
        return json.loads(self._value("select terms from upstream"))

    def save_terms(self, terms: dict[str, Any]) -> None:
        self._run("update upstream set terms = ?1 where terms != ?1", [json.dumps(terms)])
