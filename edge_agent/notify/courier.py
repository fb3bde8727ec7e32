"""Carries one person's reminders to all their notifiers at once, and takes them back."""

import asyncio
import logging
from collections.abc import Callable
from datetime import datetime

from edge_agent.agent import Agent
from edge_agent.decide.decision import Reminder
from edge_agent.errors import DeliveryError, one_line
from edge_agent.notify.base import Notifier, attempt
from edge_agent.notify.notifiers import notifiers
from edge_agent.store.deliveries import Delivery, Status

logger = logging.getLogger(__name__)


class Courier:
    def __init__(
        self,
        agent: Agent,
        now: Callable[[], datetime],
        failed: Callable[[str], None] = logger.error,
    ) -> None:
        self._agent, self._now, self._failed = agent, now, failed
        self.under_way: dict[Delivery, asyncio.Task[None]] = {}

    def post(self, reminder: Reminder) -> None:
        if "console" not in (names := self._notifiers()):
            logger.info("Reminder: %s", reminder.message)
        self._agent.deliveries().post(reminder, names, self._now())

    def advance(self) -> None:
        """Start whatever is due. It waits for none of it."""
        named = self._notifiers()
        for delivery, reminder in self._agent.deliveries().take(named, self._now()):
            if delivery not in self.under_way:
                work = self._carry(delivery, named[delivery.notifier], reminder)
                self.under_way[delivery] = asyncio.create_task(work)

    async def _carry(
        self, delivery: Delivery, notifier: Notifier, reminder: Reminder | None
    ) -> None:
        id, name, _, shown_as = delivery
        try:
            if reminder:
                detail = await attempt(notifier.replace(shown_as, reminder))
                status = Status.DELIVERED
            else:
                await attempt(notifier.withdraw(shown_as or ""))
                status, detail = Status.WITHDRAWN, None
        except DeliveryError as error:
            status, detail = Status.FAILED if reminder else Status.NOT_WITHDRAWN, str(error)
            self._failed(f"{name} {status}: {detail}.")
        finally:
            del self.under_way[delivery]
        try:
            self._agent.deliveries().record(Delivery(id, name, status, detail), self._now())
        except Exception as error:
            self._failed(f"{one_line(error)}.")

    def _notifiers(self) -> dict[str, Notifier]:
        return notifiers(self._agent.config, self._agent.identifier())
