"""One person in the daemon. Whatever goes wrong for them is logged, and stops nobody else."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager

from edge_agent.agent import Agent
from edge_agent.agent.backups import Backups
from edge_agent.brush.brands import BRANDS
from edge_agent.brush.paired import Brush
from edge_agent.clock.system import DeviceClock
from edge_agent.clock.trust import ClockEpoch, ClockReading, Trust
from edge_agent.config.home import PersonFolder
from edge_agent.errors import EdgeAgentError
from edge_agent.notify.courier import Courier

logger = logging.getLogger(__name__)


class ProblemLog:
    """Says each lasting problem once, and again only after it has cleared."""

    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix
        self._said: dict[str, str] = {}

    def say(self, topic: str, problem: str | None) -> None:
        if problem and problem != self._said.get(topic):
            logger.error("%s%s", self._prefix, problem)
        self._said[topic] = problem or ""

    @contextmanager
    def about(self, topic: str, consequence: str = "") -> Iterator[None]:
        try:
            yield
        except (EdgeAgentError, OSError) as error:
            self.say(topic, f"{error}.{consequence}")
        else:
            self.say(topic, None)


class ServedPerson:
    def __init__(self, home: PersonFolder, agent: Agent, clock: DeviceClock) -> None:
        self.home, self.agent = home, agent
        self.courier = Courier(agent, lambda: clock.read().now)
        self.prefix = f"{home.name}: " if home.name else ""
        self.problems = ProblemLog(self.prefix)
        self.epoch: ClockEpoch | None = None
        self.brushes: list[Brush] = []
        self.overheard_from_s = math.inf  # since when a scanner could hear all their brushing
        self._file = home.database_path.stat().st_ino

    @property
    def has_moved(self) -> bool:
        """Erased, or the log is no longer the file that we hold open."""
        config, log = self.home.config_path, self.home.database_path
        return not (config.exists() and log.exists() and log.stat().st_ino == self._file)

    def may_remind(self, uptime_s: float) -> bool:
        return self.epoch is not None and not self.epoch.holds_reminders(uptime_s)

    def refresh_settings(self) -> None:
        with self.problems.about("settings", " The earlier settings stay in force."):
            if (config := self.home.config()) != self.agent.config:
                self.agent.configure(config)
                logger.info("%sLoaded the new settings.", self.prefix)

    def refresh_brushes(self, uptime_s: float) -> None:
        with self.problems.about("brushes"):
            self.brushes = self.agent.brush_states()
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
