"""One small row for each participant, with all that the coordinator's page needs."""

import json
from datetime import date
from enum import StrEnum
from typing import Any, NamedTuple

from edge_agent.collector.accounts import Conflict
from edge_agent.collector.actions import Enrolment
from edge_agent.decide.decision import Result
from edge_agent.report.trial_table import Delivered, TrialRow
from edge_agent.routine.windows import Outcome

NOTHING = "."  # the mark of a window of which no serving kit has spoken


class Status(StrEnum):
    NOT_STARTED = "not_started"
    ACTIVE = "active"
    ENDED = "ended"
    WITHDRAWN = "withdrawn"
    REVOKED = "revoked"


class OutcomeMark(StrEnum):
    BRUSHED = "b"
    MISSED = "m"
    UNOBSERVED = "u"
    MARKED_MISSING = "x"


class ReminderMark(StrEnum):
    DELIVERED = "d"
    PRINTED = "p"
    FAILED = "f"
    UNKNOWN = "?"
    NOT_DRAWN = "n"
    ALREADY_BRUSHED = "a"
    PAUSED = "z"
    OTHER = "o"  # such as stale
    UNDECIDED = "-"


class UseMark(StrEnum):
    """What an analysis can do with the window."""

    AVAILABLE = "a"
    UNSEEN = "e"  # it was eligible, but its outcome cannot be used
    INELIGIBLE = "i"  # the kit was randomising, but no draw was due
    NOT_RANDOMISED = "r"
    UNDECIDED = "-"
    CONFLICT = "c"  # an open one


class Marks(NamedTuple):
    outcomes: str
    reminders: str
    uses: str


class Standing(NamedTuple):
    """Days are ISO text. Each string of marks has a letter for each window from `first_window`."""

    participant: str
    consent: str | None = None
    start: str | None = None
    end: str | None = None
    withdrawn: str | None = None
    revoked: bool = False
    token_at: int | None = None  # when their latest token was issued
    heard_at: int | None = None
    health: str | None = None  # JSON
    kits: str = ""  # the ids of those heard, with spaces between
    first_window: int | None = None
    outcomes: str = ""
    reminders: str = ""
    uses: str = ""

    def status(self, today: date) -> Status:
        day = today.isoformat()
        if self.withdrawn and self.withdrawn <= day:
            return Status.WITHDRAWN
        if self.end and self.end < day:
            return Status.ENDED
        if self.revoked:
            return Status.REVOKED
        return Status.NOT_STARTED if day < (self.start or self.consent or "") else Status.ACTIVE

    def latest_health(self) -> dict[str, Any]:
        """As `formats.Health`. It is empty until a kit is heard, and lacks what is unknown."""
        return json.loads(self.health or "{}")

    @property
    def windows(self) -> range:
        return range(first := self.first_window or 0, first + len(self.outcomes))

    @property
    def open_conflicts(self) -> int:
        return self.uses.count(UseMark.CONFLICT)

    def marks(self, first: int, stop: int) -> Marks:
        """Of just those windows."""
        stop = max(first, stop)
        offset, own = first - (self.first_window or 0), (self.outcomes, self.reminders, self.uses)
        before, width = NOTHING * min(-offset, stop - first), stop - first
        part = slice(max(offset, 0), max(offset + width, 0))
        return Marks(*((before + it[part]).ljust(width, NOTHING) for it in own))

    def enrolled(self, enrolment: Enrolment) -> "Standing":
        days = {name: getattr(enrolment, name) for name in ("consent", "start", "end", "withdrawn")}
        texts: dict[str, Any] = {name: day and day.isoformat() for name, day in days.items()}
        token_at = next((it.issued_at for it in reversed(enrolment.tokens.values())), None)
        return self._replace(**texts, revoked=enrolment.revoked, token_at=token_at)

    def unmarked(self) -> "Standing":
        return self._replace(first_window=None, outcomes="", reminders="", uses="")

    def marked(self, windows: dict[int, Marks]) -> "Standing":
        if not windows:
            return self
        ends = [*windows, *self.windows[:1], *self.windows[-1:]]
        first = min(ends)
        letters = list(map(list, self.marks(first, max(ends) + 1)))
        for window, marks in windows.items():
            for own, mark in zip(letters, marks, strict=True):
                own[window - first] = mark
        outcomes, reminders, uses = map("".join, letters)
        return self._replace(first_window=first, outcomes=outcomes, reminders=reminders, uses=uses)


_OUTCOMES: dict[str, str] = {it: OutcomeMark[it.name] for it in Outcome}
_REMINDERS: dict[str | None, str] = {
    Delivered.CONFIRMED: ReminderMark.DELIVERED,
    Delivered.ASSUMED: ReminderMark.DELIVERED,
    Delivered.PRINTED: ReminderMark.PRINTED,
    Delivered.FAILED: ReminderMark.FAILED,
    Delivered.UNKNOWN: ReminderMark.UNKNOWN,
    Result.NOT_DRAWN: ReminderMark.NOT_DRAWN,
    Result.ALREADY_BRUSHED: ReminderMark.ALREADY_BRUSHED,
    Result.PAUSED: ReminderMark.PAUSED,
}


def marks_of(row: TrialRow, result: str | None) -> Marks:
    outcome = OutcomeMark.MARKED_MISSING if row.marked_missing else _OUTCOMES[row.outcome]
    otherwise = ReminderMark.OTHER if row.decided else ReminderMark.UNDECIDED
    reminder = _REMINDERS.get(row.delivery) or _REMINDERS.get(result, otherwise)
    return Marks(outcome, reminder, _use(row))


def _use(row: TrialRow) -> UseMark:
    if row.available:
        return UseMark.AVAILABLE
    if row.conflict in (Conflict.TWO_DRAWS, Conflict.BRUSHED_OR_MISSED):
        return UseMark.CONFLICT
    if row.probability_known:
        return UseMark.UNSEEN if row.eligible else UseMark.INELIGIBLE
    return UseMark.NOT_RANDOMISED if row.decided else UseMark.UNDECIDED
