"""Each account of a brushing, as it came. The table is `reports`.

Methods that change some return the ranges of time in which brushings must be derived again.
"""

import json
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from edge_agent.routine.brushing import Brushing
from edge_agent.routine.observation import Edit, Observation
from edge_agent.store.brushings import BRUSHING, BRUSHING_MARKS, brushing_from, brushing_row
from edge_agent.store.tables import Tables

Ranges: TypeAlias = list[tuple[float, float]]
_FIGURES = """rank, duration_s, mode, raw_mode, high_pressure_s, observed_s, end_seen, last_heard,
    score, fingerprint"""
_DATING = "start, earliest, latest, time_uncertain, clock_unchecked, clock"
_OBSERVATION = f"earliest, latest, edit, import_number, zone_assumed, {BRUSHING}"
_MOVED_TO = "0 + strftime('%s', json_extract(edit, '$[1]'))"
_EXTENT = f"""select min(first), max(last) from (
    select earliest as first, latest as last from reports
    where brush != '' and latest >= ?1 and earliest <= ?2
    union all select (select min(latest) from reports where latest between ?1 and ?2),
    (select max(latest) from reports where latest between ?1 and ?2)
    union all select min(earliest, {_MOVED_TO}) as first, max(latest, {_MOVED_TO}) as last
    from reports where edit is not null and last >= ?1 and first <= ?2)"""


class WallClock(NamedTuple):
    """A start as it was read off a clock: seconds since 1970 in its own time zone."""

    seconds: int
    zone_assumed: bool
    offset_s: int
    rowid: int


class Observations(Tables):
    def put(self, observation: Observation, rank: float, *, unconfirmed: bool) -> Ranges:
        """Of two versions of one, the higher `rank` is kept."""
        (brush, key), (brushing, *span, edit, number, assumed) = observation.key, observation
        query = "select earliest, latest from reports where brush = ? and key = ?"
        old = self._run(query, [brush, key]).fetchall() if brush else []  # a typed one never moves
        # Only a record is dated anew. A live start stays with the clock that gave it.
        replaced = f"{_FIGURES}, {_DATING}" if brushing.stored else _FIGURES
        clock = "open" if unconfirmed else None
        written = self._run(
            f"""insert into reports (key, rank, clock, {_OBSERVATION})
            values (?, ?, ?, ?, ?, ?, ?, ?, {BRUSHING_MARKS})
            on conflict (brush, key) do update set ({replaced}) = ({_excluded(replaced)})
            where excluded.rank >= rank""",
            [key, rank, clock, *span, _edit_text(edit), number, assumed, *brushing_row(brushing)],
        ).rowcount
        return [(observation.earliest, observation.latest), *old] if written else []

    def between(self, first: float, last: float) -> list[Observation]:
        query = f"select {_OBSERVATION} from reports where latest between ? and ?"
        return [_observation_from(*row) for row in self._run(query, [first, last])]

    def extent(self, first: float, last: float) -> tuple[float | None, float | None]:
        """Of those that overlap the range, from where each was to where an edit has moved it."""
        return self._run(_EXTENT, [first, last]).fetchone()

    def any_assumed(self, first: float, last: float) -> bool:
        query = "select 1 from reports where zone_assumed and latest between ? and ?"
        return self._value(f"select exists ({query})", [first, last])

    def wall_clocks(self, first: float, last: float) -> list[WallClock]:
        """In order. A corrected start is listed as well as the one that it replaced."""
        rows = self._run(
            """select start + utc_offset_s, zone_assumed, utc_offset_s, rowid
            from reports where latest between ?1 and ?2
            union all select start + utc_offset_s, 0, utc_offset_s, 0
            from brushings where corrected and start between ?1 and ?2 order by 1""",
            [first, last],
        )
        return list(map(WallClock._make, rows))

    def set_offset(self, clock: WallClock, offset_s: int) -> Ranges:
        """Its time on the wall clock stays."""
        statement = """update reports set (start, earliest, latest, utc_offset_s) = (?1, ?1, ?1, ?2)
            where rowid = ?3"""
        old, new = clock.seconds - clock.offset_s, clock.seconds - offset_s
        self._run(statement, [new, offset_s, clock.rowid])
        return [(old, old), (new, new)]

    def prompt_between(self, first: float, last: float, within_s: float) -> list[float]:
        """The times of those that we learned of as they happened, or within `within_s`."""
        query = """select latest from reports where latest between ? and ?
            and (not stored or -rank - latest < ?)"""
        return self._column(query, [first, last, within_s])

    def holds(self, observation: Observation) -> bool:
        query = "select exists (select 1 from reports where brush = ? and key = ?)"
        return self._value(query, observation.key)

    def last_heard(self, brush: str) -> Brushing | None:
        """By arrival, since a wrong clock may have dated it anywhere."""
        query = f"select {BRUSHING} from reports where brush = ? and not stored order by rowid desc"
        row = self._run(f"{query} limit 1", [brush]).fetchone()
        return brushing_from(*row) if row else None

    def set_edit(self, observation: Observation, edit: Edit | None) -> None:
        statement = "update reports set edit = ? where brush = ? and key = ?"
        self._run(statement, [_edit_text(edit), *observation.key])

    def take_unconfirmed(self) -> list[tuple[float, Observation]]:
        """Remove them, and return each with its rank."""
        query = f"select rank, {_OBSERVATION} from reports where clock = 'open' order by rowid"
        taken = [(rank, _observation_from(*row)) for rank, *row in self._run(query)]
        self._run("delete from reports where clock = 'open'")
        return taken

    def orphan(self, earliest: float, latest: float) -> Ranges:
        """The unconfirmed can no longer be re-dated. The live and uncertain now span this range."""
        change = "earliest = min(earliest, :earliest), latest = max(latest, :latest)"
        which = "clock = 'open' and time_uncertain and not stored"
        changed = self._change(change, which, earliest=earliest, latest=latest)
        self._run("update reports set clock = 'orphan' where clock = 'open'")
        return changed

    def widen_orphans(self, by_s: float) -> Ranges:
        return self._change("latest = latest + :by_s", "clock = 'orphan'", by_s=by_s)

    def doubt_after(self, start: float, earliest: float) -> Ranges:
        change = "earliest = min(earliest, :earliest), time_uncertain = 1"
        return self._change(change, "brush != '' and start > :at", at=start, earliest=earliest)

    def mark_unconfirmed(self, *, unchecked: bool) -> Ranges:
        return self._change("clock_unchecked = :unchecked", "clock = 'open'", unchecked=unchecked)

    def confirm(self) -> None:
        self._run("update reports set clock = null where clock is not null")

    def _change(self, change: str, which: str, **values: float) -> Ranges:
        self._run(f"update reports set {change} where {which}", values)
        return self._run(f"select earliest, latest from reports where {which}", values).fetchall()


@cache
def _excluded(columns: str) -> str:
    return ", ".join(f"excluded.{name.strip()}" for name in columns.split(","))


def _edit_text(edit: Edit | None) -> str | None:
    return edit and json.dumps(edit, default=datetime.isoformat)


def _observation_from(
    earliest: float, latest: float, text: str | None, number: int, assumed: int, *row: Any
) -> Observation:
    edit = None
    if text is not None:
        deleted, start, duration_s = json.loads(text)
        edit = Edit(deleted, start and datetime.fromisoformat(start), duration_s)
    return Observation(brushing_from(*row), earliest, latest, edit, number, bool(assumed))
