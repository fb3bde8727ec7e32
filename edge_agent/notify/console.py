"""Prints a reminder."""

import sys

from edge_agent.decide.decision import Reminder
from edge_agent.notify.base import Notifier


class ConsoleNotifier(Notifier):
    name = "console"

    async def send(self, reminder: Reminder) -> None:
        bell = "\a" if sys.stdout.isatty() and not reminder.silent else ""
        print(f"{bell}{reminder.at:%H:%M} Reminder: {reminder.message}", flush=True)
