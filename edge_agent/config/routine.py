"""A person's usual times, and the day that they make. A second routine has its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property, lru_cache
from typing import Any

from edge_agent.config.checks import USUAL_TIMES
from edge_agent.errors import ConfigError
from edge_agent.routine.windows import (
    WINDOW_H,
    first_window,
    is_evening,
    is_weekend,
    part_of_day,
    wall_time,
)

MAIN = "main"
_DAY_STARTS_H = 4
_MARGIN_H = 1  # a usual time nearer than this to a window's end moves the day's start
_SHORTEST_DAY_H, _SHORTEST_ODD_DAY_H, _LONGEST_DAY_H = 10, 13, 22  # from morning to evening
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Routine:
    """Times are "HH:MM". `morning` is the brushing after getting up, whenever that is."""

    name: str
    morning: str
    evening: str
    weekend_morning: str | None = None
    weekend_evening: str | None = None
    day_starts: str | None = None
    earliest: str | None = None
    latest: str | None = None
    quiet_hours: str | None = None
    dates: Sequence[str] = ()  # each "FIRST..LAST", or "FIRST.." with no end
    keeps_04: bool = False  # a trial's windows move only if a usual time is outside them

    def check(self) -> None:
        awake_h = (_clock_h(self.evening) - _clock_h(self.morning)) % 24
        is_odd = not self._fits(0, 0) and not self.day_starts
        shortest_h = _SHORTEST_ODD_DAY_H if is_odd else _SHORTEST_DAY_H * (self.name != MAIN)
        too_long = is_odd and awake_h > _LONGEST_DAY_H
        if awake_h < shortest_h or too_long or not self._fits(self.shift, 0):
            start = f", in a day that starts at {self.day_starts}" if self.day_starts else ""
            raise ConfigError(
                f"morning {self.morning} and evening {self.evening}{start} make no day, or a "
                "weekend time is outside it; use the 24-hour clock, with morning for the brushing "
                "after getting up and evening for the one before bed"
            )
        for window, name in enumerate(("earliest", "latest")):
            if (clock := getattr(self, name)) and not 0 <= self.hour(window, clock) < WINDOW_H:
                raise ConfigError(
                    f"{name} {clock} must be in the {part_of_day(window)}, which runs for 12 hours "
                    f"from {wall_time(window, self.shift):%H:%M}; use the 24-hour clock"
                )

    @cached_property
    def shift(self) -> float:
        """How many hours after 04:00 the day starts, from -4 to 20."""
        if self.day_starts:
            return _clock_h(self.day_starts) - _DAY_STARTS_H
        if self._fits(0, 0 if self.keeps_04 else _MARGIN_H):
            return 0
        starts = range(-_DAY_STARTS_H, 24 - _DAY_STARTS_H)
        return max(starts, key=lambda shift: (self._margin(shift), -abs(shift)))

    def hour(self, window: int, clock: str) -> float:
        """A time of that window's day, in hours after the window's own start."""
        return _hour(clock, self.shift, is_evening(window))

    def usual(self, window: int) -> float:
        """In hours after the window's own start."""
        weekday, weekend = (
            (self.morning, self.weekend_morning),
            (self.evening, self.weekend_evening),
        )[window % 2]
        return self.hour(window, (is_weekend(window) and weekend) or weekday)

    def limits(self, window: int) -> tuple[float, float]:
        """The earliest and the latest for any reminder, in hours after the window's own start."""
        earliest = self.hour(window, self.earliest) if self.earliest else 0
        return earliest, self.hour(window, self.latest) if self.latest else WINDOW_H

    @cached_property
    def windows(self) -> list[range]:
        spans = map(_days, self.dates)
        return [range(first_window(first), first_window(last) + 2) for first, last in spans]

    def _fits(self, shift: float, margin_h: float) -> bool:
        return self._margin(shift) >= margin_h

    def _margin(self, shift: float) -> float:
        """How far inside its window the worst placed usual time is."""
        hours = [
            _hour(clock, shift, name.endswith("evening"))
            for name in USUAL_TIMES
            if (clock := getattr(self, name))
        ]
        return min(min(hour, WINDOW_H - hour - 1e-9) for hour in hours)


def with_days(
    routines: Mapping[str, Mapping[str, Any]], name: str, first: date, last: date | None
) -> dict[str, Any]:
    """The `routines` setting, with these days given to one of them.

    With no `last`, it runs until the next span that was already planned.
    """
    spans = [(owner, *_days(text)) for owner, it in routines.items() for text in it["dates"]]
    last = last or min((start - _DAY for _, start, _ in spans if start > first), default=date.max)
    kept = [(owner, start, min(end, first - _DAY)) for owner, start, end in spans if start < first]
    kept += [(owner, max(start, last + _DAY), end) for owner, start, end in spans if end > last]
    dates: dict[str, list[str]] = {owner: [] for owner in (*routines, MAIN)}
    for owner, start, end in [*kept, (name, first, last)]:
        dates[owner].append(f"{start}..{'' if end == date.max else end}")
    return {owner: {**routine, "dates": dates[owner]} for owner, routine in routines.items()}


def _clock_h(clock: str) -> float:
    return int(clock[:2]) + int(clock[3:]) / 60


@lru_cache(64)
def _hour(clock: str, shift: float, evening: bool) -> float:
    minutes = round((_clock_h(clock) - _DAY_STARTS_H - shift) * 60) % (24 * 60)
    return (minutes - 60 * WINDOW_H * evening) / 60


def _days(span: str) -> tuple[date, date]:
    """Its first and last. One with no end runs to `date.max`."""
    first, _, last = span.partition("..")
    return date.fromisoformat(first), date.fromisoformat(last) if last else date.max
