"""Checking each setting, and putting it in its standard spelling. No secret is ever quoted."""

import re
import shlex
import sys
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import date, time
from functools import partial
from os import PathLike
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, available_timezones

from edge_agent.errors import ConfigError

FORECASTERS = ("blr", "tree", "nn", "density")
FIXED_TIMINGS = ("usual", "usual-offset")
TIMINGS = (*FIXED_TIMINGS, "mean-offset", "mean-sigma", "best-window")
POLICIES = ("always", "randomised", "learned")
BEST: dict[str, Any] = {"forecaster": "density", "timing": "best-window", "follow_up": True}
USUAL_TIMES = ("morning", "evening", "weekend_morning", "weekend_evening")
ROUTINE_SETTINGS = (*USUAL_TIMES, "day_starts", "earliest", "latest", "quiet_hours")
QUIET_RULES = ("learned", "usual", "off")

_MOST_ROUTINES = 5
_LONGEST_NAME, _LONGEST_TEXT, _MOST_TEXTS = 40, 500, 1000
_CLOCK = re.compile(r"(\d{1,2})(?:[:.h]?([0-5]\d)(?::[0-5]\d)?)?\s*(?:([ap])\.?m\.?)?")
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def check_setting(name: str, value: Any) -> Any:
    """A setting in its standard spelling, or a `ConfigError`."""
    return _CHECKS[name](name, value)


def setting_name(key: str) -> str:
    return key.lower().replace("-", "_")


def _zone_name(_: str, value: Any) -> str:
    name = str(value).strip().replace(" ", "_")
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        for known in available_timezones():
            if known.lower() == name.lower():
                return known
    raise ConfigError(f"timezone {value!r} is unknown; use a name such as Europe/London")


def _person_name(setting: str, value: Any) -> str:
    if isinstance(value, list | tuple | Mapping):
        raise ConfigError(f"{setting} takes one value, in quotes")
    name = " ".join(unicodedata.normalize("NFC", str(value)).split())
    if not 0 < len(name) <= _LONGEST_NAME or any(
        unicodedata.category(c) in ("Cc", "Cs") for c in name
    ):
        raise ConfigError(f"a name must be 1 to {_LONGEST_NAME} characters of text, not {value!r}")
    return name


def _clock_time(name: str, value: Any) -> str:
    # A number is refused because 7.5 could be 07:30 or 07:50.
    match = isinstance(value, str | time) and _CLOCK.fullmatch(str(value).strip().lower())
    if not match or int(match[1]) > (12 if match[3] else 24):
        raise ConfigError(f'{name} {value!r} is not a time; write it as "HH:MM"')
    hour = int(match[1]) % 12 + 12 * (match[3] == "p") if match[3] else int(match[1]) % 24
    return f"{time(hour, int(match[2] or 0)):%H:%M}"


def _number(name: str, value: Any, low: float, high: float) -> float:
    try:
        if low <= (number := float(str(value))) <= high:
            return number
    except ValueError:
        pass
    raise ConfigError(f"{name} must be a number from {low} to {high}, not {value!r}")


def _whole(name: str, value: Any, low: int, high: int) -> int:
    if (number := _number(name, value, low, high)) % 1:
        raise ConfigError(f"{name} must be a whole number, not {value!r}")
    return int(number)


def _policy(name: str, value: Any) -> str:
    return _choice(name, str(value).lower().replace("randomized", "randomised"), POLICIES)


def _choice(name: str, value: Any, choices: Sequence[str]) -> str:
    choice = str(value).strip().lower().replace("_", "-")
    if choice not in choices:
        raise ConfigError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return choice


