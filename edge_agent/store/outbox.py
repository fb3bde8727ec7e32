"""Each window's latest summary, and whether the upstream has it. It is never emptied."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from edge_agent.store.tables import Tables


class SyncStatus(NamedTuple):
    waiting: int
    refused: int
    reached_at: float | None
    problem: str | None


class Outbox(Tables):
    def unsummarised(self, before: int, most: int) -> list[int]:
        query = "select window_id from unsummarised where window_id < ? limit ?"
        return self._column(query, [before, most])

    def put(self, window: int, summary: Mapping[str, Any], now: float) -> None:
        """A revision is the time if it can be, so that it still rises after a restore."""
        self._run("delete from unsummarised where window_id = ?", [window])
        self._run(
            """insert into outbox (window_id, revision, summary) values (?1, ?2, ?3)
            on conflict (window_id) do update set (revision, summary, sent_to, refusal)
            = (max(revision + 1, ?2), ?3, null, null) where summary != ?3""",
            [window, int(now), json.dumps(summary, separators=(",", ":"))],
        )

    def waiting(
        self, upstream: str, after: int, most: int, *, refused: bool
    ) -> list[dict[str, Any]]:
        rows = self._run(
            """select revision, summary from outbox where window_id > ?
            and (sent_to is not ? or (? and refusal is not null)) order by window_id limit ?""",
            [after, upstream, refused, most],
        )
        return [{"revision": revision, **json.loads(summary)} for revision, summary in rows]

    def answered(self, window: int, revision: int, upstream: str, refusal: str | None) -> None:
        query = "update outbox set sent_to = ?, refusal = ? where window_id = ? and revision = ?"
        self._run(query, [upstream, refusal, window, revision])

    def outrank(self, window: int, theirs: int) -> None:
        """The upstream holds a revision that we have forgotten making."""
        query = "update outbox set revision = ?1 + 1 where window_id = ?2 and revision < ?1"
        self._run(query, [theirs, window])

    def resend(self, *, everything: bool) -> None:
        query = "update outbox set sent_to = null, refusal = null where ? or refusal is not null"
        self._run(query, [everything])

    def reached(self, at: float) -> None:
        self._run("update upstream set reached_at = ?, problem = null", [at])

    def failed(self, problem: str) -> None:
        self._run("update upstream set problem = ?1 where problem is not ?1", [problem])

    def sync_status(self, upstream: str) -> SyncStatus:
        counts = "select count(*) filter (where sent_to is not ?), count(refusal) from outbox"
        state = self._run("select reached_at, problem from upstream").fetchone()
        return SyncStatus(*self._run(counts, [upstream]).fetchone(), *state)
