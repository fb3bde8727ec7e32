"""One person in the daemon. Whatever goes wrong for them is logged, and stops nobody else."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from edge_agent.agent import Agent
from edge_agent.agent.backups import Backups
from edge_agent.brush.brands import BRANDS, brand_named
from edge_agent.brush.paired import Brush
from edge_agent.clock.system import DeviceClock
from edge_agent.clock.trust import ClockEpoch, ClockReading, Trust
from edge_agent.config.home import PersonFolder
from edge_agent.notify.courier import Courier
from edge_agent.service.problems import ProblemLog

logger = logging.getLogger(__name__)
_WAIT_FOR_LOCK_S = 2  # everyone waits meanwhile, and the next heartbeat tries again


class ServedPerson:
    def __init__(self, home: PersonFolder, agent: Agent, clock: DeviceClock) -> None:
        self.home, self.agent = home, agent
        self.problems = ProblemLog(home)
        self.prefix = self.problems.prefix
        self.courier = Courier(agent, lambda: clock.read().now, self.problems.failed)
        self.epoch: ClockEpoch | None = None
        self.brushes: list[Brush] = []
        self.overheard_from_s = math.inf  # since when a scanner could hear all their brushing
        self._file = home.database_path.stat().st_ino

    @property
    def has_moved(self) -> bool:
        """Erased, or the log is no longer the file that we hold open."""
        with suppress(OSError):
            is_same_log = self.home.database_path.stat().st_ino == self._file
            return not (is_same_log and self.home.config_path.exists())
        return True

    def may_remind(self, uptime_s: float) -> bool:
        return self.epoch is not None and not self.epoch.holds_reminders(uptime_s)

    def refresh_settings(self) -> None:
        with self.problems.about("settings", " The earlier settings stay in force."):
            if (config := self.home.config()) != self.agent.config:
                self.agent.configure(config)
                logger.info("%sLoaded the new settings.", self.prefix)

    def refresh_brushes(self, uptime_s: float) -> None:
        with self.problems.about("brushes"):
            self.brushes = [it for it in self.agent.brush_states() if brand_named(it.brand)]
        audible = self.brushes and all(BRANDS[brush.brand].broadcasts for brush in self.brushes)
        self.overheard_from_s = min(self.overheard_from_s, uptime_s) if audible else math.inf
        unpaired = None if self.brushes else "No brush is paired yet; run `edge-agent pair`."
        self.problems.say("unpaired", unpaired)
        for brush in self.brushes:
            low = f"The battery of {brush.address} is low; charge it."
            self.problems.say(f"battery {brush.address}", low if brush.battery_is_low else None)

    def back_up(self) -> None:
        backups = Backups(self.home)
        with self.problems.about("backup", " No backup was made."):
            if backups.is_due():
                with self.home.editing(_WAIT_FOR_LOCK_S):
                    backups.make()

    @contextmanager
    def at(self, reading: ClockReading, topic: str) -> Iterator[Agent | None]:
        """The agent, once it has caught up with the clock. None if it could not."""
        agent = None
        with self.problems.about("re-dating"):
            self.epoch, agent = self.agent.check_clock(reading), self.agent
            wrong = "The clock is wrong, so reminders are held; see `edge-agent doctor`."
            self.problems.say("clock", wrong if self.epoch.trust is Trust.WRONG else None)
        with self.problems.about(topic):
            yield agent

    def leave(self) -> None:
        for task in self.courier.under_way.values():
            task.cancel()
        with self.problems.about("closing"):
            self.agent.close()
