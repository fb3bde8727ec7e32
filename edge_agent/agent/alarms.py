"""Reminders handed to a host ahead of time, for it to ring while the agent is not running.

Each is stored with its decision before the host sees it. Once its time has passed, it is logged
as the host was last told: so a trial's coin is recorded whether or not anything rang.
"""

from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice

from edge_agent.agent.reminders import STILL_PLANNED, ReminderLifecycle
from edge_agent.decide.decision import Decision, Reminder, Result
from edge_agent.decide.rules import STALE_AFTER
from edge_agent.errors import InputError
from edge_agent.routine.windows import WEEK, locate
from edge_agent.store.alarms import Alarm
from edge_agent.store.deliveries import Delivery, Status

_CHANNEL = "app"


@dataclass(frozen=True)
class Schedule:
    """Acting on it twice does no harm."""

    alarms: list[Reminder]  # each replaces any that the host has with its `id`
    cancel: list[int]  # alarms to cancel, and notifications to take down


def catch_up(dispatcher: ReminderLifecycle, now: datetime) -> None:
    """Call it before the log or the settings change, as the host's alarms knew nothing of that."""
    decisions, current = dispatcher.store.decisions, _current(dispatcher, now)
    for offer in dispatcher.store.alarms.standing(until=current):
        if (logged := decisions.of(offer.decision.window)) is None:
            decisions.add(logged := replace(offer.decision, result=None))
        if offer.at <= now:
            dispatcher.store.alarms.close(offer.id)
            if not logged.is_settled and logged.awaits_follow_up == offer.decision.awaits_follow_up:
                dispatcher.settle(offer.decision, offer.result, offer.at)


def schedule(dispatcher: ReminderLifecycle, now: datetime, days: int) -> Schedule:
    store, current = dispatcher.store, _current(dispatcher, now)
    _settle_unoffered(dispatcher, dispatcher.decide(current, now), now)
    offers, alarms = [], []
    # After a pause too, since only an alarm will wake the host to ask for more.
    for decision in islice(dispatcher.planned(current, now), 2 * days):
        result = dispatcher.result(decision, max(now, dispatcher.due(decision)))
        steps = [decision]
        if result is Result.SENT and not decision.result and decision.follow_up_hour is not None:
            steps.append(replace(decision, result=result))
        for step in steps:
            reminder, at = dispatcher.reminder(step, now), max(now, dispatcher.due(step))
            offers.append(Alarm(reminder.id, at, result, step))
            if result is Result.SENT:
                alarms.append(replace(reminder, at=at.astimezone(dispatcher.config.zone)))
    store.alarms.replace_standing(offers, forget_before=current - WEEK)
    answered = [
        it for it in store.alarms.rung() if store.brushings.any_in(it // 2, dispatcher.config.zone)
    ]
    return Schedule(alarms, sorted([*store.alarms.withdrawn(), *answered]))


def report(dispatcher: ReminderLifecycle, alarm: int, status: Status, at: datetime) -> None:
    """Whatever the host saw is logged once, even of an alarm that it should have cancelled."""
    store, window, zone = dispatcher.store, alarm // 2, dispatcher.config.zone
    if not (store.alarms.knows(alarm) or store.decisions.of(window)):
        raise InputError(f"{alarm} is no reminder's id; use one from the schedule")
    for offer in store.alarms.standing(until=window):
        if offer.id == alarm and offer.at - at <= STALE_AFTER:  # it rang early, and must not again
            catch_up(dispatcher, offer.at)
    if status is Status.FAILED:
        store.decisions.mark_failed(window, zone, follow_up=bool(alarm % 2))
    elif not store.deliveries.has(window, status) and not store.deliveries.has(
        window, Status.TAPPED
    ):
        store.deliveries.add(Delivery(window, _CHANNEL, status), at, zone)
    if status is Status.TAPPED:
        store.windows.add_app_open(at.timestamp(), zone)


def _settle_unoffered(dispatcher: ReminderLifecycle, decision: Decision, now: datetime) -> None:
    """One that has lapsed, or that a brushing has made needless, has no alarm to settle it."""
    if not decision.is_settled:
        result = dispatcher.result(decision, max(now, dispatcher.due(decision)))
        is_final = result is Result.ALREADY_BRUSHED or dispatcher.due(decision) <= now
        if is_final and result not in STILL_PLANNED:
            dispatcher.settle(decision, result, now)


def _current(dispatcher: ReminderLifecycle, now: datetime) -> int:
    return locate(now.astimezone(dispatcher.config.zone))[0]
