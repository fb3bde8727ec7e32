"""Wakes the household when something is due, and delivers what it returns."""

import asyncio
import logging
import signal
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from apscheduler.schedulers.asyncio import AsyncIOScheduler

from edge_agent.brush.radio import Radio
from edge_agent.config.device import read_adapter
from edge_agent.config.home import Home
from edge_agent.service.household import Household
from edge_agent.service.outputs import Outputs
from edge_agent.service.person import ServedPerson
from edge_agent.service.problems import ProblemLog
from edge_agent.service.scanner import Scanner
from edge_agent.service.systemd import tell_systemd
from edge_agent.system.platform import need_bluez

logger = logging.getLogger(__name__)
_HEARTBEAT_S = 45
_FINISH_DELIVERY_S = 3


def serve(home: Home) -> None:
    """Run until SIGINT, SIGTERM or SIGHUP."""
    need_bluez()
    with Household.serving(home) as household:
        asyncio.run(Daemon(household, adapter=lambda: read_adapter(home)).run())


class Daemon:
    def __init__(
        self,
        household: Household,
        heartbeat_s: float = _HEARTBEAT_S,
        adapter: Callable[[], str | None] = lambda: None,
    ) -> None:
        self._household, self._heartbeat_s, self._adapter = household, heartbeat_s, adapter
        self._scheduler = AsyncIOScheduler(timezone=UTC)
        self._outputs: dict[ServedPerson, Outputs] = {}
        self._problems = ProblemLog()

    async def run(self) -> None:
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is not signal.SIG_IGN or number != signal.SIGHUP:  # nohup
                asyncio.get_running_loop().add_signal_handler(number, stop.set)
        self._scheduler.start()
        tell_systemd("READY=1")
        async with asyncio.TaskGroup() as tasks:
            scanner = tasks.create_task(self._keep_scanning())
            # The scheduler sleeps through clock steps, and knows nothing of other processes.
            while not stop.is_set():
                with self._problems.about("refreshing"):
                    self._household.refresh()
                await self._wake()
                for person in self._household.people.values():
                    person.back_up()
                tell_systemd("WATCHDOG=1")
                with suppress(TimeoutError):
                    await asyncio.wait_for(stop.wait(), self._heartbeat_s)
            tell_systemd("STOPPING=1")
            scanner.cancel()
        self._scheduler.shutdown(wait=False)
        await self._household.finish_deliveries(_FINISH_DELIVERY_S)
        for outputs in self._outputs.values():
            outputs.close()
        logger.info("Stopped.")

    async def _keep_scanning(self) -> None:
        while True:
            with self._problems.about("scanning", " Reminders and retries go on."):
                await self._scan_until_the_adapter_changes()
            if (task := asyncio.current_task()) and task.cancelling():
                return  # the error came from closing
            await asyncio.sleep(self._heartbeat_s)

    async def _scan_until_the_adapter_changes(self) -> None:
        adapter = self._adapter()
        scan = asyncio.create_task(Scanner(self._household, Radio(adapter=adapter)).run())
        try:
            while not scan.done() and self._adapter() == adapter:
                await asyncio.wait([scan], timeout=self._heartbeat_s)
        finally:
            scan.cancel()
            with suppress(asyncio.CancelledError):
                await scan

    async def _wake(self) -> None:
        with self._problems.about("waking"):
            self._deliver_and_schedule()

    def _deliver_and_schedule(self) -> None:
        self._follow_household()
        wake = self._household.wake()
        for outputs in self._outputs.values():
            outputs.advance()
        if wake:
            self._scheduler.add_job(
                self._wake,
                "date",
                run_date=datetime.now(UTC) + (wake - self._household.clock.read().now),
                id="wake",
                replace_existing=True,
                misfire_grace_time=None,
                max_instances=2,  # a job schedules its successor before it ends
            )

    def _follow_household(self) -> None:
        people = self._household.people.values()
        for gone in self._outputs.keys() - set(people):
            self._outputs.pop(gone).close()
        for person in set(people) - self._outputs.keys():
            self._outputs[person] = Outputs(person, self._household.clock)
