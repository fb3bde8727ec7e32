"""The agent: takes brushings and the time, and returns reminders. No loop, thread or network."""

import math
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self

from edge_agent.agent import alarms, downloads, edits, imports, redating
from edge_agent.agent.brushings import regroup, save
from edge_agent.agent.deliveries import DeliveryQueue
from edge_agent.agent.learner import Models
from edge_agent.agent.live import LiveBrushings
from edge_agent.agent.log import Log
from edge_agent.agent.reminders import ReminderLifecycle
from edge_agent.agent.study import Study
from edge_agent.agent.summary import Summary, revision_of, summarise
from edge_agent.brush.brands import brand_named
from edge_agent.brush.history import Download
from edge_agent.brush.paired import Brush
from edge_agent.clock.trust import ClockEpoch, ClockReading, Trust, assess_clock
from edge_agent.config import Config
from edge_agent.config.home import Home
from edge_agent.decide.decision import Decision, Reminder, Upcoming
from edge_agent.decide.explain import explain
from edge_agent.decide.make import Difference, differences
from edge_agent.decide.whether.context import context_features
from edge_agent.errors import InputError
from edge_agent.forecast.bundle import Bundle, default_bundle, load_bundle
from edge_agent.forecast.runtime import Runtime, onnx_runtime
from edge_agent.recommend.days import RECENT_DAYS, DaySeries
from edge_agent.routine.brushing import EARLIEST, Account, Brushing, check_moment
from edge_agent.routine.merge import shown
from edge_agent.routine.observation import Edit, Observation
from edge_agent.routine.windows import Outcome, locate
from edge_agent.store.brushings import Change
from edge_agent.store.deliveries import APP, Delivery, Status
from edge_agent.store.imports import Import
from edge_agent.store.tables import moment
from edge_agent.store.windows import WindowRow

_WHILE_HELD = timedelta(minutes=5)
_WHILE_MOTOR_RUNS = timedelta(seconds=5)
_WHILE_UNWATCHED = timedelta(minutes=2)
_MOST_DAYS_AHEAD = 30
_SUMMARIES_AT_ONCE = 100


