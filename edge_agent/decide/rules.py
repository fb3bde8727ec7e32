"""The plain rules that stand between a planned time and the person."""

from datetime import datetime, timedelta

from edge_agent.config import Config
from edge_agent.decide.decision import Decision, Reason, Reminder, Result
from edge_agent.decide.wording import message_for
from edge_agent.routine.windows import WINDOW_H, instant, is_evening, locate

STALE_AFTER = timedelta(minutes=30)
_QUIET_FROM_H = 7  # 23:00, in the evening window


def due_at(decision: Decision, config: Config, *, follow_up: bool = False) -> datetime:
    """The planned wall-clock time in today's zone, kept inside the window when clocks spring on."""
    last_minute = instant(decision.window, WINDOW_H, config.zone) - timedelta(minutes=1)
    hour = (follow_up and decision.follow_up_hour) or decision.hour
    return min(instant(decision.window, hour, config.zone), last_minute)


def result_at(
    now: datetime, decision: Decision, config: Config, *, brushed: bool, reminded: bool
) -> Result:
    """What becomes of a reminder whose time has come."""
    window_is_over = locate(now.astimezone(config.zone))[0] != decision.window
    follow_up = decision.awaits_follow_up
    if brushed:
        return Result.ALREADY_BRUSHED
    if window_is_over or now - due_at(decision, config, follow_up=follow_up) > STALE_AFTER:
        return Result.STALE
    if config.is_paused(decision.window):
        return Result.PAUSED
    if reminded and not follow_up:
        return Result.ALREADY_REMINDED
    if decision.reason is Reason.WITHHELD:
        return Result.WITHHELD
    return Result.SENT if decision.draw < decision.probability else Result.NOT_DRAWN


def reminder_for(
    decision: Decision, config: Config, now: datetime, low_battery: int | None, *, follow_up: bool
) -> Reminder:
    window, due = decision.window, due_at(decision, config, follow_up=follow_up)
    silent = audible_from(window, config, max(now, due)) > max(now, due)
    title, message = message_for(window, config, low_battery, follow_up=follow_up)
    return Reminder(window, due.astimezone(config.zone), title, message, silent, follow_up)


def audible_from(window: int, config: Config, at: datetime) -> datetime:
    """A reminder never wakes anyone: it is silent from 23:00 until the usual morning time."""
    if is_evening(window) and at < instant(window, _QUIET_FROM_H, config.zone):
        return at
    morning = window + is_evening(window)
    return max(at, instant(morning, config.usual_hour(morning), config.zone))
