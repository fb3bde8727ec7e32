"""What every notifier does."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from edge_agent.decide.decision import Reminder
from edge_agent.errors import DeliveryError, one_line
from edge_agent.routine.windows import part_of_day
from edge_agent.system.deadline import within
from edge_agent.system.threads import in_thread

T = TypeVar("T")
DEADLINE_S: float = 30


class Notifier:
    name: str
    can_be_silent = True  # one that cannot is kept waiting through the quiet hours
    can_withdraw = False

    async def send(self, reminder: Reminder) -> str | None:
        """Returns whatever `withdraw` will need."""
        raise NotImplementedError

    async def replace(self, notification_id: str | None, reminder: Reminder) -> str | None:
        """Like `send`. Most notifiers replace the earlier by themselves, or cannot."""
        return await self.send(reminder)

    async def withdraw(self, notification_id: str) -> None:
        raise NotImplementedError


async def attempt(call: Awaitable[T]) -> T:
    """Whatever goes wrong, in whichever library, comes out as a `DeliveryError`, and in time."""
    try:
        async with asyncio.timeout(DEADLINE_S):
            return await call
    except TimeoutError:
        raise DeliveryError(f"it was stopped after {DEADLINE_S:g} s with no answer") from None
    except Exception as error:
        raise DeliveryError(one_line(error)) from None


async def exchange(peer: str, work: Callable[[], T]) -> T:
    """A library's blocking call to a server. It really ends when `attempt` gives up on it."""
    return await in_thread(lambda: within(DEADLINE_S, peer, work))


def as_json(reminder: Reminder, name: str | None) -> dict[str, Any]:
    return {
        "window": reminder.window,
        "part": part_of_day(reminder.window),
        "at": reminder.at.isoformat(),
        "name": name,
        "title": reminder.title,
        "message": reminder.message,
        "silent": reminder.silent,
        "follow_up": reminder.follow_up,
    }
