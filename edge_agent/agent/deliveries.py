"""What each notifier is to do next with the reminders that were sent.

Each step is logged before it is tried, so a restart carries on and repeats nothing.
"""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Protocol

from edge_agent.agent.reminders import ReminderLifecycle
from edge_agent.decide.decision import Reminder, window_of
from edge_agent.decide.quiet import audible_from
from edge_agent.decide.rules import STALE_AFTER
from edge_agent.store.deliveries import APP, REACHED, Delivery, Status

_LATEST = STALE_AFTER + timedelta(minutes=1)  # what `tick` has just let through must pass


class Abilities(Protocol):
    can_be_silent: bool
    can_withdraw: bool


class DeliveryQueue:
    def __init__(self, reminders: ReminderLifecycle) -> None:
        self._reminders, self._log = reminders, reminders.log

    def post(self, reminder: Reminder, notifiers: Iterable[str], now: datetime) -> None:
        """A follow-up takes the first reminder's place, unless that is still waiting."""
        with self._log.writing() as store:
            first, posted = {it.notifier: it for it in store.deliveries.of(reminder.window)}, []
            for name in notifiers:
                *_, status, detail = first.get(name, (None, None))
                shown_as = detail if status is Status.DELIVERED else None
                status = Status.DROPPED if status is Status.WAITING else Status.WAITING
                posted.append(Delivery(reminder.id, name, status, shown_as))
            self._reminders.record_deliveries(posted, now)

    def take(
        self, notifiers: Mapping[str, Abilities], now: datetime
    ) -> list[tuple[Delivery, Reminder | None]]:
        """What to send now, and, with no reminder, what a brushing has answered."""
        with self._log.writing() as store:
            latest = [it for it in store.deliveries.latest() if it.notifier != APP]
            waiting = [it for it in latest if it.status is Status.WAITING]
            steps = [self._next_step(it, notifiers.get(it.notifier), now) for it in waiting]
            self._reminders.record_deliveries([it for it, _ in steps if it not in waiting], now)
            due = [step for step in steps if step[1]]
            # On some notifiers a newer reminder takes the last one's place.
            newest = window_of(latest[-1].reminder) if latest else 0
            shown = {it.notifier: it for it in store.deliveries.of(newest) if it.status in REACHED}
            if shown and self._reminders.is_answered(newest):
                able = (
                    it
                    for name, it in shown.items()
                    if name in notifiers and notifiers[name].can_withdraw
                )
                due += [(it, None) for it in able if it.status is Status.DELIVERED]
            return due

    def record(self, delivery: Delivery, now: datetime) -> None:
        with self._log.writing():
            self._reminders.record_deliveries([delivery], now)

    def latest(self) -> dict[str, Delivery]:
        """By notifier."""
        with self._log.reading() as store:
            return {each.notifier: each for each in store.deliveries.latest()}

    def _next_step(
        self, waiting: Delivery, notifier: Abilities | None, now: datetime
    ) -> tuple[Delivery, Reminder | None]:
        config, store, window = self._log.config, self._log.store, window_of(waiting.reminder)
        decision, dropped = store.decisions.of(window), waiting._replace(status=Status.DROPPED)
        over = config.calendar.window_at(now.timestamp()) != window or config.is_paused(window)
        if over or self._reminders.is_answered(window) or not (notifier and decision):
            return dropped, None
        reminder = self._reminders.reminder(decision, waiting.reminder, now)
        due = reminder.at.astimezone(UTC)
        if not notifier.can_be_silent:
            if audible_from(decision, config, max(now, due)) > max(now, due):
                return waiting, None
            due = audible_from(decision, config, due)
        if now - due > _LATEST:
            return dropped, None
        self._reminders.note_sending(reminder, waiting.notifier, notifier.can_be_silent)
        return waiting._replace(status=Status.SENDING), reminder