class Agent:
    """One person's agent. Use it from one thread at a time; several processes may share its log.

    Every time passed in needs a time zone. With no `database`, nothing outlives the agent.
    `seed` fixes the draws of a new database. `runtime` runs the network, for a host that has its
    own way to run ONNX. With `only_reading`, a read-only or full disk will do, and keeps nothing.
    """

    def __init__(
        self,
        config: Config,
        database: str | Path | None = None,
        *,
        seed: int | None = None,
        runtime: Runtime = onnx_runtime,
        only_reading: bool = False,
    ) -> None:
        bundle, fresh = _bundle(config), secrets.token_hex(16) if seed is None else str(seed)
        self._log = Log(config, None if database is None else Path(database), fresh, only_reading)
        self._runtime, self._reminders = runtime, ReminderLifecycle(self._log, bundle, runtime)
        self._live = LiveBrushings(self._save_heard)
        self._epoch: ClockEpoch | None = None  # unless the clock is checked, it is believed
        self._held = False
        with self._log.writing() as store:
            self._live.load(store)
            Study(self._log).follow_settings()
            if store.must_regroup():
                regroup(self._log)

    @classmethod
    def open(
        cls,
        home: str | Path,
        person: str | None = None,
        *,
        runtime: Runtime = onnx_runtime,
        only_reading: bool = False,
    ) -> Self:
        """The agent of someone whom `edge-agent init` has set up in a home folder."""
        folder = Home(home).person(person)
        config = folder.config()
        with folder.opening_log() as path:
            return cls(config, path, runtime=runtime, only_reading=only_reading)

    @property
    def config(self) -> Config:
        return self._log.config

    def configure(self, config: Config) -> None:
        """A new time zone applies at once; other settings, from the next undecided window.

        If the bundle is refused, nothing changes.
        """
        self._reminders = ReminderLifecycle(self._log, _bundle(config), self._runtime)
        self._log.config = config
        with self._log.writing():  # which moves the windows, if the settings call for it
            Study(self._log).follow_settings()

    def enrol(self, address: str, brand: str = "oral-b", since: datetime | None = None) -> None:
        """Take this brush's frames from now on, and its stored brushings from `since`."""
        brush = Brush(address.upper(), brand_named(brand).name, _seconds(since) if since else 0)
        with self._log.writing() as store:
            known = {each.address: each for each in store.brushes.all()}
            store.brushes.put(replace(known.get(brush.address, brush), since=brush.since))
            self._live.load(store)

    def forget(self, address: str) -> None:
        """Stop listening to a brush. Its brushings stay."""
        with self._log.writing() as store:
            store.brushes.forget(address)
            self._live.load(store)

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
        with self._log.writing():
            return downloads.take(self._log, address, download, _seconds(at), self._epoch)

    def unreachable(self, address: str, problem: str) -> None:
        """Note why a connection failed, for `status` and `doctor`."""
        with self._log.writing() as store:
            if (brush := store.brushes.get(address)).problem != problem:
                store.brushes.put(replace(brush, problem=problem))

    def add_brushing(self, start: datetime, duration_s: float | None = None) -> bool:
        """Log a finished brushing, however late. False if it was there already."""
        return self.add_brushings([Brushing(start, duration_s)]) > 0

    def add_brushings(self, brushings: Iterable[Brushing], *, keep_offsets: bool = False) -> int:
        """Log all of them or none. Returns how many were new.

        With `keep_offsets`, each stays on its own wall clock, and not the person's present one.
        """
        with self._log.writing():
            return save(
                self._log, map(Observation.exact, brushings), keep_offsets=keep_offsets
            ).added

    def enter_brushing(self, account: Account) -> edits.Entered:
        """For one that the person has just typed, which also overrules their own deletion."""
        with self._log.writing():
            return edits.enter(self._log, account)

    def import_brushings(
        self, accounts: Sequence[Account], name: str, dry_run: bool = False
    ) -> imports.Imported:
        """Log all of them or none, so that `undo_import` can take them out again."""
        return imports.take(self._log, accounts, name, dry_run=dry_run)

    def undo_import(self, number: int) -> Change:
        with self._log.writing():
            return imports.undo(self._log, number)

    def imports(self) -> list[Import]:
        with self._log.reading() as store:
            return store.imports.all()

    def brushing_at(self, at: datetime) -> Brushing:
        """The one that starts in that minute. With no time zone, `at` is as `log` shows it."""
        with self._log.reading():
            return shown(edits.group_at(self._log, at))

    def correct_brushing(
        self, at: datetime, start: datetime | None = None, duration_s: float | None = None
    ) -> Brushing:
        """Change the one that `brushing_at` finds. Returns it as it now is."""
        Brushing(start or EARLIEST, duration_s)  # checks them
        return self._edit(at, Edit(False, start and start.replace(microsecond=0), duration_s))

    def delete_brushing(self, at: datetime) -> Brushing:
        """No download or import brings it back."""
        return self._edit(at, Edit(deleted=True))

    def revert_brushing(self, at: datetime) -> Brushing:
        """Undo a correction or a deletion."""
        return self._edit(at, None)

    def listened(self, start: datetime, stop: datetime) -> None:
        """Say that a brushing in this span would have been logged, so a window can be missed."""
        if _seconds(stop) < _seconds(start):
            raise InputError(f"listening cannot stop at {stop}, before it starts at {start}")
        if self._trust is not Trust.WRONG:
            with self._log.writing() as store:
                store.windows.listening.add(start.timestamp(), stop.timestamp())

    def app_opened(self, at: datetime) -> None:
        """Log that the person opened the host app, which the network takes as an input."""
        with self._log.writing() as store:
            store.windows.add_app_open(self._locate(at)[1], at.timestamp())

    def set_context(self, context: Mapping[str, str | bool | float], at: datetime) -> None:
        """The person's circumstances, for the learned policy: text, flags, or numbers from -1 to 1.

        They hold until the next call, or for 12 hours.
        """
        with self._log.writing() as store:
            store.context.put(context_features(context, store.context.names()), _seconds(at))

    def check_clock(self, reading: ClockReading) -> ClockEpoch:
        """For a device with no clock battery: call it before passing in a time from `reading`.

        It re-dates what was logged before a step, and holds reminders while the time is wrong.
        """
        epoch = self._epoch
        if epoch is None or assess_clock(epoch, reading, epoch.floor).epoch != epoch:
            self._live.flush(math.inf)
            with self._log.writing() as store:
                epoch = redating.follow_clock(self._log, reading)
                self._live.load(store, afresh=True)
        self._epoch, self._held = epoch, epoch.holds_reminders(reading.uptime_s)
        return epoch

    def judge_clock(self, reading: ClockReading) -> ClockEpoch:
        """What `check_clock` would return, changing nothing."""
        with self._log.reading() as store:
            return redating.clock_change(store, reading).epoch

    def tick(self, now: datetime, *, listening_since: datetime | None = None) -> list[Reminder]:
        """Do what is due, and return the reminders to deliver. None is ever returned twice.

        `listening_since` stands in for a call to `listened` up to now, and writes nothing.
        """
        now, window = self._locate(now)
        self._live.flush(now.timestamp())
        with self._log.writing() as store:
            self._live.load(store)
            if self._held:
                return []
            running = self._live.motor_is_running(now.timestamp())
            return self._reminders.release(
                window, now, motor_is_running=running, listening_since=listening_since
            )

    def undelivered(self, reminder: Reminder) -> None:
        """Say that a reminder never reached the person. It is not tried again."""
        self.deliveries().record(Delivery(reminder.id, APP, Status.FAILED), reminder.at)

    def deliveries(self) -> DeliveryQueue:
        """For a host that carries reminders to notifiers, as the daemon does."""
        return DeliveryQueue(self._reminders)

    def next_wake(self, now: datetime) -> datetime:
        """When to call `tick` next. Calling it more often does no harm."""
        now, window = self._locate(now)
        if self._held:
            return now + _WHILE_HELD
        with self._log.reading() as store:
            if (decision := store.decisions.of(window)) is None:
                return now
            if decision.is_settled:
                return self._log.calendar.start(window + 1)
            due = self._reminders.release_time(decision)
            if due <= now and self._reminders.waits_for_listening(decision, now):
                return now + _WHILE_UNWATCHED
        if due <= now and self._live.motor_is_running(now.timestamp()):
            return now + _WHILE_MOTOR_RUNS
        return max(due, now)

    def upcoming(self, now: datetime) -> Upcoming:
        """The next planned reminder, and why. Asking decides nothing."""
        now, current = self._locate(now)
        with self._log.writing() as store:
            decision = next(self._reminders.planned(current, now))
            reminder = self._reminders.reminder(decision, decision.pending_id, now)
            undecided = not store.decisions.of(decision.window)
        return Upcoming(
            reminder, undecided and decision.window > current, explain(decision), decision
        )

    def schedule(self, now: datetime, days: int, *, restarted: bool = False) -> alarms.Schedule:
        """In place of `tick`, for a host that rings its own alarms. `Companion` is built on it."""
        if not 0 < days <= _MOST_DAYS_AHEAD:
            raise InputError(f"alarms can be had for 1 to {_MOST_DAYS_AHEAD} days, not {days}")
        now, current = self._locate(now)
        with self._log.writing():
            running = self._live.motor_is_running(now.timestamp())
            return alarms.schedule(
                self._reminders, current, now, days, motor_is_running=running, restarted=restarted
            )

    def settle_alarms(self, now: datetime, *, date_is_right: bool = False) -> None:
        """Log those whose time has passed. Call it before telling the agent anything new."""
        with self._log.writing():
            alarms.settle(self._reminders, self._locate(now)[0], date_is_right=date_is_right)

    def report_alarm(self, id: int, status: Status, at: datetime) -> None:
        with self._log.writing():
            alarms.report(self._reminders, id, status, self._locate(at)[0])

    def models(self) -> Models:
        """Which forecaster and bundle are in use, and whether the network runs."""
        return self._reminders.learner.models()

    def brushes(self) -> list[str]:
        return [brush.address for brush in self.brush_states()]

    def brush_states(self) -> list[Brush]:
        with self._log.reading() as store:
            return store.brushes.all()

    def brushings(self, last: int | None = None) -> list[Brushing]:
        """Oldest first: all of them, or the `last` few."""
        with self._log.reading() as store:
            return store.brushings.all(-1 if last is None else last)

    def has_brushed(self, window: int) -> bool:
        with self._log.reading():
            return self._reminders.is_answered(window)

    def decisions(self) -> list[Decision]:
        with self._log.reading() as store:
            return store.decisions.all()

    def windows(self) -> list[WindowRow]:
        """Oldest first. A window that is not listed was unobserved."""
        with self._log.reading() as store:
            return store.windows.rows()

    def day_series(self, now: datetime) -> DaySeries:
        """The last weeks' finished days, for a `Recommender` that was trained on brushing."""
        today = self._locate(now)[1] // 2 * 2
        windows = range(today - 2 * RECENT_DAYS, today)
        with self._log.reading() as store:
            brushings = [each for window in windows for each in store.brushings.in_window(window)]
            rows = store.windows.rows(windows.start, today)
        seen = {row.window for row in rows if row.outcome is not Outcome.UNOBSERVED}
        dated = [it for it in brushings if not it.time_is_guess and locate(it.start)[0] in windows]
        return DaySeries.of_brushings(dated, set(windows) - seen, windows)

    def listened_until(self) -> datetime | None:
        with self._log.reading() as store:
            return moment(store.windows.listening.until())

    def check_database(self) -> None:
        """Read all of it, and raise `StoreError` if it is damaged."""
        self._log.connection.check()

    def summaries(self, now: datetime, days: int | None = None) -> list[Summary]:
        """One for each window that has ended and has anything logged, or for their last `days`."""
        with self._log.reading() as store:
            rows = store.windows.rows(stop=self._locate(now)[1])
            if rows and days:
                rows = [row for row in rows if row.window > rows[-1].window - 2 * days]
            return [summarise(store, row.window, self._log.calendar) for row in rows]

    def audit(self) -> list[Difference]:
        """Make each logged decision again from its logged inputs, and list what differs."""
        return [
            each for decision in self.decisions() for each in differences(decision, self._log.seed)
        ]

    def identifier(self) -> str:
        """Tells this log from others, and says nothing of its person or its draws."""
        return self._log.digest("log")

    def fill_outbox(self, before: int, now: datetime) -> None:
        """Summarise the changed windows before that one, a few to a transaction."""
        while True:
            with self._log.writing() as store:
                if not (windows := store.outbox.unsummarised(before, _SUMMARIES_AT_ONCE)):
                    return
                for window in windows:
                    summary = summarise(store, window, self._log.calendar)
                    revised = revision_of(store.outbox.summary(window), summary)
                    store.outbox.put(window, revised, now.timestamp())

    @contextmanager
    def study(self) -> Iterator[Study]:
        """What may go to a study's receiver, and the outbox where it waits, in one transaction."""
        with self._log.writing():
            yield Study(self._log)

    def close(self) -> None:
        try:
            self._live.flush(math.inf)
        finally:
            self._log.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _trust(self) -> Trust:
        return self._epoch.trust if self._epoch else Trust.CONFIRMED

    def _locate(self, now: datetime) -> tuple[datetime, int]:
        """In UTC, since Python compares two times in one zone by their wall clocks."""
        check_moment(now)
        return now.astimezone(UTC), self._log.calendar.window_at(now.timestamp())

    def _save_heard(self, brushings: list[Brushing]) -> None:
        wrong, unconfirmed = self._trust is Trust.WRONG, self._trust is not Trust.CONFIRMED
        unchecked = bool(self._epoch and not self._epoch.is_checked)
        marked = (replace(it, time_uncertain=wrong, clock_unchecked=unchecked) for it in brushings)
        with self._log.writing():
            save(self._log, map(Observation.exact, marked), unconfirmed=unconfirmed)

    def _edit(self, at: datetime, edit: Edit | None) -> Brushing:
        with self._log.writing():
            return edits.apply_edit(self._log, at, edit)


def _bundle(config: Config) -> Bundle:
    return load_bundle(Path(config.bundle)) if config.bundle else default_bundle()


def _seconds(at: datetime) -> float:
    check_moment(at)
    return at.timestamp()
