"""Everything that goes out for one person: reminders, summaries and sensors."""

import asyncio
from functools import partial

from edge_agent.agent import Agent
from edge_agent.clock.system import DeviceClock
from edge_agent.notify.courier import Courier
from edge_agent.notify.home_assistant import Sensors
from edge_agent.service.person import Resident
from edge_agent.sync.schedule import keep_syncing


class Outlets:
    def __init__(self, resident: Resident, clock: DeviceClock) -> None:
        self._resident, self._clock = resident, clock
        self.courier = Courier(resident.agent, lambda: clock.read().now)
        self._settings: tuple[str | None, ...] = ()
        self._syncing: asyncio.Task[None] | None = None
        self._sensors: Sensors | None = None

    def advance(self) -> None:
        """None of it waits for a network."""
        resident, reading = self._resident, self._clock.read()
        self._follow_settings()
        if not resident.may_remind(reading.uptime_s):
            return
        with resident.complaints.about("delivering"):
            self.courier.advance()
        if self._sensors:
            with resident.complaints.about("sensors"):
                self._sensors.update(resident.agent, reading.now)

    def close(self) -> None:
        self._disconnect()
        for task in self.courier.under_way.values():
            task.cancel()

    def _follow_settings(self) -> None:
        agent, config = self._resident.agent, self._resident.agent.config
        settings = config.upstream_url, config.upstream_token, config.mqtt_url, config.name
        if settings == self._settings:
            return
        self._disconnect()
        self._settings = settings
        if config.upstream_url:
            open_agent = partial(Agent.open, self._resident.home.folder)
            self._syncing = asyncio.create_task(keep_syncing(open_agent, self._clock))
        if config.mqtt_url:
            self._sensors = Sensors(config.mqtt_url, agent.identifier(), config.name)

    def _disconnect(self) -> None:
        if self._syncing:
            self._syncing.cancel()
        if self._sensors:
            self._sensors.close()
        self._syncing = self._sensors = None
