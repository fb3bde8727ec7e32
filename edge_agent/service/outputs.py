"""The connections that the daemon keeps for one person: to a receiver, and to Home Assistant."""

import asyncio
from functools import partial

from edge_agent.agent import Agent
from edge_agent.clock.system import DeviceClock
from edge_agent.notify.home_assistant import Sensors
from edge_agent.service.person import ServedPerson
from edge_agent.sync.schedule import keep_syncing


class Outputs:
    def __init__(self, person: ServedPerson, clock: DeviceClock) -> None:
        self._person, self._clock = person, clock
        self._settings: tuple[str | None, ...] = ()
        self._syncing: asyncio.Task[None] | None = None
        self._sensors: Sensors | None = None

    def advance(self) -> None:
        """None of it waits for a network."""
        person, reading = self._person, self._clock.read()
        with person.problems.about("connections"):
            self._follow_settings()
        if self._syncing and self._syncing.done():  # it ends only on an unexpected error
            with person.problems.about("sync", " Summaries wait in the outbox."):
                self._syncing.result()
            self._start_syncing()
        if self._sensors and person.may_remind(reading.uptime_s):
            with person.problems.about("sensors"):
                self._sensors.update(person.agent, reading.now)

    def _follow_settings(self) -> None:
        agent, config = self._person.agent, self._person.agent.config
        settings = config.upstream_url, config.upstream_token, config.mqtt_url, config.name
        if settings == self._settings:
            return
        self.close()
        self._settings = settings
        if config.upstream_url:
            self._start_syncing()
        if config.mqtt_url:
            self._sensors = Sensors(config.mqtt_url, agent.identifier(), config.name)

    def _start_syncing(self) -> None:
        open_agent = partial(Agent.open, self._person.home.folder)
        self._syncing = asyncio.create_task(keep_syncing(open_agent, self._clock))

    def close(self) -> None:
        if self._syncing:
            self._syncing.cancel()
        if self._sensors:
            self._sensors.close()
        self._syncing = self._sensors = None
