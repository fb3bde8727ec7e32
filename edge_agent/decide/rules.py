"""The plain rules that stand between a planned time and the person."""

from datetime import datetime, timedelta

from edge_agent.config import Config
from edge_agent.decide.decision import Decision, Reason, Reminder, Result
from edge_agent.routine.windows import WINDOW_H, instant, is_evening, locate, part_of_day

STALE_AFTER = timedelta(minutes=30)
_QUIET_FROM_H = 7  # 23:00, in the evening window


def due_at(decision: Decision, config: Config) -> datetime:
    """The planned wall-clock time in today's zone, kept inside the window when clocks spring on."""
    last_minute = instant(decision.window, WINDOW_H, config.zone) - timedelta(minutes=1)
    return min(instant(decision.window, decision.hour, config.zone), last_minute)


def result_at(
    now: datetime, decision: Decision, config: Config, *, brushed: bool, reminded: bool
) -> Result:
    """What becomes of a reminder whose time has come."""
    window_is_over = locate(now.astimezone(config.zone))[0] != decision.window
    if brushed:
        return Result.ALREADY_BRUSHED
    if window_is_over or now - due_at(decision, config) > STALE_AFTER:
        return Result.STALE
    if reminded:
        return Result.ALREADY_REMINDED
    if decision.reason is Reason.WITHHELD:
        return Result.WITHHELD
    return Result.SENT if decision.draw < decision.probability else Result.NOT_DRAWN


def reminder_for(
    decision: Decision, config: Config, now: datetime, low_battery: int | None = None
) -> Reminder:
    """A reminder never wakes anyone: it is silent from 23:00 until the usual morning time."""
    window, due = decision.window, due_at(decision, config)
    _, hour = locate(max(now, due).astimezone(config.zone))
    silent = hour >= _QUIET_FROM_H if is_evening(window) else hour < config.usual_hour(window)
    opening = f"{config.name}, remember" if config.name else "Remember"
    message = f"{opening} to brush your teeth this {part_of_day(window)}."
    if low_battery is not None:
        message += f" Your brush's battery is low ({low_battery}%)."
    return Reminder(window, due.astimezone(config.zone), "Toothbrush", message, silent)
