"""`windows` is derived from the other tables, and holds all that the learner reads.

Each change to it takes a new revision, which tells a cached learner that its past was rewritten.
"""

from collections.abc import Iterable
from datetime import datetime, tzinfo
from enum import StrEnum
from typing import Any, NamedTuple

from sqlite_utils import Database

from edge_agent.decide.decision import Result
from edge_agent.routine.windows import Outcome, locate, span_of
from edge_agent.store.spans import Spans
from edge_agent.store.tables import FAR_FUTURE, Tables

_UNHEARD_S = 60  # a shorter gap in listening cannot hide a whole brushing
_FACTS = """select
    (select min(hour) from brushings where window_id = ?1 and not time_uncertain),
    (select hour from results where window_id = ?1 and result in (?2, ?3)),
    exists (select 1 from results where window_id = ?1 and result = ?2),
    exists (select 1 from app_opens where window_id = ?1),
    (select (result != ?4) + (follow_up_result is ?3) from results where window_id = ?1),
    (select result = ?3 from results where window_id = ?1 and result in (?2, ?3, ?5))"""
# No empty row is made, but one that is emptied stays, for its revision.
_UPSERT = """insert into windows
    select ?1, ?2, ?3, ?4, ?5, ?6, (select coalesce(max(revision), 0) + 1 from windows), ?7, ?8, ?9
    where not ?7 or exists (select 1 from windows where window_id = ?1)
    on conflict (window_id) do update
    set (outcome, first_hour, reminder_hour, withheld, app_opened, empty, reminders, treated)
    = (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9), revision = excluded.revision
    where (outcome, first_hour, reminder_hour, withheld, app_opened, empty, reminders, treated)
    is not (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)"""
_SUMMARISE_AGAIN = (
    "insert or ignore into unsummarised select window_id from windows where window_id = ?"
)


class Watch(StrEnum):
    """How much of a window was covered, whether or not a brushing was found in it."""

    WHOLE = "whole"
    PART = "part"
    NONE = "none"
    LOST = "lost"


class WindowRow(NamedTuple):
    window: int
    outcome: Outcome
    first_hour: float | None = None
    reminder_hour: float | None = None
    withheld: bool = False
    app_opened: bool = False
    reminders: int | None = None  # against the budget; only a brushing makes the first one free
    treated: bool | None = None  # None unless a reminder could have gone, and all of it was watched

    @property
    def sent(self) -> int:
        return (self.reminder_hour is not None and not self.withheld) + (self.reminders == 2)


class Checkpoint(NamedTuple):
    settings: str
    revision: int
    next_window: int
    memory: Any


class Windows(Tables):
    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self.listening = Spans(db, "listening")  # the radio worked
        self.downloaded = Spans(db, "recalled")  # every brush's history is in the log
        self.doubtful = Spans(db, "lost")  # a brushing may have been overwritten, or misdated

    def rows(self, first: int = 0, stop: int = FAR_FUTURE) -> list[WindowRow]:
        """A window with no row is unobserved."""
        rows = self._run(
            """select window_id, outcome, first_hour, reminder_hour, withheld, app_opened,
            reminders, treated
            from windows where window_id >= ? and window_id < ? and not empty order by window_id""",
            [first, stop],
        )
        return [
            WindowRow(
                window,
                Outcome(outcome),
                hour,
                reminded_at,
                bool(withheld),
                bool(opened),
                reminders,
                None if treated is None else bool(treated),
            )
            for window, outcome, hour, reminded_at, withheld, opened, reminders, treated in rows
        ]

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

    def add_app_open(self, at: float, zone: tzinfo) -> None:
        window, _ = locate(datetime.fromtimestamp(at, zone))
        self._run("insert or ignore into app_opens values (?, ?)", [window, at])
        self.settle([window], zone)

    def add_span(self, spans: Spans, start: float, stop: float, zone: tzinfo) -> None:
        self._settle_span(*spans.add(start, stop), zone)

    def remove_span(
        self, spans: Spans, start: float, stop: float, zone: tzinfo
    ) -> list[tuple[float, float]]:
        removed = spans.remove(start, stop)
        for piece in removed:
            self._settle_span(*piece, zone)
        return removed

    def settle(self, windows: Iterable[int], zone: tzinfo) -> None:
        """Bring these windows' rows up to date with the other tables."""
        for window in windows:
            first_hour, *others, reminders, treated = self._run(
                _FACTS,
                [window, Result.WITHHELD, Result.SENT, Result.ALREADY_BRUSHED, Result.NOT_DRAWN],
            ).fetchone()
            outcome = self._if_unbrushed(window, zone) if first_hour is None else Outcome.BRUSHED
            empty = not (outcome or reminders is not None or any(others))
            outcome = outcome or Outcome.UNOBSERVED
            # To keep only the gaps that caught a brushing would hide what a reminder adds.
            if treated is not None and (
                outcome is Outcome.UNOBSERVED or self.watch(window, zone) is not Watch.WHOLE
            ):
                treated = None
            self._run(_UPSERT, [window, outcome, first_hour, *others, empty, reminders, treated])
            self._run(_SUMMARISE_AGAIN, [window])

    def watch(self, window: int, zone: tzinfo) -> Watch:
        start, stop = span_of(window, zone)
        watched = [spans.seconds_in(start, stop) for spans in (self.listening, self.downloaded)]
        if not (watched_s := [seconds for seconds in watched if seconds is not None]):
            return Watch.NONE
        if self.doubtful.seconds_in(start, stop):
            return Watch.LOST
        return Watch.WHOLE if max(watched_s) >= stop - start - _UNHEARD_S else Watch.PART

    def _settle_span(self, start: float, stop: float, zone: tzinfo) -> None:
        first, last = (locate(datetime.fromtimestamp(end, zone))[0] for end in (start, stop))
        self.settle(range(first, last + 1), zone)

    def _if_unbrushed(self, window: int, zone: tzinfo) -> Outcome | None:
        """None if nothing was watching any of it."""
        watch = self.watch(window, zone)
        if watch is Watch.NONE:
            return None
        undated = "select exists (select 1 from brushings where window_id = ?)"
        missed = watch is Watch.WHOLE and not self._value(undated, [window])
        return Outcome.MISSED if missed else Outcome.UNOBSERVED
