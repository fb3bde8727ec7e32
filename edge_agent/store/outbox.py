"""Each window's latest summary, and whether the upstream has it. It is never emptied."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from edge_agent.store.tables import Tables

_AMONG = """exists (select 1 from json_each(?1)
    where window_id >= json_extract(value, '$[0]') and window_id < json_extract(value, '$[1]'))"""


class SyncStatus(NamedTuple):
    waiting: int
    refused: int
    reached_at: float | None
    problem: str | None


class Outbox(Tables):
    """`among` are the windows that may leave the device."""

    def unsummarised(self, before: int, most: int) -> list[int]:
        query = "select window_id from unsummarised where window_id < ? limit ?"
        return self._column(query, [before, most])

    def summary(self, window: int) -> dict[str, Any] | None:
        text = self._value("select max(summary) from outbox where window_id = ?", [window])
        return text and json.loads(text)

    def put(self, window: int, summary: Mapping[str, Any], now: float) -> None:
        """A revision is the time if it can be, so that it still rises after a restore."""
        self._run("delete from unsummarised where window_id = ?", [window])
        self._run(
            """insert into outbox (window_id, revision, summary) values (?1, ?2, ?3)
            on conflict (window_id) do update set (revision, summary, sent_to, refusal, filed)
            = (max(revision + 1, ?2), ?3, null, null, 0) where summary != ?3""",
            [window, int(now), json.dumps(summary, separators=(",", ":"))],
        )

    def waiting(
        self, among: Sequence[range], upstream: str, after: int, most: int, *, refused: bool
    ) -> list[dict[str, Any]]:
        rows = self._run(
            f"""select revision, summary from outbox where {_AMONG} and window_id > ?2
            and (sent_to is not ?3 or (?4 and refusal is not null)) order by window_id limit ?5""",
            [_as_json(among), after, upstream, refused, most],
        )
        return [{"revision": revision, **json.loads(summary)} for revision, summary in rows]

    def only_here(self, among: Sequence[range]) -> list[dict[str, Any]]:
        """The summaries that no receiver has stored, and that no file holds."""
        query = f"""select summary from outbox where {_AMONG} and not filed
            and (sent_to is null or refusal is not null) order by window_id"""
        return list(map(json.loads, self._column(query, [_as_json(among)])))

    def count(self, among: Sequence[range]) -> int:
        return self._value(f"select count(*) from outbox where {_AMONG}", [_as_json(among)])

    def answered(self, window: int, revision: int, upstream: str, refusal: str | None) -> None:
        query = "update outbox set sent_to = ?, refusal = ? where window_id = ? and revision = ?"
        self._run(query, [upstream, refusal, window, revision])

    def filed(self, summaries: Iterable[Mapping[str, Any]]) -> None:
        query = "update outbox set filed = 1 where window_id = ? and revision = ?"
        for summary in summaries:
            self._run(query, [summary["window"], summary["revision"]])

    def outrank(self, window: int, theirs: int) -> None:
        """The upstream holds a revision that we have forgotten making."""
        query = "update outbox set revision = ?1 + 1 where window_id = ?2 and revision < ?1"
        self._run(query, [theirs, window])

    def resend(self, *, everything: bool) -> None:
        query = "update outbox set sent_to = null, refusal = null where ? or refusal is not null"
        self._run(query, [everything])

    def reached(self, at: float) -> None:
        self._run("update upstream set reached_at = ?, problem = null", [at])

    def condition(self) -> str | None:
        """The kit's, as the upstream last heard it."""
        return self._value("select condition from upstream")

    def save_condition(self, condition: str) -> None:
        self._run("update upstream set condition = ?1 where condition is not ?1", [condition])

    def failed(self, problem: str) -> None:
        self._run("update upstream set problem = ?1 where problem is not ?1", [problem])

    def sync_status(self, among: Sequence[range], upstream: str) -> SyncStatus:
        counts = f"""select count(*) filter (where sent_to is not ?2), count(refusal)
            from outbox where {_AMONG}"""
        state = self._run("select reached_at, problem from upstream").fetchone()
        return SyncStatus(*self._run(counts, [_as_json(among), upstream]).fetchone(), *state)


def _as_json(spans: Sequence[range]) -> str:
    return json.dumps([[span.start, span.stop] for span in spans])
