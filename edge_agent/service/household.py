"""Everyone on this device, and the one clock that they share. It has no radio."""

import asyncio
import logging
import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from datetime import datetime, timedelta
from pathlib import Path

from edge_agent.agent import Agent
from edge_agent.brush.dating import ClockPair
from edge_agent.brush.history import Download
from edge_agent.brush.paired import Brush
from edge_agent.clock.system import DeviceClock
from edge_agent.clock.trust import HARMLESS_S, ClockReading, Source, Trust
from edge_agent.config.home import Home, PersonFolder
from edge_agent.config.suggestions import with_suggestions_for
from edge_agent.decide.decision import Reminder
from edge_agent.errors import AlreadyRunningError, EdgeAgentError
from edge_agent.service.person import ServedPerson
from edge_agent.service.problems import ProblemLog, describe_error
from edge_agent.system.lock import locked

logger = logging.getLogger(__name__)
_WAIT_FOR_DOCTOR_S = 1  # it takes the lock for a moment, to see if a daemon is running
_LONGEST_OUTAGE_S = 14 * 86400  # beyond this, it is likelier that an app has set the brush's clock


class Household:
    def __init__(
        self, home: Home, clock: DeviceClock, open_agent: Callable[[Path], Agent] = Agent.open
    ) -> None:
        self._home, self.clock, self._open_agent = home, clock, open_agent
        self.people: dict[Path, ServedPerson] = {}
        self.brushes: dict[str, tuple[ServedPerson, Brush]] = {}
        self.has_radio = True
        self.scanning_from_s = math.inf  # an uptime, since when `listened` has not been told
        self._problems: dict[Path, ProblemLog] = {}  # of those who could not be admitted

    @classmethod
    @contextmanager
    def serving(cls, home: Home, *, has_radio: bool = True) -> Iterator["Household"]:
        """Everyone whose log can be opened, with no other process serving them."""
        if not (everyone := home.everyone()):
            home.config()  # says what to do
        with sole_daemon(home), closing(cls(home, DeviceClock(home.clock_path))) as household:
            household.has_radio = has_radio
            if len(everyone) == 1:
                try:
                    household.admit(everyone[0])
                except Exception as error:  # their problem is then the command's
                    problem = with_suggestions_for(everyone[0], describe_error(error))
                    raise EdgeAgentError(problem) from None
            household.refresh()
            if not household.people:
                raise EdgeAgentError("nobody's log could be opened; see `edge-agent doctor`")
            yield household

    @property
    def has_failed(self) -> bool:
        logs = [*self._problems.values(), *(person.problems for person in self.people.values())]
        return any(log.has_failed for log in logs)

    def refresh(self) -> None:
        """Catch up with what other processes have done: people, settings and brushes."""
        for folder, person in list(self.people.items()):
            if person.has_moved:
                self.people.pop(folder).leave()
        for home in self._home.everyone():
            if home.folder not in self.people:
                with self._problems.setdefault(home.folder, ProblemLog(home)).about("opening"):
                    self.admit(home)
        for person in self.people.values():
            person.refresh_settings()
        if self.has_radio:
            self._refresh_brushes()

    def admit(self, home: PersonFolder) -> None:
        agent = self._open_agent(home.folder)
        try:
            agent.check_database()
        except BaseException:
            agent.close()
            raise
        self.people[home.folder] = ServedPerson(home, agent, self.clock)

    def tick(self) -> tuple[list[tuple[ServedPerson, Reminder]], datetime | None]:
        """The reminders to deliver, and when to tick next."""
        reminders, wakes = [], []
        for person in self.people.values():
            reading = self.clock.read()
            with person.at(reading, "deciding") as agent:
                if agent:
                    since_s = max(self.scanning_from_s, person.overheard_from_s)
                    since = _then(reading, since_s) if since_s < math.inf else None
                    reminders += [
                        (person, it) for it in agent.tick(reading.now, listening_since=since)
                    ]
                    wakes.append(agent.next_wake(reading.now))
        return reminders, min(wakes, default=None)

    def wake(self) -> datetime | None:
        """Decide, and start delivering what is due. Returns when to wake next."""
        reminders, wake = self.tick()
        for person in self.people.values():
            with person.problems.about("delivering"):
                for reminder in (reminder for owner, reminder in reminders if owner is person):
                    person.courier.post(reminder)
                if person.may_remind(self.clock.uptime_s()):
                    person.courier.advance()
        return wake

    async def wake_and_deliver(self) -> None:
        self.wake()
        await self.finish_deliveries()

    async def finish_deliveries(self, within_s: float | None = None) -> None:
        if tasks := [it for each in self.people.values() for it in each.courier.under_way.values()]:
            await asyncio.wait(tasks, timeout=within_s)

    def hear(self, address: str, payload: bytes) -> None:
        if address not in self.brushes:
            return
        (person, _), reading = self.brushes[address], self.clock.read()
        with person.at(reading, "hearing") as agent:
            brushing = agent and agent.hear(address, payload, reading.now)
            if brushing and brushing.end_seen and brushing.duration_s:
                logger.info("%sBrushed for %d s.", person.prefix, brushing.duration_s)

    def listened(self, start_s: float, stop_s: float) -> None:
        """Between two uptimes, which no step of the clock can disturb."""
        reading = self.clock.read()
        for person in self.people.values():
            with person.at(reading, "listening") as agent:
                if agent and (own_start_s := max(start_s, person.overheard_from_s)) < stop_s:
                    agent.listened(_then(reading, own_start_s), _then(reading, stop_s))

    def window_ended(self, start_s: float, stop_s: float) -> bool:
        """Whether anyone's did, between two uptimes."""
        reading = self.clock.read()
        start, stop = (_then(reading, it).timestamp() for it in (start_s, stop_s))
        calendars = (person.agent.config.calendar for person in self.people.values())
        return any(calendar.window_at(start) != calendar.window_at(stop) for calendar in calendars)

    def downloaded(self, address: str, download: Download, uptime_s: float) -> int:
        """Returns how many brushings were new."""
        if address not in self.brushes:
            return 0
        (person, _), new = self.brushes[address], 0
        with person.at(self.clock.read(), "downloading") as agent:
            if agent:
                self._ask_the_brush_the_time(person, address, download, uptime_s)
        reading = self.clock.read()
        with person.at(reading, "downloading") as agent:
            if agent and (new := agent.add_history(address, download, _then(reading, uptime_s))):
                logger.info("%sFetched %d from the brush's memory.", person.prefix, new)
        self._refresh_brushes()
        return new

    def unreachable(self, address: str, problem: str) -> None:
        if address in self.brushes:
            person, _ = self.brushes[address]
            person.problems.say(address, f"{address}: {problem}.")
            with person.problems.about("noting a failure"):
                person.agent.unreachable(address, problem)

    def close(self) -> None:
        for person in self.people.values():
            person.leave()

    def _refresh_brushes(self) -> None:
        self.brushes = {}
        for person in self.people.values():
            person.refresh_brushes(self.clock.uptime_s())
            self.brushes |= {brush.address: (person, brush) for brush in person.brushes}

    def _ask_the_brush_the_time(
        self, person: ServedPerson, address: str, download: Download, uptime_s: float
    ) -> None:
        """The brush's clock runs on through a power cut, so it knows how long ours stood still."""
        [brush] = (each for each in person.agent.brush_states() if each.address == address)
        reading, epoch = self.clock.read(), person.epoch
        if not epoch or epoch.true_boot is not None:
            return
        if not (brush.clock_pair and brush.clock and download.clock):
            return
        wrong = epoch.trust is Trust.WRONG
        is_wanted = wrong or reading.source is Source.NONE
        if not (is_wanted or reading.source is Source.BRUSH) or "synced_at" in brush.unconfirmed:
            return  # then it is the brush's clock that has changed
        now = ClockPair(_then(reading, uptime_s).timestamp(), download.clock)
        behind_s = brush.clock_pair.disagreement_s(now)
        if not -HARMLESS_S < now.at + behind_s - epoch.floor < _LONGEST_OUTAGE_S:
            return
        if wrong or (is_wanted and behind_s >= 0):
            doubt_s = brush.clock_doubt_s + now.at + behind_s - brush.clock_pair.at
            self.clock.set(reading.now + timedelta(seconds=behind_s), Source.BRUSH, doubt_s)
            logger.info("Set the time by the brush's clock: ours was %d s behind.", behind_s)
        elif not is_wanted and abs(behind_s) > HARMLESS_S:  # either brush's clock may have been set
            self.clock.set(reading.now, Source.BRUSH, math.inf)


def _then(reading: ClockReading, uptime_s: float) -> datetime:
    return reading.now - timedelta(seconds=reading.uptime_s - uptime_s)


def sole_daemon(home: Home, wait_s: float = _WAIT_FOR_DOCTOR_S) -> AbstractContextManager[None]:
    problem = f"edge-agent is already running on {home.folder}; stop that one first"
    return locked(home.lock_path, wait_s, AlreadyRunningError(problem))
