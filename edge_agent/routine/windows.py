"""The two windows of a day: 04:00-15:59 and 16:00-03:59, on the local wall clock.

A window is a whole number, counted in half days from 04:00 on 1 January 1970. It names the same
morning or evening in any time zone, and the calendar functions also take arrays of windows.
`calendar.py` moves the bounds for a person whose day needs it.
"""

from datetime import UTC, date, datetime, timedelta, tzinfo
from enum import StrEnum
from functools import lru_cache
from typing import Any

WINDOW_H = 12
WEEK = 14
AWAY_WINDOWS = 6  # with no sign of the person for this many in a row, they seem to be away
_ORIGIN = datetime(1970, 1, 1, 4)  # a Thursday
_LENGTH = timedelta(hours=WINDOW_H)
_HOUR = timedelta(hours=1)


class Outcome(StrEnum):
    BRUSHED = "brushed"
    MISSED = "missed"
    UNOBSERVED = "unobserved"


class Absence(StrEnum):
    """Why a window says nothing of the person's routine."""

    PAUSED = "paused"
    FLIGHT = "flight"  # or a change of routine: part of it was never lived
    UNHEARD = "unheard"  # one of several days in which the brush was not heard


class Watch(StrEnum):
    """How much of a window was watched, whether or not a brushing was found in it."""

    WHOLE = "whole"
    PART = "part"
    NONE = "none"
    LOST = "lost"


def locate(local: datetime) -> tuple[int, float]:
    """The window that holds a local time, and the wall-clock hours since it began."""
    window, rest = divmod(local.replace(tzinfo=None) - _ORIGIN, _LENGTH)
    return window, rest / _HOUR


def hour_in(window: int, local: datetime) -> float:
    """Wall-clock hours since that window began, even for a time outside it."""
    own_window, hour = locate(local)
    return hour + (own_window - window) * WINDOW_H


def wall_time(window: int, hour: float = 0.0) -> datetime:
    """What the wall clock shows `hour` hours into a window."""
    return _ORIGIN + window * _LENGTH + timedelta(seconds=round(hour * 3600))


@lru_cache(64)  # each tick asks for the same few
def instant(window: int, hour: float, zone: tzinfo) -> datetime:
    """`wall_time` in UTC. A repeated time is its first turn; a skipped one comes after the gap."""
    return wall_time(window, hour).replace(tzinfo=zone).astimezone(UTC)


def is_evening(window: Any) -> Any:
    return window % 2 == 1


def weekday(window: Any) -> Any:
    """Monday is 0. The small hours belong to the evening before."""
    return (window // 2 + 3) % 7


def is_weekend(window: Any) -> Any:
    """Friday evening to Sunday morning: an evening takes after the day that follows it."""
    return weekday(window + 1) >= 5


def first_window(day: date) -> int:
    return 2 * (day - _ORIGIN.date()).days


def part_of_day(window: int) -> str:
    return "evening" if is_evening(window) else "morning"
