"""Reminders handed to a host ahead of time, for it to ring while the agent is not running.

Each is stored with its decision before the host sees it. Only the host's word shows that one rang.
"""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import islice

from edge_agent.agent.host_clock import believe, is_back_from_a_leap, is_behind_log
from edge_agent.agent.reminders import STILL_PLANNED, ReminderLifecycle
from edge_agent.decide.decision import Reminder, Result, is_follow_up, window_of
from edge_agent.decide.rules import STALE_AFTER, due_at
from edge_agent.errors import InputError
from edge_agent.routine.windows import WEEK
from edge_agent.store.alarms import Alarm
from edge_agent.store.deliveries import APP, Delivery, Status

_AFTER_FAILURE = timedelta(minutes=2)  # so a host that can show nothing is not kept in a loop


@dataclass(frozen=True)
class Schedule:
    """Acting on it twice does no harm."""

    alarms: list[Reminder]  # each replaces any that the host has with its `id`
    cancel: list[int]  # alarms to cancel, and notifications to take down
    renew_at: datetime | None = None  # the alarms are about to run out, so ask again by then
    date_doubted: bool = False  # the log holds later days, so no reminder is logged


def settle(reminders: ReminderLifecycle, now: datetime, *, date_is_right: bool = False) -> bool:
    """Log the alarms whose time has passed. False if the date is in doubt, and nothing was."""
    if is_behind_log(store := reminders.log.store, now):
        if not (date_is_right or is_back_from_a_leap(store, now)):
            return False
        believe(reminders.log, now)
    reminders.catch_up(now)
    return True


def schedule(
    reminders: ReminderLifecycle,
    current: int,
    now: datetime,
    days: int,
    *,
    motor_is_running: bool,
    restarted: bool,
) -> Schedule:
    store, zone = reminders.log.store, reminders.log.zone
    if is_dated := settle(reminders, now):
        _settle_current(reminders, current, now, motor_is_running)
    if restarted:
        for id in store.alarms.passed():
            _offer_again(reminders, id, now)
    standing, to_ring = [], _retries(reminders, now)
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
            if not is_dated and at == now:
                continue  # nothing logs that it rang, so it would ring at every call
            standing.append(Alarm(id, at, result, step))
            if result is Result.SENT:
                to_ring.append(replace(reminders.reminder(step, id, now), at=at.astimezone(zone)))
    logged_from = current if is_dated else store.decisions.all(last=1)[0].window
    store.alarms.replace_standing(standing, forget_before=current - WEEK, logged_from=logged_from)
    answered = [id for id in store.alarms.passed() if reminders.is_answered(window_of(id))]
    renew_at = reminders.log.calendar.start(standing[-1].decision.window).astimezone(zone)
    cancel = sorted({*store.alarms.withdrawn(), *answered})
    return Schedule(to_ring, cancel, renew_at, date_doubted=not is_dated)


def report(reminders: ReminderLifecycle, id: int, status: Status, at: datetime) -> None:
    """Whatever the host saw is logged once, even of an alarm that it should have cancelled."""
    store, window = reminders.log.store, window_of(id)
    if not (store.alarms.knows(id) or store.decisions.of(window)):
        raise InputError(f"{id} is no reminder's id; use one from the schedule")
    if store.alarms.is_unlogged(id):
        return
    if due := store.alarms.standing_at(id):
        if due - at > STALE_AFTER:
            return  # its time is far off, and the next schedule sets it again
        reminders.catch_up(due)  # it rang early, and must not again
    known = {it.status for it in store.deliveries.of(window) if it[:2] == (id, APP)}
    if not known & {status, Status.TAPPED}:
        reminders.record_deliveries([Delivery(id, APP, status)], at)
    if id in store.alarms.retries():
        store.alarms.close(id)
    if status is Status.FAILED:
        _offer_again(reminders, id, at + _AFTER_FAILURE)
    if status is Status.TAPPED:
        opened_in = reminders.log.calendar.window_at(at.timestamp())
        store.windows.add_app_open(opened_in, at.timestamp())


def _settle_current(
    reminders: ReminderLifecycle, current: int, now: datetime, motor_is_running: bool
) -> None:
    """One that has lapsed, or that a brushing has made needless, has no alarm to record it."""
    if (decision := reminders.decide(current, now)).is_settled:
        return
    result = reminders.expected_result(decision, now)
    if result is Result.ALREADY_BRUSHED:
        is_final = not motor_is_running  # it may be a buzz
    else:
        is_final = reminders.due(decision) <= now and result not in STILL_PLANNED
    if is_final:
        reminders.record_result(decision, result, now)


def _offer_again(reminders: ReminderLifecycle, id: int, at: datetime) -> None:
    if _if_still_of_use(reminders, id, at):
        reminders.log.store.alarms.retry(id, at)


def _retries(reminders: ReminderLifecycle, now: datetime) -> list[Reminder]:
    alarms, to_ring = reminders.log.store.alarms, []
    for id, at in alarms.retries().items():
        if at < now:
            alarms.close(id)
        elif reminder := _if_still_of_use(reminders, id, at):
            to_ring.append(reminder)
        else:
            alarms.withdraw(id)
    return to_ring


def _if_still_of_use(reminders: ReminderLifecycle, id: int, at: datetime) -> Reminder | None:
    """A reminder that has not rung, as it would ring then."""
    config, window, follow_up = reminders.log.config, window_of(id), is_follow_up(id)
    decision = reminders.log.store.decisions.of(window)
    if (
        not decision
        or (decision.follow_up_result if follow_up else decision.result) != Result.FAILED
    ):
        return None
    is_over = config.calendar.window_at(at.timestamp()) != window or config.is_paused(window)
    is_late = at - due_at(decision, config, follow_up=follow_up) > STALE_AFTER
    if is_over or is_late or reminders.is_answered(window):
        return None
    return replace(reminders.reminder(decision, id, at), at=at.astimezone(config.zone))
