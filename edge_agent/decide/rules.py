"""The plain rules that stand between a planned time and the person."""

from datetime import datetime, timedelta

from edge_agent.config import Config
from edge_agent.decide.decision import Decision, Reason, Reminder, Result
from edge_agent.decide.quiet import audible_from
from edge_agent.decide.wording import message_for
from edge_agent.routine.windows import instant

STALE_AFTER = timedelta(minutes=30)
_MINUTE = timedelta(minutes=1)


def due_at(decision: Decision, config: Config, *, follow_up: bool = False) -> datetime:
    """The planned wall-clock time in today's zone, kept inside the window when clocks spring on."""
    last_minute = config.calendar.start(decision.window + 1) - _MINUTE
    hour = (follow_up and decision.follow_up_hour) or decision.hour
    return min(instant(decision.window, hour, config.zone), last_minute)


def result_at(
    now: datetime,
    decision: Decision,
    config: Config,
    *,
    brushed: bool,
    reminded: bool,
    watched: bool,
    enrolled: bool = True,
) -> Result:
    """What becomes of a reminder whose time has come."""
    window_is_over = config.calendar.window_at(now.timestamp()) != decision.window
    follow_up = decision.awaits_follow_up
    if decision.inputs.not_enrolled or not enrolled:
        return Result.NOT_ENROLLED
    if brushed:
        return Result.ALREADY_BRUSHED
    if follow_up and config.follow_up is None and not watched:
        return Result.NOT_WATCHED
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
    away = decision.inputs.outlook and decision.inputs.outlook.away  # so perhaps in another zone
    silent = bool(away) or audible_from(decision, config, max(now, due)) > max(now, due)
    title, message = message_for(window, config, low_battery, follow_up=follow_up)
    return Reminder(window, due.astimezone(config.zone), title, message, silent, follow_up)
