"""The agent inside a phone app, which rings its own alarms and may be killed at any time.

The bridge offers each public method, and takes its checks and its schema from the annotations.
"""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

from edge_agent.agent import Agent
from edge_agent.agent.alarms import Schedule
from edge_agent.agent.learner import Models
from edge_agent.agent.summary import Summary
from edge_agent.brush.brands import brand_named
from edge_agent.clock.system import system_reading
from edge_agent.config import Config
from edge_agent.config.home import Home, standard_names
from edge_agent.config.pauses import Pause
from edge_agent.decide.decision import Upcoming
from edge_agent.errors import BundleError, ConfigError, EdgeAgentError, InputError, one_line
from edge_agent.forecast.bundle import load_bundle
from edge_agent.forecast.runtime import Runtime, onnx_runtime
from edge_agent.hosts import views
from edge_agent.hosts.conversations import Advert, Conversations, Turn, hear_live
from edge_agent.hosts.steps import Outcome, Step
from edge_agent.hosts.views import Bound, BrushStatus, StepCounts
from edge_agent.recommend.recommender import Recommendation, Recommender
from edge_agent.report import habits
from edge_agent.report.period import read_period
from edge_agent.routine.brushing import Brushing, check_moment, check_past
from edge_agent.routine.windows import wall_time
from edge_agent.store.deliveries import Status
from edge_agent.store.windows import WindowRow

_ALL_DAYS = 36_600
_NO_SIGNAL_DBM = -127


class Entry(NamedTuple):
    """A brushing, as a host gives it."""

    start: datetime
    duration_s: float | None = None


class Progress(NamedTuple):
    step: Step | None = None  # carry it out, then call `step_done`; with none, it is over
    schedule: Schedule | None = None
    paired: str | None = None  # the brush's address, as a pairing ends well
    problem: str | None = None  # as a pairing or a visit ends badly