def _command(_: str, value: Any) -> tuple[str, ...]:
    try:
        if isinstance(value, str) and sys.platform == "win32":
            value = value.replace("\\", "\\\\")  # there it parts folders, and escapes nothing
        words = shlex.split(value) if isinstance(value, str) else value
    except ValueError as error:
        raise ConfigError(f"notify_command cannot be split into words: {error}") from None
    if not isinstance(words, list | tuple) or not all(isinstance(word, str) for word in words):
        raise ConfigError('notify_command must be a list such as ["notify-send", "{message}"]')
    for word in words:
        # Text pasted into a longer word could end up inside a shell's script.
        if re.search(r"\{(title|message|silent)\}", word) and not re.fullmatch(r"\{\w+\}", word):
            raise ConfigError(
                "notify_command: a placeholder must be a whole word, not part of one; "
                "a script can read $EDGE_AGENT_MESSAGE instead"
            )
    return tuple(words)


def _flag(name: str, value: Any) -> bool:
    return _FLAGS[_choice(name, value, list(_FLAGS))]


def check_day(name: str, value: Any) -> date:
    with suppress(ValueError):
        if 2000 <= (day := date.fromisoformat(str(value).strip())).year < 2100:
            return day
    raise ConfigError(f"{name} {value!r} is not a date; write it like 2027-03-14")


def _dates(name: str, value: Any) -> str:
    """One day, a span as FIRST..LAST, or FIRST.. for one with no end."""
    first, is_span, last = str(value).partition("..")
    start = check_day(name, first)
    end = check_day(name, last) if last.strip() else None if is_span else start
    if end and end < start:
        raise ConfigError(f"{name} {value!r} ends before it begins")
    return f"{start}..{end or ''}"


def _pauses(name: str, value: Any) -> tuple[str, ...]:
    spans = value if isinstance(value, list | tuple) else [value]
    if len(spans) > _MOST_TEXTS:
        raise ConfigError(f"{name} is over the limit of {_MOST_TEXTS:,} spans of dates")
    checked = sorted({_dates(name, span) for span in spans})
    if any(span.endswith("..") for span in checked):
        raise ConfigError(f"each of {name} needs a last day, as in 2027-03-14..2027-03-20")
    return tuple(checked)


def _path(name: str, value: Any) -> str:
    if not isinstance(value, str | PathLike) or "\0" in str(value):
        raise ConfigError(f"{name} takes the path of a folder, in quotes")
    return str(value)


def _quiet_hours(name: str, value: Any) -> str:
    rule = {"false": "off", "no": "off", "none": "off"}.get(
        text := str(value).strip().lower(), text
    )
    if rule in QUIET_RULES:
        return rule
    if len(ends := re.split(r"[-\u2013]|to", rule)) != 2:
        raise ConfigError(f"{name} must be like 22:30-07:00, or one of {', '.join(QUIET_RULES)}")
    return "-".join(_clock_time(name, end) for end in ends)


def _routines(name: str, value: Any) -> dict[str, dict[str, Any]]:
    if not (isinstance(value, Mapping) and all(isinstance(it, Mapping) for it in value.values())):
        raise ConfigError(f"{name} is a table of named routines; add one with `edge-agent routine`")
    routines = {_person_name(name, key).casefold(): _routine(key, it) for key, it in value.items()}
    if len(routines) < len(value) or len(routines) > _MOST_ROUTINES or "main" in routines:
        raise ConfigError(f"{name} takes up to {_MOST_ROUTINES} different names, other than main")
    return routines


def _routine(name: str, written: Mapping[str, Any]) -> dict[str, Any]:
    settings = {setting_name(key): value for key, value in written.items()}
    dates = settings.pop("dates", [])
    dates = dates if isinstance(dates, list | tuple) else [dates]
    if not {"morning", "evening"} <= settings.keys() <= set(ROUTINE_SETTINGS):
        raise ConfigError(
            f"the routine {name} needs morning and evening, and may have dates, "
            + ", ".join(ROUTINE_SETTINGS[2:])
        )
    if len(dates) > _MOST_TEXTS:
        raise ConfigError(f"the routine {name} is over the limit of {_MOST_TEXTS:,} spans of dates")
    checked = {key: check_setting(key, value) for key, value in settings.items()}
    return checked | {"dates": sorted({_dates("dates", each) for each in dates})}


