"""The real household, listener and visitor on a fast clock, with a plug that can be pulled."""

import asyncio
import inspect
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial, wraps
from typing import NamedTuple

from edge_agent import Agent, Reminder
from edge_agent.config.home import Home
from edge_agent.forecast.runtime import no_runtime
from edge_agent.service.household import Household
from edge_agent.service.scanner import Scanner
from tests.rig.fast import Air, HostClock, run_fast, true_time

DAY, HOUR = 86400, 3600
open_agent = partial(Agent.open, runtime=no_runtime)


class Sent(NamedTuple):
    name: str
    reminder: Reminder
    at: datetime  # truly
    clock_error_s: float


class Kit:
    def __init__(self, folder, synchronised=True, timeouts=None):
        self.home, self.air, self.sent = Home(folder), Air(), []
        self.clock = HostClock(self.home.clock_path, synchronised)
        self.household, self._timeouts, self._tasks = None, timeouts, []
        self._heartbeat = asyncio.Event()

    def add_person(self, name, handle=None, timezone="Europe/London", **settings):
        person = self.home.person(name, may_be_new=True)
        stated = {"timezone": timezone, "morning": "07:30", "evening": "22:00", "name": name}
        person.configure(stated | settings)
        with self.agent(name) as agent:
            if handle:
                agent.enrol(handle.address, handle.brand)
        return handle

    def agent(self, name=None):
        return open_agent(self.home.folder, name)

    def start(self):
        self.household = Household(self.home, self.clock, open_agent)
        self.household.refresh()
        scanner = Scanner(self.household, self.air, self._timeouts)
        self._tasks = [asyncio.create_task(job) for job in (self._remind(), scanner.run())]

    async def stop(self, *, cleanly=True):
        household = self.household
        if not cleanly:
            for person in household.people.values():
                person.agent._log.connection.close()
            household.people, household.brushes = {}, {}
        for task in self._tasks:
            task.cancel()
        for task in self._tasks:
            with suppress(asyncio.CancelledError):
                await task
        household.close()
        self._tasks = []

    async def cut_power(self, seconds, behind_s):
        """It comes back with no network, and a clock that is this much further behind."""
        await self.stop(cleanly=False)
        await asyncio.sleep(seconds)
        self.clock.boot(self.clock.error_s - behind_s)
        self.start()

    async def show(self, handle, seconds=120):
        """It lies nearby, awake."""
        await asyncio.sleep(0.01)
        for _ in range(seconds // 5):
            self.air.advertise(handle, handle.payload())
            await asyncio.sleep(5)
        self.beat()

    def beat(self):
        """The daemon's heartbeat, only when something has changed that it would notice."""
        self._heartbeat.set()

    async def _remind(self):
        while True:
            self._heartbeat.clear()
            reminders, wake = self.household.tick()
            now, truly = self.clock.read().now, datetime.fromtimestamp(true_time(), UTC)
            error_s = (now - truly).total_seconds()
            self.sent += [Sent(who.home.name, each, truly, error_s) for who, each in reminders]
            with suppress(TimeoutError):
                async with asyncio.timeout(max((wake - now).total_seconds(), 1)):
                    await self._heartbeat.wait()


async def until(moment):
    await asyncio.sleep(max(moment - true_time(), 0))


def on_a_kit(test):
    """Runs an async test on the fast clock, with a `Kit` as its first argument."""

    @wraps(test)
    def run(home, **fixtures):
        async def main():
            kit = Kit(home)
            try:
                await test(kit, **fixtures)
            finally:
                if kit._tasks:
                    await kit.stop()

        run_fast(main())

    kit, *others = inspect.signature(test).parameters.values()
    run.__signature__ = inspect.Signature([kit.replace(name="home"), *others])
    return run