class Companion:
    """Any thread may call it. Nothing is opened until the first call.

    Whatever could move a reminder returns the new `Schedule`, for the coming `days`. `now` is the
    system's time unless it is given.
    """

    def __init__(
        self, folder: str | Path, days: int | None = None, *, runtime: Runtime = onnx_runtime
    ) -> None:
        self._home, self._days, self._runtime = Home(folder), days, runtime
        self._lock = threading.RLock()
        self._agent: Agent | None = None
        self._open_file: object = None
        self._conversations = Conversations(self._settled)

    def configure(self, settings: Mapping[str, Any], now: datetime | None = None) -> Schedule:
        """The first call needs `timezone`, `morning` and `evening`. None removes a setting."""
        changes, now = standard_names(settings, "the call"), _or_now(now)
        Config.check_names(changes)
        with self._lock:
            if bundle := changes.get("bundle"):  # a bad one must not be saved
                load_bundle(self._home.path_to(bundle))
            # There may be no settings yet, or broken ones that this call mends.
            with suppress(BundleError, ConfigError), self.agent() as agent:
                agent.settle_alarms(now)
            self._home.configure(changes)
            return self.schedule(now)

    def settings(self) -> dict[str, Any]:
        """Every setting but the secret ones, with its default if it has not been set."""
        with self.agent() as agent:
            return views.shown_settings(agent.config)

    def pause(
        self, until: date, start: date | None = None, now: datetime | None = None
    ) -> Schedule:
        """No reminders from `start`, or today, to the end of `until`."""
        with self._settled(now := _or_now(now)) as agent:
            today = _today(agent, now)
            if until < max(first := start or today, today):
                raise InputError(f"{until} is before {max(first, today)}; check the dates")
            self._home.pause(Pause(first, until), today)
            return self.schedule(now)

    def resume(self, now: datetime | None = None) -> Schedule:
        """End the pause that is under way."""
        with self._settled(now := _or_now(now)) as agent:
            self._home.resume(_today(agent, now))
            return self.schedule(now)

    def erase(self, now: datetime | None = None) -> Schedule:
        """Erase the settings, the log and the backups for good. Every alarm is to be cancelled."""
        with self._lock:
            now, last = _or_now(now), Schedule([], [])
            with suppress(EdgeAgentError):  # a damaged log can be erased too
                last = self.schedule(now)
            self._let_go()
            self._home.erase()
        return Schedule([], sorted([*last.cancel, *(alarm.id for alarm in last.alarms)]))

    def schedule(
        self, now: datetime | None = None, days: int | None = None, restarted: bool = False
    ) -> Schedule:
        """Call it when the app starts. `days` is saved; `restarted` says that alarms were lost."""
        with self._settled(now := _or_now(now)) as agent:
            if days is not None and days != (self._days or agent.config.alarm_days):
                self._home.configure({"alarm_days": days})
                self._days = None
            days = (days or agent.config.alarm_days) if self._days is None else self._days
            return agent.schedule(now, days, restarted=restarted)

    def trust_date(self, now: datetime | None = None) -> Schedule:
        """Say that a doubted date is right. Reminders logged for later days are set aside."""
        with self.agent() as agent:
            agent.settle_alarms(now := _or_now(now), date_is_right=True)
            return self.schedule(now)

    def delivered(self, id: int, now: datetime | None = None) -> Schedule:
        """An alarm is logged as sent only once this or `tapped` says that it rang."""
        return self._report(id, Status.DELIVERED, now)

    def tapped(self, id: int, now: datetime | None = None) -> Schedule:
        return self._report(id, Status.TAPPED, now)

    def failed(self, id: int, now: datetime | None = None) -> Schedule:
        """It could not be shown. It is offered again for as long as it is of use."""
        return self._report(id, Status.FAILED, now)

    def upcoming(self, now: datetime | None = None) -> Upcoming:
        """The next planned reminder and why, to show. It does not say if chance holds it back."""
        with self._settled(now := _or_now(now)) as agent:
            return agent.upcoming(now)

    def brushed(
        self, start: datetime, duration_s: float | None = None, now: datetime | None = None
    ) -> Schedule:
        """It keeps its offset, unless it is given in UTC, which says nothing of where they were."""
        return self.add_brushings([Entry(start, duration_s)], now)

    def add_brushings(self, brushings: Sequence[Entry], now: datetime | None = None) -> Schedule:
        """Log all of them or none, as `brushed` does one."""
        with self._settled(now := _or_now(now)) as agent:
            checked = [_brushing(*entry, agent.config, now) for entry in brushings]
            agent.add_brushings(checked, keep_offsets=True)
            return self.schedule(now)

    def correct(
        self,
        at: datetime,
        start: datetime | None = None,
        duration_s: float | None = None,
        now: datetime | None = None,
    ) -> Schedule:
        """Change the brushing that starts `at` that time."""
        with self._settled(now := _or_now(now)) as agent:
            if start is None and duration_s is None:
                raise InputError("give the new start, the new duration_s, or both")
            _brushing(start or at, duration_s, agent.config, now if start else max(at, now))
            agent.correct_brushing(at, start, duration_s)
            return self.schedule(now)

    def delete(self, at: datetime, now: datetime | None = None) -> Schedule:
        with self._settled(now := _or_now(now)) as agent:
            agent.delete_brushing(at)
            return self.schedule(now)

    def undo(self, at: datetime, now: datetime | None = None) -> Schedule:
        """Take back a correction or a deletion."""
        with self._settled(now := _or_now(now)) as agent:
            agent.revert_brushing(at)
            return self.schedule(now)

    def listened(self, start: datetime, stop: datetime, now: datetime | None = None) -> Schedule:
        """Say that any brushing in this span has been passed on, so that a window can be missed."""
        with self._settled(now := _or_now(now)) as agent:
            check_moment(stop)
            agent.listened(start, min(stop, now))  # nobody has missed what is still to come
            return self.schedule(now)

    def set_context(
        self, context: Mapping[str, str | bool | float], now: datetime | None = None
    ) -> Schedule:
        with self._settled(now := _or_now(now)) as agent:
            agent.set_context(context, now)
            return self.schedule(now)

    def brushings(
        self, last: int | None = None, start: Bound = None, stop: Bound = None
    ) -> list[Brushing]:
        """Oldest first: those from `start` until `stop`, or the `last` few of them."""
        with self.agent() as agent:
            if start is None and stop is None:
                return agent.brushings(last)
            first, end = views.span(start, stop, agent.config)
            found = [it for it in agent.brushings() if first <= it.start < end]
        return found if last is None else found[max(len(found) - last, 0) :]

    def windows(self, start: Bound = None, stop: Bound = None) -> list[WindowRow]:
        """Oldest first. A window that is not listed was unobserved."""
        with self.agent() as agent:
            wanted = views.window_range(start, stop, agent.config)
            return [row for row in agent.windows() if row.window in wanted]

    def summaries(self, days: int | None = None, now: datetime | None = None) -> list[Summary]:
        with self._settled(now := _or_now(now)) as agent:
            return agent.summaries(now, days)

    def streak(self, now: datetime | None = None) -> habits.Streak:
        """As the report counts it, over all the days before today."""
        with self._settled(now := _or_now(now)) as agent:
            period = read_period(agent, now, _ALL_DAYS)
        return habits.streak(period) if period.days else habits.Streak(0, 0, None, None)

    def models(self) -> Models:
        with self.agent() as agent:
            return agent.models()

    def recommend(
        self, bundle: str, steps: StepCounts | None = None, now: datetime | None = None
    ) -> Recommendation:
        """Which arm of a trial is likely to help, from `steps` or else from the log."""
        with self._settled(now := _or_now(now)) as agent:
            series = views.series_of(steps, agent.config) if steps else agent.day_series(now)
        return self._recommender(bundle).recommend(series)

    def accept(self, bundle: str, arm: str, now: datetime | None = None) -> Schedule:
        """Take on a recommended arm's settings."""
        if not (changes := self._recommender(bundle).settings_for(arm)):
            raise InputError("this bundle's arms name no settings; train it with --arms")
        return self.configure(changes, now)

    def pair(
        self,
        brand: str | None = None,
        address: str | None = None,
        timeout_s: float = 60,
        now: datetime | None = None,
    ) -> Progress:
        """Start to look for the person's brush among the advertisements that are passed on."""
        with self.agent():
            wanted, now = brand_named(brand) if brand else None, _or_now(now)
            return self._progress(self._conversations.pair(wanted, address, timeout_s, now), now)

    def advertised(
        self,
        address: str,
        name: str | None = None,
        manufacturer_data: Mapping[int, bytes] | None = None,
        service_data: Mapping[str, bytes] | None = None,
        service_uuids: Sequence[str] = (),
        rssi: int = _NO_SIGNAL_DBM,
        now: datetime | None = None,
    ) -> Progress:
        """Take a whole advertisement, from any device."""
        services = {uuid.lower(): data for uuid, data in (service_data or {}).items()}
        uuids = [uuid.lower() for uuid in service_uuids]
        advert, now = Advert(name, manufacturer_data or {}, services, uuids, rssi), _or_now(now)
        with self.agent() as agent:
            turn = self._conversations.hear(address.upper(), advert, agent, now)
            return self._progress(turn, now)

    def step_done(
        self,
        id: int,
        value: bytes | None = None,
        uuid: str | None = None,
        characteristics: Mapping[str, Sequence[str]] | None = None,
        address: str | None = None,
        error: str | None = None,
        needs_bond: bool = False,
        now: datetime | None = None,
    ) -> Progress:
        """Say what came of a step, and get the next."""
        outcome = Outcome(value, uuid, characteristics, address, error, needs_bond)
        with self._lock:
            now = _or_now(now)
            return self._progress(self._conversations.step_done(id, outcome, now), now)

    def brushes(self) -> list[BrushStatus]:
        with self.agent() as agent:
            return [views.brush_status(brush, agent.config) for brush in agent.brush_states()]

    def enrol(self, address: str, brand: str = "oral-b", since: datetime | None = None) -> None:
        """Pair by address alone. Stored brushings from before `since` are somebody else's."""
        with self.agent() as agent:
            agent.enrol(address, brand, since)

    def forget(self, address: str) -> None:
        """Stop listening to a brush. Its brushings stay."""
        with self.agent() as agent:
            agent.forget(address := address.upper())
            self._conversations.give_up(address)

    def heard(self, address: str, payload: bytes, now: datetime | None = None) -> Schedule | None:
        """Take one brand's payload. It returns a schedule only as a brushing begins or stops."""
        with self.agent() as agent:
            now, is_paired = _or_now(now), address.upper() in agent.brushes()
            moved = is_paired and hear_live(agent, address, payload, now)
            return self.schedule(now) if moved else None

    def sync(self) -> int:
        """Send summaries upstream, and say how many. It holds up no other call."""
        from edge_agent.sync.upload import Uploader

        with Agent.open(self._home.folder) as agent:
            return Uploader(agent, system_reading()).send().stored

    @contextmanager
    def agent(self) -> Iterator[Agent]:
        """The whole `Agent`, held from other threads. Call `schedule` afterwards."""
        with self._lock:
            is_set_up = self._home.config_path.exists()
            if self._agent and not (is_set_up and self._log_file() == self._open_file):
                self._let_go()  # it was erased, or restored
            if not is_set_up:
                raise ConfigError(f"nobody is set up in {self._home.folder}; call configure first")
            if self._agent is None:
                self._agent = Agent.open(self._home.folder, runtime=self._runtime)
                self._open_file = self._log_file()
            elif (config := self._home.config()) != self._agent.config:
                self._agent.configure(config)
            try:
                yield self._agent
            except (OverflowError, UnicodeEncodeError) as error:
                raise InputError(f"a number or text cannot be stored: {one_line(error)}") from error

    def close(self) -> None:
        """It is never needed, and a later call opens the log again."""
        with self._lock:
            agent, self._agent = self._agent, None
            if agent:
                agent.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _settled(self, now: datetime) -> Iterator[Agent]:
        with self.agent() as agent:
            agent.settle_alarms(now)
            yield agent

    def _report(self, id: int, status: Status, now: datetime | None) -> Schedule:
        with self._settled(now := _or_now(now)) as agent:
            agent.report_alarm(id, status, now)
            return self.schedule(now)

    def _progress(self, turn: Turn, now: datetime) -> Progress:
        schedule = self.schedule(now) if turn.changed_log else None
        return Progress(turn.step, schedule, turn.paired, turn.problem)

    def _recommender(self, bundle: str) -> Recommender:
        return Recommender.load(self._home.path_to(bundle), runtime=self._runtime)

    def _log_file(self) -> object:
        """A restore may write over the same file, but it leaves the old log among the backups."""
        with suppress(FileNotFoundError):
            replaced = sorted(self._home.backups_folder.glob("replaced-*.db"))
            return self._home.database_path.stat().st_ino, replaced
        return None

    def _let_go(self) -> None:
        """Of a log that is no longer the person's, and of all that was meant for it."""
        self._conversations = Conversations(self._settled)
        with suppress(EdgeAgentError):
            self.close()


def _or_now(now: datetime | None) -> datetime:
    check_moment(now := now or datetime.now(UTC))
    return now


def _today(agent: Agent, now: datetime) -> date:
    return wall_time(agent.config.calendar.window_at(now.timestamp())).date()


def _brushing(start: datetime, duration_s: float | None, config: Config, now: datetime) -> Brushing:
    check_past(start, now)
    if not isinstance(duration_s, int | float | None):
        raise InputError(f"a duration must be a number of seconds, not {duration_s!r}")
    return Brushing(start.astimezone(config.zone) if start.tzname() == "UTC" else start, duration_s)
