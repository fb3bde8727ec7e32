"""When the daemon syncs. The work runs on a thread, with its own connection to the log."""

import asyncio
import logging
import random
from collections.abc import Callable

from edge_agent.agent import Agent
from edge_agent.clock.system import DeviceClock
from edge_agent.clock.trust import ClockReading
from edge_agent.errors import EdgeAgentError
from edge_agent.sync.upload import Uploader
from edge_agent.system.threads import in_thread

logger = logging.getLogger(__name__)
_LOOK_EVERY_S = 3600
_HEALTH_EVERY_S = 18 * 3600
_FIRST_RETRY_S, _LONGEST_RETRY_S = 60, 6 * 3600


async def keep_syncing(open_agent: Callable[[], Agent], clock: DeviceClock) -> None:
    def sync() -> None:
        with open_agent() as agent:
            sync_if_due(agent, clock.read(), retry_refused=first_time)

    failures, first_time = 0, True
    while True:
        try:
            await in_thread(sync)
            failures, first_time, wait_s = 0, False, float(_LOOK_EVERY_S)
        except (EdgeAgentError, OSError) as error:
            if not failures:
                logger.warning("Summaries wait in the outbox: %s.", error)
            wait_s = retry_wait_s(failures, getattr(error, "retry_after_s", 0))
            failures += 1
        await asyncio.sleep(wait_s)


def retry_wait_s(failures: int, asked_s: float) -> float:
    """Jittered, so that a fleet does not come back all at once."""
    doubled_s = _FIRST_RETRY_S * 2 ** min(failures, 20)
    return min(max(doubled_s, asked_s), _LONGEST_RETRY_S) * random.uniform(1, 1.5)


def sync_if_due(agent: Agent, reading: ClockReading, *, retry_refused: bool = False) -> None:
    uploader = Uploader(agent, reading)
    if retry_refused:
        uploader.resend()
    sync_status = uploader.sync_status()
    silent_s = abs(reading.now.timestamp() - (sync_status.reached_at or 0))
    is_due = sync_status.waiting or sync_status.problem or silent_s > _HEALTH_EVERY_S
    if is_due or uploader.has_news():
        for window, reason in uploader.send().refused.items():
            logger.warning("The receiver refused the summary of window %d: %s.", window, reason)
