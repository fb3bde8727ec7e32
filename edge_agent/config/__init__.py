"""One person's settings, checked as they are made."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import date, time
from functools import cached_property
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from edge_agent.config.checks import check_setting
from edge_agent.errors import ConfigError
from edge_agent.routine.windows import is_weekend, locate_time, part_of_day, wall_time

REQUIRED = ("timezone", "morning", "evening")
TRIAL_PROBABILITY = 0.5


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
    follow_up: bool = False
    reminder_budget: float = 1.0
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

    def __post_init__(self) -> None:
        for setting in fields(self):
            if (value := getattr(self, setting.name)) is not setting.default:
                object.__setattr__(self, setting.name, check_setting(setting.name, value))
        if self.pause_from and not (self.pause_until and self.pause_from <= self.pause_until):
            raise ConfigError("pause_from needs a pause_until that is no earlier")
        if self.probability not in (None, 1) and self.policy not in (None, "randomised"):
            raise ConfigError(
                f"a probability randomises reminders, which policy {self.policy} does not; "
                "choose with `edge-agent init --policy`"
            )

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

    def usual_hour(self, window: int) -> float:
        """The usual time for a window, in hours since it began."""
        weekend = getattr(self, f"weekend_{part_of_day(window)}") if is_weekend(window) else None
        clock = weekend or getattr(self, part_of_day(window))
        return locate_time(time.fromisoformat(clock))[1]

    def is_paused(self, window: int) -> bool:
        """Both days are included, each from its morning to the end of its evening."""
        day = wall_time(window).date()
        return bool(self.pause_until and (self.pause_from or day) <= day <= self.pause_until)