def check_text(name: str, value: Any) -> str:
    if not isinstance(value, str) or not 0 < len(value.strip()) <= _LONGEST_TEXT:
        raise ConfigError(f"{name} takes text in quotes, of 1 to {_LONGEST_TEXT} characters")
    if any(unicodedata.category(each) in ("Cc", "Cs") for each in value.replace("\n", "")):
        raise ConfigError(f"{name} holds a control character; remove it")
    return value.strip()


def _texts(name: str, value: Any) -> tuple[str, ...]:
    texts = value if isinstance(value, list | tuple) else [value]
    if len(texts) > _MOST_TEXTS:
        raise ConfigError(f"{name} is over the limit of {_MOST_TEXTS:,} texts")
    return tuple(check_text(name, text) for text in texts)


def _token(name: str, value: Any) -> str:
    if isinstance(value, list | tuple) or not re.fullmatch(r"[!-~]+", token := str(value).strip()):
        raise ConfigError(f"{name} must be one word of ASCII; paste it again")
    return token


def _url(name: str, value: Any, like: str, path: str = ".*") -> str:
    url, scheme = _token(name, value), like.partition("://")[0].removesuffix("s")
    with suppress(ValueError):
        parts = urlsplit(url)
        known = parts.scheme in (scheme, f"{scheme}s") and re.fullmatch(path, parts.path)
        if known and parts.hostname and parts.hostname.encode("idna") and parts.port != 0:
            return url
    raise ConfigError(f"{name} must be a URL like {like}")


def _upstream_url(name: str, value: Any) -> str:
    from edge_agent.system.http import is_loopback  # urllib is slow to import

    parts = urlsplit(url := _url(name, value, "https://study.example.org"))
    if parts.scheme == "http" and not is_loopback(parts.hostname):
        raise ConfigError(f"{name} must use https, since plain HTTP would expose health data")
    return url


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "timezone": _zone_name,
    **dict.fromkeys((*USUAL_TIMES, "day_starts", "earliest", "latest"), _clock_time),
    "quiet_hours": _quiet_hours,
    "routines": _routines,
    "closeness": partial(_number, low=0, high=1),
    "only_if_late": _flag,
    "forecaster": partial(_choice, choices=FORECASTERS),
    "timing": partial(_choice, choices=TIMINGS),
    "tolerance_h": partial(_number, low=0.25, high=12),
    "alpha": partial(_number, low=-10, high=10),
    "offset_h": partial(_number, low=-12, high=12),
    "policy": _policy,
    "alarm_days": partial(_whole, low=1, high=30),
    "daily_cap": partial(_whole, low=1, high=4),
    "probability": partial(_number, low=0, high=1),
    "reminder_budget": partial(_number, low=1, high=2),
    "notify_command": _command,
    "bundle": _path,
    "pauses": _pauses,
    **dict.fromkeys(("name", "participant"), _person_name),
    **dict.fromkeys(("title", "low_battery_message"), check_text),
    **dict.fromkeys(("messages", "morning_messages", "evening_messages", "apprise_urls"), _texts),
    **dict.fromkeys(("pause_from", "pause_until", "study_start", "study_end"), check_day),
    **dict.fromkeys(("follow_up", "desktop", "termux", "notify_command_can_be_silent"), _flag),
    **dict.fromkeys(("ntfy_token", "webhook_token", "upstream_token"), _token),
    "ntfy_url": partial(_url, like="https://ntfy.sh/TOPIC", path=r".*/[-_A-Za-z0-9]{1,64}/?"),
    "webhook_url": partial(_url, like="https://example.org/hook"),
    "mqtt_url": partial(_url, like="mqtt://USER:PASSWORD@HOST:1883", path="/?"),
    "upstream_url": _upstream_url,
}
