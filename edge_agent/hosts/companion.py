"""The agent inside a phone app, which rings its own alarms and may be killed at any time."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from edge_agent.agent import Agent
from edge_agent.agent.alarms import Schedule
from edge_agent.clock.system import system_reading
from edge_agent.config import Config
from edge_agent.config.home import Home, standard_names
from edge_agent.decide.decision import Upcoming
from edge_agent.errors import BundleError, ConfigError
from edge_agent.forecast.bundle import load_bundle
from edge_agent.forecast.runtime import Runtime, onnx_runtime
from edge_agent.routine.brushing import Brushing, check_moment, check_past
from edge_agent.store.deliveries import Status


class Companion:
    """Any thread may call it. Nothing is opened until the first call, and no call leaves work over.

    Whatever could move a reminder returns the new `Schedule`, for the coming `days`. `now` is the
    system's time unless it is given.
    """

    def __init__(
        self, folder: str | Path, days: int = 7, *, runtime: Runtime = onnx_runtime
    ) -> None:
        self._home, self._days, self._runtime = Home(folder), days, runtime
        self._lock = threading.RLock()
        self._agent: Agent | None = None

    def configure(self, settings: Mapping[str, Any], now: datetime | None = None) -> Schedule:
        """The first call needs `timezone`, `morning` and `evening`. None removes a setting."""
        changes = standard_names(settings, "the call")
        Config.check_names(changes)
        with self._lock:
            if bundle := changes.get("bundle"):  # a bad one must not be saved
                load_bundle(self._home.path_to(bundle))
            # There may be no settings yet, or broken ones that this call mends.
            with suppress(BundleError, ConfigError), self.agent() as agent:
                agent.settle_alarms(now or datetime.now(UTC))
            self._home.configure(changes)
            return self.schedule(now)

    def schedule(self, now: datetime | None = None) -> Schedule:
        """Call it when the app starts, the phone restarts, or the time zone changes."""
        with self._at(now) as (agent, now):
            return agent.schedule(now, self._days)

    def brushed(
        self, start: datetime, duration_s: float | None = None, now: datetime | None = None
    ) -> Schedule:
        with self._at(now) as (agent, now):
            check_past(start, now)
            agent.add_brushing(start, duration_s)
            return agent.schedule(now, self._days)

    def enrol(self, address: str, brand: str = "oral-b") -> None:
        with self.agent() as agent:
            agent.enrol(address, brand)

    def heard(self, address: str, payload: bytes, now: datetime | None = None) -> Schedule | None:
        """Take an advertisement. It returns a schedule only as a brushing begins or stops."""
        with self.agent() as agent:
            now = now or datetime.now(UTC)
            if address.upper() not in agent.brushes():
                return None
            agent.settle_alarms(now)
            brushing = agent.hear(address, payload, now)
            agent.save_heard(now)
            return agent.schedule(now, self._days) if brushing else None

    def listened(self, start: datetime, stop: datetime, now: datetime | None = None) -> Schedule:
        """Say that any brushing in this span has been passed on, so that a window can be missed."""
        with self._at(now) as (agent, now):
            check_moment(stop)
            agent.listened(start, min(stop, now))  # nobody has missed what is still to come
            return agent.schedule(now, self._days)

    def set_context(
        self, context: Mapping[str, str | bool | float], now: datetime | None = None
    ) -> Schedule:
        with self._at(now) as (agent, now):
            agent.set_context(context, now)
            return agent.schedule(now, self._days)

    def delivered(self, id: int, now: datetime | None = None) -> Schedule:
        return self._report(id, Status.DELIVERED, now)

    def tapped(self, id: int, now: datetime | None = None) -> Schedule:
        return self._report(id, Status.TAPPED, now)

    def failed(self, id: int, now: datetime | None = None) -> Schedule:
        """An alarm whose time has passed is taken to have rung, unless this says otherwise."""
        return self._report(id, Status.FAILED, now)

    def upcoming(self, now: datetime | None = None) -> Upcoming:
        """The next planned reminder and why, to show. It does not say if chance holds it back."""
        with self._at(now) as (agent, now):
            return agent.upcoming(now)

    def brushings(self, last: int | None = None) -> list[Brushing]:
        with self.agent() as agent:
            return agent.brushings(last)

    def sync(self) -> int:
        """Send summaries upstream, and say how many. It holds up no other call."""
        from edge_agent.sync.upload import Uploader

        with Agent.open(self._home.folder) as agent:
            return Uploader(agent, system_reading()).send().stored

    @contextmanager
    def agent(self) -> Iterator[Agent]:
        """The whole `Agent`, held from other threads. Call `schedule` afterwards."""
        with self._lock:
            if not self._home.config_path.exists():
                raise ConfigError(f"nobody is set up in {self._home.folder}; call configure first")
            if self._agent is None:
                self._agent = Agent.open(self._home.folder, runtime=self._runtime)
            elif (config := self._home.config()) != self._agent.config:
                self._agent.configure(config)
            yield self._agent

    def close(self) -> None:
        """It is never needed, and a later call opens the log again."""
        with self._lock:
            if self._agent:
                self._agent.close()
            self._agent = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _at(self, now: datetime | None) -> Iterator[tuple[Agent, datetime]]:
        with self.agent() as agent:
            agent.settle_alarms(now := now or datetime.now(UTC))
            yield agent, now

    def _report(self, id: int, status: Status, now: datetime | None) -> Schedule:
        with self._at(now) as (agent, now):
            agent.report_alarm(id, status, now)
            return agent.schedule(now, self._days)
