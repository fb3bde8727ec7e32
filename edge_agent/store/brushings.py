"""`reports` as they came, and the `brushings` that are derived from them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo
from functools import cache
from typing import Any

from sqlite_utils import Database

from edge_agent.routine.brushing import Brushing
from edge_agent.routine.merge import (
    NEAR_S,
    REACH_S,
    Edit,
    Group,
    Observation,
    edit_of,
    edited,
    group_at,
    group_by_brushing,
    is_deleted,
    merged,
)
from edge_agent.routine.windows import locate, span_of
from edge_agent.store.rows import (
    BRUSHING,
    BRUSHING_MARKS,
    OBSERVATION,
    brushing_from,
    brushing_row,
    edit_text,
    observation_from,
)
from edge_agent.store.tables import Tables
from edge_agent.store.windows import Windows

_ADRIFT_S = 30 * 86400  # the clocks that date its record may be out as well
_DERIVED = f"found_at, window_id, hour, {BRUSHING}"
_FIGURES = """rank, duration_s, mode, raw_mode, high_pressure_s, observed_s, end_seen, last_heard,
    score, fingerprint"""
_DATING = "start, earliest, latest, time_uncertain, clock"


class Brushings(Tables):
    def __init__(self, db: Database, windows: Windows) -> None:
        super().__init__(db)
        self._windows = windows

    def save(
        self,
        observations: Iterable[Observation],
        zone: tzinfo,
        *,
        read_at: float | None = None,
        unconfirmed: bool = False,
    ) -> int:
        """Returns how many brushings are new. `provisional` ones are re-dated by `shift`.

        Of two versions of a report the longer is kept, or the one with the earlier `read_at`.
        """
        changed = []
        for observation in observations:
            rank = (
                -read_at
                if read_at
                else observation.duration_s + bool(observation.brushing.end_seen) / 2
            )
            changed += self._upsert(observation, rank, "open" if unconfirmed else None, zone)
        return self._derive(changed, zone)

    def all(self, last: int = -1) -> list[Brushing]:
        """Oldest first."""
        query = f"select {BRUSHING} from brushings order by start desc, brush, fingerprint limit ?"
        return [brushing_from(*row) for row in self._run(query, [last])][::-1]

    def in_window(self, window: int) -> list[Brushing]:
        query = f"select {BRUSHING} from brushings where window_id = ? order by start"
        return [brushing_from(*row) for row in self._run(query, [window])]

    def last_heard(self, brush: str) -> Brushing | None:
        """By arrival, since a wrong clock may have dated it anywhere."""
        query = f"select {BRUSHING} from reports where brush = ? and not stored order by rowid desc"
        row = self._run(f"{query} limit 1", [brush]).fetchone()
        return brushing_from(*row) if row else None

    def holds(self, observation: Observation) -> bool:
        query = "select exists (select 1 from reports where brush = ? and key = ?)"
        return self._value(query, observation.key)

    def any_in(self, window: int, zone: tzinfo) -> bool:
        """By the window's name or by its span: the two differ after a change of zone."""
        return self._value(
            """select exists (select 1 from brushings where window_id = ?)
            or exists (select 1 from brushings where start >= ? and start < ?)""",
            [window, *span_of(window, zone)],
        )

    def edit(self, at: float, edit: Edit | None, zone: tzinfo) -> None:
        """Of the brushing that is shown at that time. None undoes what was done to it."""
        # One that was moved and then deleted is left only in its reports.
        query = """select found_at from brushings where start between ?1 and ?2
            union select start from reports
            where edit is not null
            and 0 + strftime('%s', json_extract(edit, '$[1]')) between ?1 and ?2"""
        times = [at, *(time for (time,) in self._run(query, [at - NEAR_S, at + NEAR_S]))]
        groups = self._groups(*self._region(min(times), max(times)))
        observations = group_at(groups, datetime.fromtimestamp(at, zone), undoing=edit is None)
        if edit and (earlier := edit_of(observations)):
            duration_s = earlier.duration_s if edit.duration_s is None else edit.duration_s
            edit = Edit(edit.deleted, edit.start or earlier.start, duration_s)
        for observation in observations:
            statement = "update reports set edit = ? where brush = ? and key = ?"
            self._run(statement, [edit_text(edit), *observation.key])
        self._derive(
            [(observation.earliest, observation.latest) for observation in observations], zone
        )

    def shift(self, by_s: float, zone: tzinfo, *, still_wrong: bool) -> None:
        """Re-date the provisional reports."""
        query = f"select rank, {OBSERVATION} from reports where clock = 'open' order by rowid"
        rows, by = self._run(query).fetchall(), timedelta(seconds=round(by_s))
        self._run("delete from reports where clock = 'open'")
        changed = []
        for rank, *row in rows:
            old, earliest, latest, edit = observation_from(*row)
            new = replace(
                old,
                start=old.start + by,
                last_heard=old.last_heard and old.last_heard + by,
                time_uncertain=old.time_uncertain if old.stored else still_wrong,
            )
            moved = Observation(new, earliest + round(by_s), latest + round(by_s), edit)
            if old.stored and latest - earliest > REACH_S:  # an earlier clock may have dated it
                moved = moved.spanning(earliest, latest)
            rank -= by_s * old.stored
            changed += [(earliest, latest), *self._upsert(moved, rank, "open", zone)]
        self._derive(changed, zone)

    def orphan(self, floor: float, zone: tzinfo) -> None:
        """The provisional reports can no longer be re-dated. `floor` is the last sound time."""
        self._change(
            f"earliest = min(earliest, :value - {_ADRIFT_S}), "
            f"latest = max(latest, :value + {_ADRIFT_S})",
            "clock = 'open' and time_uncertain and not stored",
            floor,
            zone,
        )
        self._run("update reports set clock = 'orphan' where clock = 'open'")

    def widen_orphans(self, unaccounted_s: float, zone: tzinfo) -> None:
        """They may be behind by this much more, so that their other reports can still find them."""
        if unaccounted_s > 0:
            self._change("latest = latest + :value", "clock = 'orphan'", unaccounted_s, zone)

    def doubt_future(self, now: float, zone: tzinfo) -> None:
        """A clock that ran ahead dated these, and was never put right."""
        change = f"earliest = min(earliest, :value - {_ADRIFT_S}), time_uncertain = 1"
        self._change(change, f"brush != '' and start > :value + {REACH_S}", now, zone)

    def confirm(self) -> None:
        self._run("update reports set clock = null where clock is not null")

    def _change(self, change: str, which: str, value: float, zone: tzinfo) -> None:
        self._run(f"update reports set {change} where {which}", {"value": value})
        changed = self._run(f"select earliest, latest from reports where {which}", {"value": value})
        self._derive(changed.fetchall(), zone)

    def _upsert(
        self, observation: Observation, rank: float, clock: str | None, zone: tzinfo
    ) -> list[tuple[float, float]]:
        """Returns the ranges of time that it changed."""
        (brush, key), span = observation.key, (observation.earliest, observation.latest)
        old = self._run(
            "select earliest, latest from reports where brush = ? and key = ?", [brush, key]
        ).fetchall()
        local = replace(observation.brushing, start=observation.brushing.start.astimezone(zone))
        # Only a record is dated anew. A live start stays with the clock that gave it.
        replaced = f"{_FIGURES}, {_DATING}" if local.stored else _FIGURES
        written = self._run(
            f"""insert into reports (key, rank, clock, {OBSERVATION})
            values (?, ?, ?, ?, ?, ?, {BRUSHING_MARKS})
            on conflict (brush, key) do update set ({replaced}) = ({_excluded(replaced)})
            where excluded.rank >= rank""",
            [key, rank, clock, *span, edit_text(observation.edit), *brushing_row(local)],
        ).rowcount
        return [span, *old] if written else []

    def _derive(self, changed: Sequence[tuple[float, float]], zone: tzinfo) -> int:
        """Write only what differs. Returns by how many the brushings grew."""
        if not changed:
            return 0
        region = self._region(min(span[0] for span in changed), max(span[1] for span in changed))
        wanted: Counter[tuple[Any, ...]] = Counter()
        for observations in self._groups(*region):
            brushing, edit = merged(observations), edit_of(observations)
            if not is_deleted(observations):
                shown = edited(brushing, edit)
                wanted[
                    int(brushing.start.timestamp()), *locate(shown.start), *brushing_row(shown)
                ] += 1
        query = f"select rowid, {_DERIVED} from brushings where found_at between ? and ?"
        gone = []
        for row in self._run(query, region).fetchall():
            if wanted[row[1:]]:
                wanted[row[1:]] -= 1
            else:
                self._run("delete from brushings where rowid = ?", row[:1])
                gone.append(row[1:])
        new = list(wanted.elements())
        for row in new:
            self._run(f"insert into brushings ({_DERIVED}) values (?, ?, ?, {BRUSHING_MARKS})", row)
        self._windows.settle({row[1] for row in (*gone, *new)}, zone)
        return len(new) - len(gone)

    def _region(self, first: float, last: float) -> tuple[float, float]:
        """Widened until no report inside it can affect one outside."""
        while True:
            earliest, latest = self._run(
                """select coalesce(min(earliest), ?1), coalesce(max(latest), ?2) from reports
                where brush != '' and latest >= ?1 - ?3 and earliest <= ?2 + ?3""",
                [first, last, REACH_S],
            ).fetchone()
            if first <= earliest and latest <= last:
                return first - REACH_S / 2, last + REACH_S / 2
            first, last = min(first, earliest), max(last, latest)

    def _groups(self, first: float, last: float) -> list[Group]:
        query = f"select {OBSERVATION} from reports where latest between ? and ?"
        return group_by_brushing(observation_from(*row) for row in self._run(query, [first, last]))


@cache
def _excluded(columns: str) -> str:
    return ", ".join(f"excluded.{name.strip()}" for name in columns.split(","))
