"""Wakes the agent when something is due, and delivers what it returns."""

import asyncio
import logging
import signal
from contextlib import suppress
from datetime import UTC, datetime

from apscheduler.schedulers.asyncio import AsyncIOScheduler

from edge_agent.agent import Agent
from edge_agent.decide.decision import Reminder
from edge_agent.errors import DeliveryError, EdgeAgentError
from edge_agent.home import Home
from edge_agent.notify import Notifier
from edge_agent.notify.command import CommandNotifier
from edge_agent.notify.console import ConsoleNotifier
from edge_agent.service.listener import Listener
from edge_agent.service.lock import sole_daemon

log = logging.getLogger(__name__)
_HEARTBEAT_S = 30
_FINISH_DELIVERY_S = 3


def serve(home: Home) -> None:
    """Run until SIGINT, SIGTERM or SIGHUP."""
    config = home.config()
    with sole_daemon(home), Agent(config, home.database_path) as agent:
        asyncio.run(Daemon(home, agent).run())


class Daemon:
    def __init__(self, home: Home, agent: Agent, heartbeat_s: float = _HEARTBEAT_S) -> None:
        self._home, self._agent, self._heartbeat_s = home, agent, heartbeat_s
        self._scheduler = AsyncIOScheduler(timezone=UTC)
        self._deliveries: set[asyncio.Task[None]] = set()
        self._config_complaint = ""

    async def run(self) -> None:
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is not signal.SIG_IGN or number != signal.SIGHUP:  # nohup
                asyncio.get_running_loop().add_signal_handler(number, stop.set)
        if not self._agent.brushes():
            log.warning("No brush is paired yet; run `edge-agent pair`.")
        self._scheduler.start()
        async with asyncio.TaskGroup() as tasks:
            listener = tasks.create_task(Listener(self._agent).run())
            # The scheduler sleeps through clock steps, and knows nothing of other processes.
            while not stop.is_set():
                await self._wake()
                with suppress(TimeoutError):
                    await asyncio.wait_for(stop.wait(), self._heartbeat_s)
            listener.cancel()
        self._scheduler.shutdown(wait=False)
        if self._deliveries:
            await asyncio.wait(self._deliveries, timeout=_FINISH_DELIVERY_S)
        log.info("Stopped.")

    async def _wake(self) -> None:
        self._reload_config()
        try:
            now = datetime.now(UTC)
            for reminder in self._agent.tick(now):
                delivery = asyncio.create_task(self._deliver(reminder))
                self._deliveries.add(delivery)
                delivery.add_done_callback(self._deliveries.discard)
            self._scheduler.add_job(
                self._wake,
                "date",
                run_date=self._agent.next_wake(now),
                id="wake",
                replace_existing=True,
                misfire_grace_time=None,
                max_instances=2,  # a job schedules its successor before it ends
            )
        except EdgeAgentError as error:
            log.error("%s", error)

    def _reload_config(self) -> None:
        try:
            if (config := self._home.config()) != self._agent.config:
                self._agent.configure(config)
                log.info("Loaded the new settings.")
        except (EdgeAgentError, OSError) as error:
            if str(error) != self._config_complaint:
                log.error("%s. The earlier settings stay in force.", error)
            self._config_complaint = str(error)
        else:
            self._config_complaint = ""

    async def _deliver(self, reminder: Reminder) -> None:
        delivered = await _send(ConsoleNotifier(), reminder)
        if command := self._agent.config.notify_command:
            # With a command, nobody is expected to be watching the console.
            delivered = await _send(CommandNotifier(command), reminder)
        if not delivered:
            self._agent.undelivered(reminder)


async def _send(notifier: Notifier, reminder: Reminder) -> bool:
    try:
        await notifier.send(reminder)
    except DeliveryError as error:
        log.error("The reminder was not delivered: %s", error)
        return False
    return True
