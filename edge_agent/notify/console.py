"""Prints a reminder."""

import sys

from edge_agent.decide.decision import Reminder
from edge_agent.errors import DeliveryError


class ConsoleNotifier:
    async def send(self, reminder: Reminder) -> None:
        bell = "\a" if sys.stdout.isatty() and not reminder.silent else ""
        try:
            print(f"{bell}{reminder.at:%H:%M} Reminder: {reminder.message}", flush=True)
        except OSError as error:
            raise DeliveryError(f"cannot print the reminder: {error}") from None
