"""One person's settings, checked as they are made."""

import difflib
import re
import shlex
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import time
from functools import cached_property
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from edge_agent.errors import ConfigError
from edge_agent.routine.windows import is_evening, is_weekend, locate_time, part_of_day

FORECASTERS = ("blr", "tree", "nn")
FIXED_TIMINGS = ("usual", "usual-offset")
TIMINGS = (*FIXED_TIMINGS, "mean-offset", "mean-sigma")
REQUIRED = ("timezone", "morning", "evening")
USUAL_TIMES = ("morning", "evening", "weekend_morning", "weekend_evening")

_RANGES = {
    "tolerance_h": (0.25, 12),
    "alpha": (-10, 10),
    "offset_h": (-12, 12),
    "probability": (0, 1),
}
_LONGEST_NAME = 40
_CLOCK = re.compile(r"(\d{1,2})(?:[:.h]?([0-5]\d)(?::[0-5]\d)?)?\s*(?:([ap])\.?m\.?)?")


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
    probability: float = 1.0
    notify_command: Sequence[str] = ()
    bundle: str | Path | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if value is not None or field.default is not None:
                object.__setattr__(self, field.name, check_setting(field.name, value))

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> "Config":
        known = [field.name for field in fields(cls)]
        for name in settings:
            if name not in known:
                nearest = difflib.get_close_matches(name, known, n=1, cutoff=0)[0]
                raise ConfigError(f"there is no setting {name!r}; the nearest is {nearest!r}")
        for name in REQUIRED:
            if name not in settings:
                raise ConfigError(f"{name} is not set; set it with `edge-agent init --{name} ...`")
        return cls(**settings)

    @cached_property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    def usual_hour(self, window: int) -> float:
        """The stated time for a window, in hours since it began."""
        weekend = getattr(self, f"weekend_{part_of_day(window)}") if is_weekend(window) else None
        clock = weekend or getattr(self, part_of_day(window))
        return locate_time(time.fromisoformat(clock))[1]


def check_setting(name: str, value: Any) -> Any:
    """A setting in its standard spelling, or a `ConfigError`."""
    if name == "timezone":
        return _zone_name(value)
    if name in USUAL_TIMES:
        return _clock_time(name, value)
    if name in _RANGES:
        return _number(name, value, *_RANGES[name])
    if name == "notify_command":
        return _command(value)
    if name == "bundle":
        return str(value)
    if name == "name":
        return _person_name(value)
    return _choice(name, value, FORECASTERS if name == "forecaster" else TIMINGS)


def _zone_name(value: Any) -> str:
    name = str(value).strip().replace(" ", "_")
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        for known in available_timezones():
            if known.lower() == name.lower():
                return known
    raise ConfigError(f"timezone {value!r} is unknown; use a name such as Europe/London")


def _person_name(value: Any) -> str:
    name = " ".join(unicodedata.normalize("NFC", str(value)).split())
    if not 0 < len(name) <= _LONGEST_NAME or any(unicodedata.category(c) == "Cc" for c in name):
        raise ConfigError(f"a name must be 1 to {_LONGEST_NAME} characters of text, not {value!r}")
    return name


def _clock_time(name: str, value: Any) -> str:
    # A number is refused because 7.5 could be 07:30 or 07:50.
    match = isinstance(value, str | time) and _CLOCK.fullmatch(str(value).strip().lower())
    if not match or int(match[1]) > (12 if match[3] else 24):
        raise ConfigError(f'{name} {value!r} is not a time; write it as "HH:MM"')
    hour = int(match[1]) % 12 + 12 * (match[3] == "p") if match[3] else int(match[1]) % 24
    clock = time(hour, int(match[2] or 0))
    if is_evening(locate_time(clock)[0]) != name.endswith("evening"):
        span = "16:00 and 03:59" if name.endswith("evening") else "04:00 and 15:59"
        raise ConfigError(f"{name} must be between {span} on the 24-hour clock, not {clock:%H:%M}")
    return f"{clock:%H:%M}"


def _number(name: str, value: Any, low: float, high: float) -> float:
    try:
        if low <= (number := float(str(value))) <= high:
            return number
    except ValueError:
        pass
    raise ConfigError(f"{name} must be a number from {low} to {high}, not {value!r}")


def _choice(name: str, value: Any, choices: Sequence[str]) -> str:
    choice = str(value).strip().lower().replace("_", "-")
    if choice not in choices:
        raise ConfigError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return choice


def _command(value: Any) -> tuple[str, ...]:
    try:
        words = shlex.split(value) if isinstance(value, str) else value
    except ValueError as error:
        raise ConfigError(f"notify_command cannot be split into words: {error}") from None
    if not isinstance(words, list | tuple) or not all(isinstance(word, str) for word in words):
        raise ConfigError('notify_command must be a list such as ["notify-send", "{message}"]')
    for word in words:
        # Text pasted into a longer word could end up inside a shell's script.
        if re.search(r"\{(title|message|silent)\}", word) and not re.fullmatch(r"\{\w+\}", word):
            raise ConfigError(
                f"notify_command: a placeholder must be a whole word, not part of {word!r}; "
                "a script can read $EDGE_AGENT_MESSAGE instead"
            )
    return tuple(words)
