"""The agent: takes brushings and the time, and returns reminders. No loop, thread or network."""

import math
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self

from edge_agent.agent import alarms
from edge_agent.agent.learner import Learner, Models
from edge_agent.agent.live import LiveBrushings
from edge_agent.agent.reminders import ReminderLifecycle, digest
from edge_agent.agent.summary import Summary, summarise
from edge_agent.brush.brands import brand_named
from edge_agent.brush.history import Download
from edge_agent.clock.trust import ClockEpoch, ClockReading, Trust, assess_clock
from edge_agent.config import Config
from edge_agent.config.home import Home
from edge_agent.decide.decision import Decision, Reminder, Result, Upcoming
from edge_agent.decide.explain import explain
from edge_agent.decide.make import Difference, differences
from edge_agent.decide.rules import due_at
from edge_agent.errors import InputError
from edge_agent.forecast.bundle import default_bundle, load_bundle
from edge_agent.forecast.runtime import Runtime, onnx_runtime
from edge_agent.recommend.days import RECENT_DAYS, DaySeries
from edge_agent.routine.brushing import Brushing, check_moment
from edge_agent.routine.merge import Edit, Observation
from edge_agent.routine.windows import Outcome, instant, locate
from edge_agent.store.brushes import Brush
from edge_agent.store.database import Connection
from edge_agent.store.deliveries import Status
from edge_agent.store.store import Store
from edge_agent.store.tables import moment
from edge_agent.store.windows import WindowRow

_WHILE_HELD = timedelta(minutes=5)
_WHILE_MOTOR_RUNS = timedelta(seconds=5)
_MOST_DAYS_AHEAD = 30


