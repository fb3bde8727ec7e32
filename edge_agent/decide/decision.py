"""What the agent decided for a window, and what came of it."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from edge_agent.decide.inputs import DecisionInputs


class Reason(StrEnum):
    """Why the reminder was planned as it was."""

    FORECAST = "forecast"
    USUAL_TIME = "usual_time"
    FORECASTER_FAILED = "forecaster_failed"  # so the usual time stands in
    PROBE = "probe"  # it comes late, to see when the person brushes by themselves
    WITHHELD = "withheld"  # for the same purpose, in a log from before `always` meant always


class Result(StrEnum):
    SENT = "sent"
    FAILED = "failed"
    WITHHELD = "withheld"
    NOT_DRAWN = "not_drawn"
    ALREADY_BRUSHED = "already_brushed"
    ALREADY_REMINDED = "already_reminded"
    STALE = "stale"
    PAUSED = "paused"
    NOT_ENROLLED = "not_enrolled"  # before a study's start, or after the person has left it
    NOT_WATCHED = "not_watched"  # a follow-up, when a brushing might have gone unheard


@dataclass(frozen=True)
class Decision:
    """Written once, before anything is sent. Hours count from the window's 04:00 or 16:00."""

    window: int
    decided_at: datetime
    hour: float
    probability: float
    draw: float  # the reminder goes out only if this is below the probability
    reason: Reason
    model_version: str
    inputs: DecisionInputs
    result: Result | None = None  # None until its time has come
    follow_up_hour: float | None = None
    follow_up_result: Result | None = None

    @property
    def awaits_follow_up(self) -> bool:
        """One only ever follows a reminder that was sent."""
        planned = self.follow_up_hour is not None
        return planned and self.result is Result.SENT and self.follow_up_result is None

    @property
    def pending_id(self) -> int:
        """Of the reminder whose result comes next."""
        return reminder_id(self.window, self.awaits_follow_up)

    @property
    def is_settled(self) -> bool:
        return self.result is not None and not self.awaits_follow_up


@dataclass(frozen=True)
class Reminder:
    window: int
    at: datetime  # the planned time, in the person's zone
    title: str
    message: str
    silent: bool
    follow_up: bool = False

    @property
    def id(self) -> int:
        """The same however its time moves, and small enough for an Android notification."""
        return reminder_id(self.window, self.follow_up)


@dataclass(frozen=True)
class Upcoming:
    reminder: Reminder
    provisional: bool  # its window has not begun, so a brushing before then may move it
    why: str
    decision: Decision

    @property
    def probability(self) -> float:
        return self.decision.probability


def reminder_id(window: int, follow_up: bool = False) -> int:
    return 2 * window + follow_up


def window_of(reminder: int) -> int:
    return reminder // 2


def is_follow_up(reminder: int) -> bool:
    return reminder % 2 == 1
