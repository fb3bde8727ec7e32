"""Reminders handed to a host ahead of time, for it to ring while the agent is not running.

Each is stored with its decision before the host sees it.
"""

from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice

from edge_agent.agent.reminders import STILL_PLANNED, ReminderLifecycle
from edge_agent.decide.decision import Reminder, Result, window_of
from edge_agent.decide.rules import STALE_AFTER
from edge_agent.errors import InputError
from edge_agent.routine.windows import WEEK
from edge_agent.store.alarms import Alarm
from edge_agent.store.deliveries import APP, Delivery, Status


@dataclass(frozen=True)
class Schedule:
    """Acting on it twice does no harm."""

    alarms: list[Reminder]  # each replaces any that the host has with its `id`
    cancel: list[int]  # alarms to cancel, and notifications to take down


def schedule(
    reminders: ReminderLifecycle, current: int, now: datetime, days: int, *, motor_is_running: bool
) -> Schedule:
    store, zone = reminders.log.store, reminders.log.zone
    reminders.catch_up(now)
    # One that has lapsed, or that a brushing has made needless, will have no alarm to record it.
    if not (decision := reminders.decide(current, now)).is_settled:
        result = reminders.expected_result(decision, now)
        if result is Result.ALREADY_BRUSHED:
            is_final = not motor_is_running  # it may be a buzz
        else:
            is_final = reminders.due(decision) <= now and result not in STILL_PLANNED
        if is_final:
            reminders.record_result(decision, result, now)
    standing, to_ring = [], []
    # After a pause too, since only an alarm will wake the host to ask for more.
    for decision in islice(reminders.planned(current, now), 2 * days):
        result = reminders.expected_result(decision, now)
        steps = [decision]
        if result is Result.SENT and not decision.result and decision.follow_up_hour is not None:
            sent = replace(decision, result=result)
            if reminders.expected_result(sent, now) is not Result.NOT_WATCHED:
                steps.append(sent)
        for step in steps:
            id, at = step.pending_id, max(now, reminders.due(step))
            standing.append(Alarm(id, at, result, step))
            if result is Result.SENT:
                to_ring.append(replace(reminders.reminder(step, id, now), at=at.astimezone(zone)))
    store.alarms.replace_standing(standing, forget_before=current - WEEK)
    answered = [id for id in store.alarms.rung() if reminders.is_answered(window_of(id))]
    return Schedule(to_ring, sorted([*store.alarms.withdrawn(), *answered]))


def report(reminders: ReminderLifecycle, id: int, status: Status, at: datetime) -> None:
    """Whatever the host saw is logged once, even of an alarm that it should have cancelled."""
    store, window = reminders.log.store, window_of(id)
    if not (store.alarms.knows(id) or store.decisions.of(window)):
        raise InputError(f"{id} is no reminder's id; use one from the schedule")
    if due := store.alarms.standing_at(id):
        if due - at > STALE_AFTER:
            return  # its time is far off, and the next schedule sets it again
        reminders.catch_up(due)  # it rang early, and must not again
    known = {it.status for it in store.deliveries.of(window) if it[:2] == (id, APP)}
    if not known & {status, Status.TAPPED}:
        reminders.record_deliveries([Delivery(id, APP, status)], at)
    if status is Status.TAPPED:
        opened_in = reminders.log.calendar.window_at(at.timestamp())
        store.windows.add_app_open(opened_in, at.timestamp())
