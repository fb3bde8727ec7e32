"""The agent: takes brushings and the time, and returns reminders. No loop, thread or network."""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self

from edge_agent.brush.oralb import decode
from edge_agent.brush.tracker import Tracker
from edge_agent.config import Config
from edge_agent.decide.decision import Decision, Reminder, Result, Upcoming
from edge_agent.decide.explain import explain
from edge_agent.decide.rules import due_at, reminder_for, result_at
from edge_agent.errors import InputError
from edge_agent.forecast.bundle import default_bundle, load_bundle
from edge_agent.forecast.runtime import Runtime, onnx_runtime
from edge_agent.home import Home
from edge_agent.learner import Learner, Models
from edge_agent.routine.brushing import Brushing, check_moment
from edge_agent.routine.windows import instant, locate
from edge_agent.store.database import Connection
from edge_agent.store.log import Log, WindowRow

_WHILE_MOTOR_RUNS = timedelta(seconds=5)
_STILL_PLANNED = (Result.SENT, Result.NOT_DRAWN, Result.WITHHELD)


class Agent:
    """One person's agent. Use it from one thread; several processes may share its database.

    Every time passed in needs a time zone. With no `database`, nothing outlives the agent.
    `seed` fixes the draws of a new database. `runtime` runs the network, for a host that has its
    own way to run ONNX.
    """

    def __init__(
        self,
        config: Config,
        database: str | Path | None = None,
        *,
        seed: int | None = None,
        runtime: Runtime = onnx_runtime,
    ) -> None:
        self._runtime = runtime
        self.configure(config)
        self._connection = Connection(None if database is None else Path(database))
        self._log = Log(self._connection.db)
        self._trackers: dict[str, Tracker] = {}
        self._unsaved: list[Brushing] = []
        with self._connection.transaction():
            self._seed = self._log.seed(secrets.token_hex(16) if seed is None else str(seed))
            self._load_brushes()

    @classmethod
    def open(cls, home: str | Path, *, runtime: Runtime = onnx_runtime) -> Self:
        """The agent of a home folder that `edge-agent init` has set up."""
        folder = Home(home)
        return cls(folder.config(), folder.database_path, runtime=runtime)

    def configure(self, config: Config) -> None:
        """A new time zone applies at once; other settings, from the next undecided window.

        If the bundle is refused, nothing changes.
        """
        self._bundle = load_bundle(Path(config.bundle)) if config.bundle else default_bundle()
        self._started_learner: Learner | None = None
        self.config = config

    def enrol(self, address: str) -> None:
        """Listen to this brush from now on. Frames from any other are ignored."""
        with self._writing():
            self._log.enrol(address.upper())
            self._load_brushes()

    def forget(self, address: str) -> None:
        """Stop listening to a brush. Its brushings stay."""
        with self._writing():
            if not self._log.forget(address.upper()):
                raise InputError(f"{address} is not a paired brush; `status` lists those that are")
            self._load_brushes()

    def hear(self, address: str, payload: bytes, at: datetime) -> Brushing | None:
        """Take an advertisement's manufacturer data, without its company id (0x00DC).

        Returns the brushing as saved so far, when the frame begins or stops one.
        """
        tracker = self._trackers.get(address.upper())
        if tracker is None or (reading := decode(payload)) is None:
            return None
        check_moment(at)
        brushings = tracker.feed(reading, at.timestamp())
        if not brushings:
            return None
        self._unsaved += brushings
        self._save_heard()
        return brushings[-1]

    def add_brushing(self, start: datetime, duration_s: float | None = None) -> bool:
        """Log a finished brushing, however late. False if it was there already."""
        return self.add_brushings([Brushing(start, duration_s)]) > 0

    def add_brushings(self, brushings: Iterable[Brushing]) -> int:
        """Log all of them or none. Returns how many were new."""
        with self._writing():
            return self._log.save_brushings(brushings, self.config.zone)

    def listened(self, start: datetime, stop: datetime) -> None:
        """Say that a brushing in this span would have been logged, so a window can be missed."""
        check_moment(start)
        check_moment(stop)
        if stop.timestamp() < start.timestamp():
            raise InputError(f"listening cannot stop at {stop}, before it starts at {start}")
        with self._writing():
            self._log.add_listening(start, stop, self.config.zone)

    def app_opened(self, at: datetime) -> None:
        """Log that the person opened the host app, which the network takes as an input."""
        check_moment(at)
        with self._writing():
            self._log.add_app_open(at, self.config.zone)

    def tick(self, now: datetime) -> list[Reminder]:
        """Do what is due, and return the reminders to deliver. None is ever returned twice."""
        now, window = self._locate(now)
        self._flush(now.timestamp())
        with self._writing():
            self._load_brushes()
            decision = self._decide(window, now)
            if decision.result or now < due_at(decision, self.config):
                return []
            result = self._result(decision, now)
            if result is not Result.ALREADY_BRUSHED and self._motor_is_running(now):
                return []  # too short to be a brushing yet, but likely to become one
            self._log.add_result(window, result, now, self.config.zone)
        return [reminder_for(decision, self.config, now)] if result is Result.SENT else []

    def undelivered(self, reminder: Reminder) -> None:
        """Say that a reminder never reached the person. It is not tried again."""
        with self._writing():
            self._log.mark_failed(reminder.window, self.config.zone)

    def next_wake(self, now: datetime) -> datetime:
        """When to call `tick` next. Calling it more often does no harm."""
        now, window = self._locate(now)
        with self._reading():
            decision = self._decided(window)
        if decision is None:
            return now
        if decision.result:
            return instant(window + 1, 0, self.config.zone)
        due = due_at(decision, self.config)
        if due <= now and self._motor_is_running(now):
            return now + _WHILE_MOTOR_RUNS
        return max(due, now)

    def upcoming(self, now: datetime) -> Upcoming:
        """The next planned reminder, and why. Asking decides nothing."""
        now, current = self._locate(now)
        with self._writing():
            window = current
            while True:
                decided = self._decided(window)
                decision = decided or self._learner.decide(window, now, current)
                when = max(now, due_at(decision, self.config))
                if not decision.result and self._result(decision, when) in _STILL_PLANNED:
                    break
                window += 1
        reminder = reminder_for(decision, self.config, now)
        provisional = window > current and not decided
        return Upcoming(reminder, provisional, explain(decision), decision)

    def models(self) -> Models:
        """Which forecaster and bundle are in use, and whether the network runs."""
        return self._learner.models()

    def brushes(self) -> list[str]:
        with self._reading():
            return self._log.brushes()

    def brushings(self, last: int | None = None) -> list[Brushing]:
        """Oldest first: all of them, or the `last` few."""
        with self._reading():
            return self._log.brushings(-1 if last is None else last)

    def decisions(self) -> list[Decision]:
        with self._reading():
            return self._log.decisions()

    def windows(self) -> list[WindowRow]:
        """Oldest first. A window that is not listed was unobserved."""
        with self._reading():
            return self._log.windows()

    def listened_until(self) -> datetime | None:
        with self._reading():
            return self._log.listened_until()

    def close(self) -> None:
        try:
            self._flush(float("inf"))
        finally:
            self._connection.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _learner(self) -> Learner:
        """Started on first use, since logging and listing need no model."""
        if self._started_learner is None:
            self._started_learner = Learner(
                self._log, self.config, self._bundle, self._runtime, self._seed
            )
        return self._started_learner

    def _locate(self, now: datetime) -> tuple[datetime, int]:
        """In UTC, since Python compares two times in one zone by their wall clocks."""
        check_moment(now)
        return now.astimezone(UTC), locate(now.astimezone(self.config.zone))[0]

    def _decided(self, window: int) -> Decision | None:
        latest = self._log.decisions(until=window, last=1)
        return latest[0] if latest and latest[0].window == window else None

    def _decide(self, window: int, now: datetime) -> Decision:
        """The window's decision. Making it closes the one before, if we slept through its time."""
        for latest in self._log.decisions(until=window, last=1):
            if latest.window == window:
                return latest
            if latest.result is None:
                result = self._result(latest, now)
                self._log.add_result(latest.window, result, now, self.config.zone)
        decision = self._learner.decide(window, now, window)
        self._log.add_decision(decision)
        return decision

    def _result(self, decision: Decision, now: datetime) -> Result:
        brushed = self._log.is_brushed(decision.window, self.config.zone)
        reminded = self._log.was_reminded(decision.window, self.config.zone)
        return result_at(now, decision, self.config, brushed=brushed, reminded=reminded)

    def _motor_is_running(self, now: datetime) -> bool:
        return any(tracker.is_running(now.timestamp()) for tracker in self._trackers.values())

    def _load_brushes(self) -> None:
        self._trackers = {
            address: self._trackers.get(address)
            or Tracker(address, *self._log.brushings(last=1, brush=address))
            for address in self._log.brushes()
        }

    def _flush(self, now: float) -> None:
        for tracker in self._trackers.values():
            self._unsaved += tracker.flush(now)
        self._save_heard()

    def _save_heard(self) -> None:
        """What cannot be written now, on a full disk say, waits for the next try."""
        if self._unsaved:
            self.add_brushings(self._unsaved)
            self._unsaved = []

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            with self._connection.transaction():
                yield
        except BaseException:
            if self._started_learner:
                self._started_learner.forget_cache()
            raise

    @contextmanager
    def _reading(self) -> Iterator[None]:
        with self._connection.transaction(write=False):
            yield
