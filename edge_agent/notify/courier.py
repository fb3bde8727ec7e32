"""Takes one person's reminders to all their notifiers at once, and takes them back.

Each step is logged before it is tried, so a restart carries on and repeats nothing.
"""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from datetime import UTC, datetime, timedelta
from typing import Any

from edge_agent.agent import Agent
from edge_agent.decide.decision import Reminder, Result
from edge_agent.decide.rules import STALE_AFTER, audible_from, reminder_for
from edge_agent.errors import DeliveryError, EdgeAgentError
from edge_agent.notify.base import Notifier, attempt
from edge_agent.notify.notifiers import notifiers
from edge_agent.routine.windows import locate
from edge_agent.store.deliveries import Delivery, Status
from edge_agent.store.store import Store

logger = logging.getLogger(__name__)
_LATEST = STALE_AFTER + timedelta(minutes=1)  # what `tick` has just let through must pass


class Courier:
    def __init__(self, agent: Agent, now: Callable[[], datetime]) -> None:
        self._agent, self._now = agent, now
        self.under_way: dict[Delivery, asyncio.Task[None]] = {}

    def post(self, reminder: Reminder) -> None:
        channels = self._notifiers()
        if "console" not in channels:
            logger.info("Reminder: %s", reminder.message)
        with self._agent.reading() as record:
            shown = record.deliveries.of(reminder.window)
        # A follow-up takes the first reminder's place.
        notification_ids = {
            each.notifier: each.detail for each in shown if each.status is Status.DELIVERED
        }
        self._note(
            *(
                Delivery(reminder.window, it, Status.WAITING, notification_ids.get(it))
                for it in channels
            )
        )

    def advance(self) -> None:
        """Start whatever is due. It waits for none of it."""
        channels, sending = self._notifiers(), []
        with self._agent.reading() as record:
            latest = record.deliveries.latest()
            steps = [
                (
                    each,
                    self._next_step(record, each, channels.get(each.notifier), latest[-1].window),
                )
                for each in latest
                if each not in self.under_way
            ]
        for delivery, step in steps:
            if step is Status.DROPPED:
                self._note(delivery._replace(status=step))
            elif step is Status.WITHDRAWN:
                self._start(delivery, self._withdraw(delivery, channels[delivery.notifier]))
            elif isinstance(step, Reminder):
                sending.append((delivery._replace(status=Status.SENDING), step))
        if sending:
            self._note(*(delivery for delivery, _ in sending))
        for delivery, reminder in sending:
            self._start(delivery, self._send(delivery, channels[delivery.notifier], reminder))

    def _next_step(
        self, record: Store, delivery: Delivery, notifier: Notifier | None, newest: int
    ) -> Reminder | Status | None:
        config, now, window = self._agent.config, self._now(), delivery.window
        brushed = record.brushings.any_in(window, config.zone)
        if delivery.status is Status.DELIVERED:
            # On some channels a newer reminder has taken its place.
            withdraw = brushed and window == newest and notifier and notifier.can_withdraw
            return Status.WITHDRAWN if withdraw else None
        if delivery.status is not Status.WAITING:
            return None
        decision = record.decisions.of(window)
        over = locate(now.astimezone(config.zone))[0] != window or config.is_paused(window)
        if brushed or over or not (notifier and decision):
            return Status.DROPPED
        low_battery, follow_up = (
            record.brushes.low_battery(now.timestamp()),
            decision.follow_up_result,
        )
        reminder = reminder_for(
            decision, config, now, low_battery, follow_up=follow_up is Result.SENT
        )
        due = reminder.at.astimezone(UTC)
        if not notifier.can_be_silent:
            if reminder.silent:
                return None
            due = audible_from(window, config, due)
        return Status.DROPPED if now - due > _LATEST else reminder

    async def _send(self, delivery: Delivery, notifier: Notifier, reminder: Reminder) -> None:
        try:
            status, detail = (
                Status.DELIVERED,
                await attempt(notifier.replace(delivery.detail, reminder)),
            )
        except DeliveryError as error:
            status, detail = Status.FAILED, str(error)
        self._finish(delivery._replace(status=status, detail=detail))

    async def _withdraw(self, delivery: Delivery, notifier: Notifier) -> None:
        try:
            await attempt(notifier.withdraw(delivery.detail or ""))
        except DeliveryError as error:
            self._finish(delivery._replace(status=Status.NOT_WITHDRAWN, detail=str(error)))
        else:
            self._finish(delivery._replace(status=Status.WITHDRAWN, detail=None))

    def _start(self, delivery: Delivery, work: Coroutine[Any, Any, None]) -> None:
        self.under_way[delivery] = task = asyncio.create_task(work)
        task.add_done_callback(lambda _: self.under_way.pop(delivery))

    def _finish(self, delivery: Delivery) -> None:
        if delivery.status in (Status.FAILED, Status.NOT_WITHDRAWN):
            logger.error("%s %s: %s.", delivery.notifier, delivery.status, delivery.detail)
        try:
            self._note(delivery)
        except EdgeAgentError as error:
            logger.error("%s.", error)

    def _note(self, *deliveries: Delivery) -> None:
        with self._agent.writing() as record:
            for delivery in deliveries:
                record.deliveries.add(delivery, self._now(), self._agent.config.zone)

    def _notifiers(self) -> dict[str, Notifier]:
        return notifiers(self._agent.config, self._agent.identifier())
