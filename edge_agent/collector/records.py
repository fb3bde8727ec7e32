"""Reads and adds accounts, and keeps what is derived from them up to date.

Each call takes many participants, as a statement costs far more than a row.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache
from typing import Any, TypeVar

import sqlalchemy as sql
from pydantic_core import from_json, to_json

from edge_agent.agent.summary import Summary
from edge_agent.collector.accounts import Account
from edge_agent.collector.actions import enrolments
from edge_agent.collector.derive import derive
from edge_agent.collector.schema import accounts, participants, windows
from edge_agent.collector.standing import Standing, marks_of
from edge_agent.report.trial_table import events_text, facts_of, trial_row, trial_text
from edge_agent.routine.windows import locate

T = TypeVar("T")
_AT_ONCE = 100
_FURTHEST_ZONE = timedelta(hours=14)
_NAMES: Any = sql.bindparam("names", expanding=True)
_STANDINGS = participants.select().where(participants.c.participant.in_(_NAMES))
_LOCKED = _STANDINGS.order_by(participants.c.participant).with_for_update()
_ACCOUNTS = accounts.select().where(
    accounts.c.participant.in_(_NAMES), accounts.c.window_id >= sql.bindparam("first")
)


class Changes:
    """Derived rows that wait to be written together."""

    def __init__(self) -> None:
        self._standings: list[Standing] = []
        self._windows: list[Sequence[object]] = []
        self._afresh: list[str] = []

    def add(self, standing: Standing, derived: Iterable[Summary], *, afresh: bool) -> None:
        """`afresh`, those are all the participant's windows, and not only the changed ones."""
        name, marks = standing.participant, {}
        if afresh:
            self._afresh.append(name)
            standing = standing.unmarked()
        for it in derived:
            row, window = trial_row(it), it["window"]
            marks[window] = marks_of(row, it.get("decision", {}).get("result"))
            self._windows.append((name, window, facts_of(it), trial_text(row), events_text(it)))
        self._standings.append(standing.marked(marks))

    def write(self, db: sql.Connection) -> None:
        if self._afresh:
            db.execute(windows.delete().where(windows.c.participant.in_(self._afresh)))
        put(db, windows, self._windows, replacing=True)
        put(db, participants, self._standings, replacing=True)


def refresh(db: sql.Connection, names: Iterable[str]) -> None:
    """Work out all of theirs again. It adds anyone who is new."""
    for some in batches(sorted(set(names))):
        known, own, changes = standings_of(db, some), accounts_of(db, some), Changes()
        for name, enrolment in enrolments(db, some).items():
            standing = known.get(name, Standing(name)).enrolled(enrolment)
            standing = standing._replace(kits=" ".join(sorted({it.kit for it in own[name]})))
            changes.add(standing, derive(own[name], enrolment), afresh=True)
        changes.write(db)


def standings_of(
    db: sql.Connection, names: Collection[str], *, lock: bool = False
) -> dict[str, Standing]:
    rows = db.execute(_LOCKED if lock else _STANDINGS, {"names": list(names)})
    return {row[0]: Standing._make(row) for row in rows}


def accounts_of(
    db: sql.Connection, names: Collection[str], first: int = 0
) -> Mapping[str, list[Account]]:
    """From the window `first`. A released receiver took in windows of the future: not those."""
    own = defaultdict(list)
    for row in db.execute(_ACCOUNTS, {"names": list(names), "first": first}) if names else ():
        name, window, *rest, received_at, summary = row
        if window <= latest_window(received_at):
            own[name].append(Account._make([window, *rest, from_json(summary)]))
    return own


@lru_cache(4096)
def latest_window(at: int) -> int:
    """The latest that had begun anywhere by then."""
    return locate(datetime.fromtimestamp(at, UTC) + _FURTHEST_ZONE)[0]


def put(
    db: sql.Connection, table: sql.Table, rows: Sequence[Sequence[object]], *, replacing: bool
) -> None:
    """A row whose key is there already replaces that one, or else is left out."""
    if rows and db.dialect.name == "sqlite":
        db.exec_driver_sql(_upsert(table, "sqlite", replacing), list(map(tuple, rows)))
    elif rows:  # as one value, since psycopg takes far longer over many
        db.exec_driver_sql(_upsert(table, "postgresql", replacing), (to_json(rows).decode(),))


def batches(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[first : first + _AT_ONCE] for first in range(0, len(items), _AT_ONCE))


@cache
def _upsert(table: sql.Table, dialect: str, replacing: bool) -> str:
    """Plain SQL: SQLAlchemy's work on each row would double the cost of a kit's backlog."""
    names = [f'"{it.name}"' for it in table.columns]
    if dialect == "sqlite":
        rows = f"values ({', '.join('?' * len(names))})"
    else:
        cells = (f"(it ->> {place})::{it.type}" for place, it in enumerate(table.columns))
        rows = f"select {', '.join(cells)} from jsonb_array_elements(%s::jsonb) as it"
    key = len(table.primary_key)  # its columns come first
    changes = ", ".join(f"{name} = excluded.{name}" for name in names[key:])
    conflict = f"({', '.join(names[:key])}) do update set {changes}" if replacing else "do nothing"
    return f"insert into {table.name} ({', '.join(names)}) {rows} on conflict {conflict}"
