"""`windows` is derived from the other tables, and holds all that the learner reads.

Each change to it takes a new revision, which tells a cached learner that its past was rewritten.
"""

from typing import Any, NamedTuple

from sqlite_utils import Database

from edge_agent.routine.windows import Absence, Outcome
from edge_agent.store.brushings import LONG_ENOUGH
from edge_agent.store.spans import Spans
from edge_agent.store.tables import FAR_FUTURE, Tables

_SOURCES = ("brushings", "results", "deliveries", "app_opens", "absences")
_OWN = f"from brushings where window_id = ?1 and {LONG_ENOUGH}"
_DATED = "(clock_unchecked or not time_uncertain)"
_SOURCE = f"""select
    (select min(hour) {_OWN} and {_DATED}),
    (select max(hour) {_OWN} and {_DATED}),
    exists (select 1 {_OWN}),
    exists (select 1 from app_opens where window_id = ?1),
    (select absence from absences where window_id = ?1),
    result, follow_up_result, hour, follow_up_at - results.at,
    min(deliveries.at) - results.at, channel
    from results left join deliveries
    on deliveries.window_id = ?1 and status = 'delivered' and not follow_up
    where results.window_id = ?1"""
_FIGURES = """outcome, first_hour, reminder_hour, withheld, app_opened, reminders, treated,
    last_hour, follow_up_hour, absence"""
_NEW = ", ".join(f"?{number}" for number in range(2, 13))
# No empty row is made, but one that is emptied stays, for its revision.
_UPSERT = f"""insert into windows (window_id, {_FIGURES}, empty, revision)
    select ?1, {_NEW}, (select coalesce(max(revision), 0) + 1 from windows)
    where not ?12 or exists (select 1 from windows where window_id = ?1)
    on conflict (window_id) do update
    set ({_FIGURES}, empty) = ({_NEW}), revision = excluded.revision
    where ({_FIGURES}, empty) is not ({_NEW}) or revision = 0"""


class Source(NamedTuple):
    """What the other tables hold of one window."""

    first_hour: float | None
    last_hour: float | None
    has_brushing: bool  # even one whose time is uncertain
    app_opened: bool
    absence: str | None
    result: str | None
    follow_up_result: str | None
    result_hour: float | None
    followed_after_s: float | None
    delivered_after_s: float | None  # from the result to the first reminder's first delivery
    delivered_by: str | None


class WindowRow(NamedTuple):
    window: int
    outcome: Outcome
    first_hour: float | None = None
    reminder_hour: float | None = None
    withheld: bool = False
    app_opened: bool = False
    reminders: int | None = None  # against the budget; only a brushing makes the first one free
    treated: bool | None = None  # None unless a reminder could have gone, and all of it was watched
    last_hour: float | None = None
    follow_up_hour: float | None = None
    absence: Absence | None = None

    @property
    def sent(self) -> int:
        return (self.reminder_hour is not None and not self.withheld) + (self.reminders == 2)


class Checkpoint(NamedTuple):
    settings: str
    revision: int
    next_window: int
    state: Any


class Windows(Tables):
    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self.changed: set[int] = set()  # the windows, and the spans of time, that need a refresh
        self.changed_spans: list[tuple[float, float]] = []
        spans = self.changed_spans
        self.listening = Spans(db, "listening", spans)  # the radio worked
        self.downloaded = Spans(db, "recalled", spans)  # every brush's history is in the log
        self.doubtful = Spans(db, "lost", spans)  # a brushing may be overwritten, or misdated
        self.unchecked = Spans(db, "unchecked")  # nothing vouched for the clock
        db.conn.create_function("changed", 1, self.changed.add)
        for table in _SOURCES:
            for event, row in (("insert", "new"), ("update", "new"), ("delete", "old")):
                self._run(
                    f"""create temp trigger {table}_{event} after {event} on {table}
                    begin select changed({row}.window_id); end"""
                )

    def rows(self, first: int = 0, stop: int = FAR_FUTURE) -> list[WindowRow]:
        """A window with no row is unobserved."""
        rows = self._run(
            f"""select window_id, {_FIGURES}
            from windows where window_id >= ? and window_id < ? and not empty order by window_id""",
            [first, stop],
        )
        windows = []
        for window, outcome, hour, reminded_at, withheld, opened, reminders, *rest in rows:
            treated, *later_hours, absence = rest
            treated = None if treated is None else bool(treated)
            figures = hour, reminded_at, bool(withheld), bool(opened), reminders, treated
            windows.append(
                WindowRow._make(
                    [window, Outcome(outcome), *figures, *later_hours, absence and Absence(absence)]
                )
            )
        return windows

    def first(self) -> int:
        return self._value("select min(window_id) from windows where not empty") or FAR_FUTURE

    def revision(self) -> int:
        return self._value("select max(revision) from windows") or 0

    def is_current(self, checkpoint: Checkpoint) -> bool:
        # The unary plus keeps SQLite on the revision index, not on years of windows.
        return not self._value(
            "select exists (select 1 from windows where revision > ? and +window_id < ?)",
            [checkpoint.revision, checkpoint.next_window],
        )

    def checkpoint(self) -> Checkpoint | None:
        row = self._run("select settings, revision, next_window, memory from checkpoint").fetchone()
        return Checkpoint(*row) if row else None

    def save_checkpoint(self, checkpoint: Checkpoint) -> None:
        self._run("insert or replace into checkpoint values (1, ?, ?, ?, ?)", checkpoint)

    def source(self, window: int, shortest_s: float) -> Source:
        return Source(*self._run(_SOURCE, [window, shortest_s]).fetchone())

    def put(self, row: WindowRow, *, empty: bool) -> None:
        self._run(_UPSERT, [*row, empty])
        query = "insert or ignore into unsummarised select window_id from windows"
        self._run(f"{query} where window_id = ?", [row.window])

    def summarise_again(self, first: int) -> None:
        query = "insert or ignore into unsummarised select window_id from windows"
        self._run(f"{query} where window_id >= ?", [first])

    def migrated(self) -> list[int]:
        """Those that a migration has left to be refreshed."""
        return self._column("select window_id from windows where revision = 0")

    def add_absences(self, windows: range, absence: Absence) -> None:
        for window in windows:
            self._run("insert or ignore into absences values (?, ?)", [window, absence])

    def absence(self, window: int) -> str | None:
        return self._value("select max(absence) from absences where window_id = ?", [window])

    def last_paused(self) -> int:
        return self._value("select max(window_id) from absences where absence = 'paused'") or 0

    def add_app_open(self, window: int, at: float) -> None:
        self._run("insert or ignore into app_opens values (?, ?)", [window, at])

    def take_app_opens(self, since: float) -> list[float]:
        opens = self._column("select at from app_opens where at >= ?", [since])
        self._run("delete from app_opens where at >= ?", [since])
        return opens
