"""Ways for a reminder to reach its person."""

from typing import Protocol

from edge_agent.decide.decision import Reminder


class Notifier(Protocol):
    async def send(self, reminder: Reminder) -> None:
        """Deliver the reminder, or raise `DeliveryError`."""
