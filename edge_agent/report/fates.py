"""What became of each reminder and follow-up. Each falls in exactly one group."""

from collections import Counter
from enum import StrEnum, auto
from typing import NamedTuple

from edge_agent.agent.summary import PRINTED
from edge_agent.decide.decision import Result
from edge_agent.report.period import Window
from edge_agent.routine.coverage import CLOSE_H, FEWEST_SCORED
from edge_agent.routine.windows import Outcome
from edge_agent.store.deliveries import REACHED, Status


class Fate(StrEnum):
    IN_TIME = auto()
    BRUSHED_LATER = auto()
    NOT_BRUSHED = auto()
    BRUSHED_BEFORE = auto()
    OUTCOME_UNKNOWN = auto()

    FAILED = auto()
    UNCONFIRMED = auto()
    PRINTED = auto()

    NOT_NEEDED = auto()
    MISTAKEN = auto()  # for a brushing that does not count
    PAUSED = auto()
    NOT_ENROLLED = auto()
    NOT_DRAWN = auto()
    WITHHELD = auto()
    ALREADY_REMINDED = auto()
    NOT_WATCHED = auto()
    STALE = auto()


DELIVERED = (
    Fate.IN_TIME,
    Fate.BRUSHED_LATER,
    Fate.NOT_BRUSHED,
    Fate.BRUSHED_BEFORE,
    Fate.OUTCOME_UNKNOWN,
)


class Timeliness(NamedTuple):
    """Counts of brushed windows with a prompt before them: within the tolerance, and close."""

    windows: int
    reminders: tuple[int, ...]
    alarm: tuple[int, ...]  # at the time that the person stated
    early_alarm: tuple[int, ...]  # half the tolerance before that


def count_fates(windows: list[Window], tolerance_h: float) -> tuple[Counter[Fate], Counter[Fate]]:
    """Of the reminders, and of the follow-ups."""
    planned = [it for it in windows if it.decision]
    followed = [it for it in planned if _has_follow_up(it)]
    return (
        Counter(_fate(it, tolerance_h, follow_up=False) for it in planned),
        Counter(_fate(it, tolerance_h, follow_up=True) for it in followed),
    )


def delivered_hours(window: Window) -> list[float]:
    return [] if _doubt(window) else [hour for hour in window.sent_hours if hour is not None]


def timeliness(windows: list[Window], tolerance_h: float) -> Timeliness | None:
    scored = [it for it in windows if it.decision and it.outcome is Outcome.BRUSHED]
    delivered = [delivered_hours(it) for it in scored]
    if len(scored) < FEWEST_SCORED or not any(delivered):
        return None
    alarms = ([[it.decision["usual_h"] - lead] for it in scored] for lead in (0, tolerance_h / 2))
    return Timeliness(len(scored), *(_hits(scored, it, tolerance_h) for it in (delivered, *alarms)))


def _hits(windows: list[Window], prompts: list[list[float]], tolerance_h: float) -> tuple[int, ...]:
    pairs = list(zip(windows, prompts, strict=True))
    return tuple(
        sum(any(it.brushed_within(within_h, hour) for hour in hours) for it, hours in pairs)
        for within_h in (tolerance_h, CLOSE_H)
    )


def _has_follow_up(window: Window) -> bool:
    """One only ever follows a reminder that was sent, though that may fail later."""
    decision = window.decision
    is_due = "follow_up_h" in decision and decision.get("result") == Result.SENT
    return is_due or "follow_up_result" in decision


def _fate(window: Window, tolerance_h: float, *, follow_up: bool) -> Fate:
    # One with no result is from the last window in which the agent ran.
    result = window.decision.get("follow_up_result" if follow_up else "result", Result.STALE)
    if result == Result.ALREADY_BRUSHED:
        return Fate.NOT_NEEDED if window.brushings else Fate.MISTAKEN
    if result != Result.SENT:
        return Fate(result)
    sent, next_sent = window.sent_hours[follow_up], None if follow_up else window.sent_hours[1]
    if (doubt := _doubt(window)) or sent is None:
        return doubt or Fate.UNCONFIRMED
    if window.outcome is not Outcome.BRUSHED:
        return Fate.NOT_BRUSHED if window.outcome is Outcome.MISSED else Fate.OUTCOME_UNKNOWN
    # A brushing after the follow-up is to the follow-up's credit alone.
    within_h = tolerance_h if next_sent is None else min(tolerance_h, next_sent - sent)
    if window.brushed_within(within_h, sent):
        return Fate.IN_TIME
    return Fate.BRUSHED_LATER if max(window.hours) > sent else Fate.BRUSHED_BEFORE


def _doubt(window: Window) -> Fate | None:
    """Why what was sent may not have arrived. A host app says only when its own delivery fails."""
    deliveries = window.decision.get("deliveries", {})
    reached = {name for name, status in deliveries.items() if status in REACHED}
    if not reached and {Status.WAITING, Status.SENDING} & set(deliveries.values()):
        return Fate.UNCONFIRMED
    return Fate.PRINTED if reached == {PRINTED} else None