class Agent:
    """One person's agent. Use it from one thread at a time; several processes may share its log.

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
        self._store = Store(self._connection.db)
        self._live = LiveBrushings(self._save_heard)
        self._epoch: ClockEpoch | None = None  # unless the clock is checked, it is believed
        self._held = False
        with self._connection.transaction():
            self._seed = self._store.seed(secrets.token_hex(16) if seed is None else str(seed))
            self._live.load(self._store)

    @classmethod
    def open(
        cls, home: str | Path, person: str | None = None, *, runtime: Runtime = onnx_runtime
    ) -> Self:
        """The agent of someone whom `edge-agent init` has set up in a home folder."""
        folder = Home(home).person(person)
        config = folder.config()
        with folder.opening_log() as path:
            return cls(config, path, runtime=runtime)

    def configure(self, config: Config) -> None:
        """A new time zone applies at once; other settings, from the next undecided window.

        If the bundle is refused, nothing changes.
        """
        self._bundle = load_bundle(Path(config.bundle)) if config.bundle else default_bundle()
        self._started: ReminderLifecycle | None = None
        self.config = config

    def enrol(self, address: str, brand: str = "oral-b", since: datetime | None = None) -> None:
        """Take this brush's frames from now on, and its stored brushings from `since`."""
        brush = Brush(address.upper(), brand_named(brand).name, _seconds(since) if since else 0)
        with self.writing():
            known = {each.address: each for each in self._store.brushes.all()}
            self._store.brushes.put(replace(known.get(brush.address, brush), since=brush.since))
            self._live.load(self._store)

    def forget(self, address: str) -> None:
        """Stop listening to a brush. Its brushings stay."""
        with self.writing():
            self._store.brushes.forget(address)
            self._live.load(self._store)

    def hear(self, address: str, payload: bytes, at: datetime) -> Brushing | None:
        """Take an advertisement: for Oral-B, its manufacturer data without the company id.

        Returns the brushing as saved so far, when the frame begins or stops one.
        """
        if not self._live.follows(address := address.upper()):
            return None
        return self._live.hear(address, payload, _seconds(at))

    def save_heard(self, now: datetime) -> None:
        """Save how far a brushing under way has got, as `tick` does."""
        self._live.flush(_seconds(now))

    def add_history(self, address: str, download: Download, at: datetime) -> int:
        """Take a brush's stored records, whose clock was read `at`. Returns how many were new."""
        self.save_heard(at)
        with self.writing() as store:
            return store.brushes.take(
                address, download, _seconds(at), self.config.zone, self._epoch
            )

    def unreachable(self, address: str, problem: str) -> None:
        """Note why a connection failed, for `status` and `doctor`."""
        with self.writing():
            if (brush := self._store.brushes.get(address)).problem != problem:
                self._store.brushes.put(replace(brush, problem=problem))

    def add_brushing(self, start: datetime, duration_s: float | None = None) -> bool:
        """Log a finished brushing, however late. False if it was there already."""
        return self.add_brushings([Brushing(start, duration_s)]) > 0

    def add_brushings(self, brushings: Iterable[Brushing]) -> int:
        """Log all of them or none. Returns how many were new."""
        with self.writing():
            return self._store.brushings.save(map(Observation.exact, brushings), self.config.zone)

    def correct_brushing(
        self, at: datetime, start: datetime | None = None, duration_s: float | None = None
    ) -> None:
        """Change the brushing that starts in the minute of `at`."""
        Brushing(start or at, duration_s)  # checks them
        self._edit(at, Edit(False, start and start.astimezone(self.config.zone), duration_s))

    def delete_brushing(self, at: datetime) -> None:
        """No download or import brings it back."""
        self._edit(at, Edit(deleted=True))

    def revert_brushing(self, at: datetime) -> None:
        """Undo a correction or a deletion."""
        self._edit(at, None)

    def listened(self, start: datetime, stop: datetime) -> None:
        """Say that a brushing in this span would have been logged, so a window can be missed."""
        span, windows = (_seconds(start), _seconds(stop)), self._store.windows
        if span[1] < span[0]:
            raise InputError(f"listening cannot stop at {stop}, before it starts at {start}")
        if self._trust is not Trust.WRONG:
            with self.writing():
                windows.add_span(windows.listening, *span, self.config.zone)

    def app_opened(self, at: datetime) -> None:
        """Log that the person opened the host app, which the network takes as an input."""
        with self.writing():
            self._store.windows.add_app_open(_seconds(at), self.config.zone)

    def set_context(self, context: Mapping[str, str | bool | float], at: datetime) -> None:
        """The person's circumstances, for the learned policy: text, flags, or numbers from -1 to 1.

        They hold until the next call, or for 12 hours.
        """
        with self.writing():
            self._store.context.put(context, _seconds(at))

    def check_clock(self, reading: ClockReading) -> ClockEpoch:
        """For a device with no clock battery: call it before passing in a time from `reading`.

        It re-dates what was logged before a step, and holds reminders while the time is wrong.
        """
        epoch = self._epoch
        if epoch is None or assess_clock(epoch, reading, epoch.floor).epoch != epoch:
            self._live.flush(math.inf)
            with self.writing():
                epoch = self._store.follow_clock(reading, self.config.zone)
                self._live.load(self._store, afresh=True)
        self._epoch, self._held = epoch, epoch.holds_reminders(reading.uptime_s)
        return epoch

    def judge_clock(self, reading: ClockReading) -> ClockEpoch:
        """What `check_clock` would return, changing nothing."""
        with self.reading():
            return self._store.judge_clock(reading).epoch

    def tick(self, now: datetime) -> list[Reminder]:
        """Do what is due, and return the reminders to deliver. None is ever returned twice."""
        now, window = self._locate(now)
        self._live.flush(now.timestamp())
        with self.writing():
            self._live.load(self._store)
            if self._held:
                return []
            dispatcher = self._dispatcher
            decision = dispatcher.decide(window, now)
            if decision.is_settled or now < dispatcher.due(decision):
                return []
            decision = dispatcher.learner.reprice(decision, now)
            result = dispatcher.result(decision, now)
            if result is not Result.ALREADY_BRUSHED and self._motor_is_running(now):
                return []  # too short to be a brushing yet, but likely to become one
            dispatcher.settle(decision, result, now)
            return [dispatcher.reminder(decision, now)] if result is Result.SENT else []

    def undelivered(self, reminder: Reminder) -> None:
        """Say that a reminder never reached the person. It is not tried again."""
        with self.writing():
            self._store.decisions.mark_failed(
                reminder.window, self.config.zone, follow_up=reminder.follow_up
            )

    def next_wake(self, now: datetime) -> datetime:
        """When to call `tick` next. Calling it more often does no harm."""
        now, window = self._locate(now)
        if self._held:
            return now + _WHILE_HELD
        with self.reading():
            decision = self._store.decisions.of(window)
        if decision is None:
            return now
        if decision.is_settled:
            return instant(window + 1, 0, self.config.zone)
        due = due_at(decision, self.config, follow_up=decision.awaits_follow_up)
        if due <= now and self._motor_is_running(now):
            return now + _WHILE_MOTOR_RUNS
        return max(due, now)

    def upcoming(self, now: datetime) -> Upcoming:
        """The next planned reminder, and why. Asking decides nothing."""
        now, current = self._locate(now)
        with self.writing():
            decision = next(self._dispatcher.planned(current, now))
            reminder = self._dispatcher.reminder(decision, now)
            provisional = decision.window > current and not self._store.decisions.of(
                decision.window
            )
        return Upcoming(reminder, provisional, explain(decision), decision)

    def schedule(self, now: datetime, days: int) -> alarms.Schedule:
        """In place of `tick`, for a host that rings its own alarms. `Companion` is built on it."""
        if not 0 < days <= _MOST_DAYS_AHEAD:
            raise InputError(f"alarms can be had for 1 to {_MOST_DAYS_AHEAD} days, not {days}")
        self.settle_alarms(now)
        with self.writing():
            return alarms.schedule(self._dispatcher, self._locate(now)[0], days)

    def settle_alarms(self, now: datetime) -> None:
        """Log those whose time has passed. Call it before telling the agent anything new."""
        with self.writing():
            alarms.catch_up(self._dispatcher, self._locate(now)[0])

    def report_alarm(self, id: int, status: Status, at: datetime) -> None:
        with self.writing():
            alarms.report(self._dispatcher, id, status, self._locate(at)[0])

    def models(self) -> Models:
        """Which forecaster and bundle are in use, and whether the network runs."""
        return self._dispatcher.learner.models()

    def brushes(self) -> list[str]:
        return [brush.address for brush in self.brush_states()]

    def brush_states(self) -> list[Brush]:
        with self.reading():
            return self._store.brushes.all()

    def brushings(self, last: int | None = None) -> list[Brushing]:
        """Oldest first: all of them, or the `last` few."""
        with self.reading():
            return self._store.brushings.all(-1 if last is None else last)

    def decisions(self) -> list[Decision]:
        with self.reading():
            return self._store.decisions.all()

    def windows(self) -> list[WindowRow]:
        """Oldest first. A window that is not listed was unobserved."""
        with self.reading():
            return self._store.windows.rows()

    def day_series(self, now: datetime) -> DaySeries:
        """The last weeks' finished days, for a `Recommender` that was trained on brushing."""
        today = self._locate(now)[1] // 2 * 2
        windows = range(today - 2 * RECENT_DAYS, today)
        with self.reading() as store:
            brushings = [each for window in windows for each in store.brushings.in_window(window)]
            rows = store.windows.rows(windows.start, today)
        seen = {row.window for row in rows if row.outcome is not Outcome.UNOBSERVED}
        dated = [brushing for brushing in brushings if not brushing.time_uncertain]
        return DaySeries.of_brushings(dated, set(windows) - seen, windows)

    def listened_until(self) -> datetime | None:
        with self.reading():
            return moment(self._store.windows.listening.until())

    def check_database(self) -> None:
        """Read all of it, and raise `StoreError` if it is damaged."""
        self._connection.check()

    def summaries(self, now: datetime, days: int | None = None) -> list[Summary]:
        """One for each window that has ended and has anything logged, or for their last `days`."""
        with self.reading():
            rows = self._store.windows.rows(stop=self._locate(now)[1])
            if rows and days:
                rows = [row for row in rows if row.window > rows[-1].window - 2 * days]
            return [summarise(self._store, row.window, self.config.zone) for row in rows]

    def audit(self) -> list[Difference]:
        """Make each logged decision again from its logged inputs, and list what differs."""
        return [each for decision in self.decisions() for each in differences(decision, self._seed)]

    def identifier(self) -> str:
        """Tells this log from others, and says nothing of its person or its draws."""
        return digest(self._seed, "log")

    @contextmanager
    def writing(self) -> Iterator[Store]:
        """One transaction, for the parts of this package that are built around an agent."""
        try:
            with self._connection.transaction():
                yield self._store
        except BaseException:
            if self._started:
                self._started.learner.forget_cache()
            raise

    @contextmanager
    def reading(self) -> Iterator[Store]:
        with self._connection.transaction(write=False):
            yield self._store

    def close(self) -> None:
        try:
            self._live.flush(math.inf)
        finally:
            self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _dispatcher(self) -> ReminderLifecycle:
        """Started on first use, since logging and listing need no model."""
        if self._started is None:
            learner = Learner(self._store, self.config, self._bundle, self._runtime, self._seed)
            self._started = ReminderLifecycle(self._store, self.config, learner, self._seed)
        return self._started

    @property
    def _trust(self) -> Trust:
        return self._epoch.trust if self._epoch else Trust.CONFIRMED

    def _locate(self, now: datetime) -> tuple[datetime, int]:
        """In UTC, since Python compares two times in one zone by their wall clocks."""
        check_moment(now)
        return now.astimezone(UTC), locate(now.astimezone(self.config.zone))[0]

    def _motor_is_running(self, now: datetime) -> bool:
        return self._live.motor_is_running(now.timestamp())

    def _save_heard(self, brushings: list[Brushing]) -> None:
        wrong, provisional = self._trust is Trust.WRONG, self._trust is not Trust.CONFIRMED
        reports = [Observation.exact(replace(each, time_uncertain=wrong)) for each in brushings]
        with self.writing():
            self._store.brushings.save(reports, self.config.zone, unconfirmed=provisional)

    def _edit(self, at: datetime, edit: Edit | None) -> None:
        with self.writing():
            self._store.brushings.edit(_seconds(at), edit, self.config.zone)


def _seconds(at: datetime) -> float:
    check_moment(at)
    return at.timestamp()
