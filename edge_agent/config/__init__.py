"""One person's settings, checked as they are made."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import date
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from edge_agent.config.checks import ROUTINE_SETTINGS, check_setting
from edge_agent.config.pauses import Pause
from edge_agent.config.routine import MAIN, Routine
from edge_agent.errors import ConfigError
from edge_agent.routine.brushing import BUZZ_S
from edge_agent.routine.calendar import Calendar
from edge_agent.routine.windows import wall_time

REQUIRED = ("timezone", "morning", "evening")
TRIAL_PROBABILITY = 0.5
CLOSENESS = 0.75


def _secret(default: Any = None) -> Any:
    return field(default=default, repr=False)


@dataclass(frozen=True)
class Config:
    """Times are the person's usual brushing times, as "HH:MM". See docs/reference.md."""

    timezone: str
    morning: str
    evening: str
    weekend_morning: str | None = None
    weekend_evening: str | None = None
    forecaster: str = "blr"
    timing: str = "mean-sigma"
    tolerance_h: float = 2.0
    alpha: float | None = None
    offset_h: float | None = None
    probability: float | None = None
    notify_command: Sequence[str] = _secret(())
    bundle: str | Path | None = None
    name: str | None = None
    follow_up: bool | None = None
    reminder_budget: float | None = None
    policy: str | None = None
    daily_cap: int = 3

    title: str = "Toothbrush"
    messages: Sequence[str] = ()
    morning_messages: Sequence[str] = ()
    evening_messages: Sequence[str] = ()
    low_battery_message: str = "Your brush's battery is low ({battery}%)."
    pause_from: date | None = None
    pause_until: date | None = None

    notify_command_can_be_silent: bool = False
    desktop: bool = False
    termux: bool = False
    ntfy_url: str | None = _secret()
    ntfy_token: str | None = _secret()
    webhook_url: str | None = _secret()
    webhook_token: str | None = _secret()
    mqtt_url: str | None = _secret()
    apprise_urls: Sequence[str] = _secret(())

    participant: str | None = None
    upstream_url: str | None = _secret()
    upstream_token: str | None = _secret()

    closeness: float | None = None
    only_if_late: bool = False
    quiet_hours: str | None = None
    earliest: str | None = None
    latest: str | None = None
    day_starts: str | None = None
    routines: Mapping[str, Mapping[str, Any]] | None = field(default=None, hash=False)
    pauses: Sequence[str] = ()  # more of them, each "FIRST..LAST"
    study_start: date | None = None
    study_end: date | None = None
    alarm_days: int = 7

    def __post_init__(self) -> None:
        for setting in fields(self):
            if (value := getattr(self, setting.name)) is not setting.default:
                object.__setattr__(self, setting.name, check_setting(setting.name, value))
        if self.pause_from and not (self.pause_until and self.pause_from <= self.pause_until):
            raise ConfigError("pause_from needs a pause_until that is no earlier")
        if self.study_start and self.study_end and self.study_end < self.study_start:
            raise ConfigError(f"study_end must be no earlier than study_start, {self.study_start}")
        if self.probability not in (None, 1) and self.policy not in (None, "randomised"):
            raise ConfigError(
                f"a probability randomises reminders, which policy {self.policy} does not; "
                "choose with `edge-agent init --policy`"
            )
        for routine in self.all_routines:
            routine.check()
        spans = sorted((it.start, it.stop) for each in self.all_routines for it in each.windows)
        for (_, stop), (start, _) in pairwise(spans):
            if start < stop:
                raise ConfigError(f"{wall_time(start):%Y-%m-%d} is in the routines' dates twice")

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> "Config":
        cls.check_names(settings)
        for name in REQUIRED:
            if name not in settings:
                raise ConfigError(f"{name} is not set; set it with `edge-agent init --{name} ...`")
        return cls(**settings)

    @classmethod
    def check_names(cls, names: Iterable[str]) -> None:
        known = [setting.name for setting in fields(cls)]
        for name in names:
            if name not in known:
                import difflib

                nearest = difflib.get_close_matches(name, known, n=1, cutoff=0)[0]
                raise ConfigError(f"there is no setting {name!r}; the nearest is {nearest!r}")

    @cached_property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def fixed_probability(self) -> float:
        """The chance that a due reminder is sent, unless the policy is `learned`."""
        if self.probability is not None:
            return self.probability
        return TRIAL_PROBABILITY if self.policy == "randomised" else 1.0

    @property
    def randomises(self) -> bool:
        return self.fixed_probability < 1 or self.policy == "learned"

    @property
    def has_notifier(self) -> bool:
        """With none, the daemon only prints its reminders."""
        local = self.notify_command or self.desktop or self.termux
        return bool(
            local or self.ntfy_url or self.webhook_url or self.mqtt_url or self.apprise_urls
        )

    @property
    def in_trial(self) -> bool:
        """Reminders are randomised, or a study gets the summaries."""
        return self.fixed_probability < 1 or bool(self.participant or self.upstream_url)

    @cached_property
    def keeps_trial_method(self) -> bool:
        """A trial's treatment must not change with an upgrade, so it stays on the first method."""
        return self.in_trial and not (self.closeness or self.only_if_late)

    @property
    def closeness_in_use(self) -> float:
        if self.closeness is not None:
            return self.closeness
        return 0 if self.keeps_trial_method else CLOSENESS

    @property
    def shortest_brushing_s(self) -> float:
        return 0 if self.keeps_trial_method else BUZZ_S

    @property
    def follows_up(self) -> bool:
        return not self.in_trial if self.follow_up is None else self.follow_up

    @cached_property
    def all_routines(self) -> list[Routine]:
        """The main one, and then the named ones."""
        own = {name: getattr(self, name) for name in ROUTINE_SETTINGS}
        named = [Routine(name, **it) for name, it in (self.routines or {}).items()]
        return [Routine(MAIN, **own, keeps_04=self.in_trial), *named]

    def routine(self, window: int) -> Routine:
        firsts, routines = self._routine_changes
        return routines[bisect_right(firsts, window)]

    @cached_property
    def calendar(self) -> Calendar:
        firsts, routines = self._routine_changes
        return Calendar(self.zone, firsts, tuple(routine.shift for routine in routines))

    @cached_property
    def _routine_changes(self) -> tuple[tuple[int, ...], list[Routine]]:
        main, *named = self.all_routines
        changes = {span.stop: main for each in named for span in each.windows}
        changes |= {span.start: each for each in named for span in each.windows}
        return (firsts := tuple(sorted(changes))), [main, *map(changes.__getitem__, firsts)]

    def usual_hour(self, window: int) -> float:
        """The usual time for a window, in hours after its 04:00 or 16:00."""
        routine = self.routine(window)
        return routine.shift + routine.usual(window)

    @cached_property
    def all_pauses(self) -> list[Pause]:
        """In order, the past ones included. They may overlap."""
        pauses = {Pause(*map(date.fromisoformat, span.split(".."))) for span in self.pauses}
        if self.pause_until:
            pauses.add(Pause(self.pause_from or date.min, self.pause_until))
        return sorted(pauses)

    def coming_pauses(self, today: date) -> list[Pause]:
        """Those under way, and then those that are booked."""
        return [pause for pause in self.all_pauses if pause.last >= today]

    def is_paused(self, window: int) -> bool:
        """Each day runs from its morning to the end of its evening."""
        return any(pause.covers(wall_time(window).date()) for pause in self.all_pauses)


SECRETS = frozenset(setting.name for setting in fields(Config) if not setting.repr)
