"""What the days say of a habit: its usual times, its streaks, and whether it has changed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import groupby
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from edge_agent.config import Config
from edge_agent.report.period import Period, Window
from edge_agent.routine.windows import WEEK, Outcome, is_evening, is_weekend

TREND_DAYS = 14  # the fewest in which to look for a change
_RECENT = 4 * WEEK
_FEWEST_USUAL = 3
_MOST_ROUTINES = 2
# The least differences that are worth a sentence, however sure they are.
_LEAST_H, _LEAST_S, _LEAST_SHARE = 0.5, 15, 0.1
_MOST_UNKNOWN = 0.2
_SURE_Z = 2.6  # chance alone passes it about once in a hundred


class UsualTime(NamedTuple):
    part: int  # 0 for mornings, and 1 for evenings
    hour: float
    weekend_hour: float | None  # if it differs


class Streak(NamedTuple):
    """Days in a row on which both the morning and the evening were brushed."""

    current: int
    longest: int
    longest_until: date | None
    stopped_by: Outcome | None  # on the day before the current one; None at the period's start


class Trend(NamedTuple):
    """The period's first half beside its second. Each pair is the earlier and then the later."""

    days: int  # in each half
    brushed: tuple[int, int]
    direction: int | None  # 1 for more often, -1 for less, 0 for neither, None if gaps hide it
    duration_s: tuple[float, float] | None
    hours: dict[int, tuple[float, float]]  # by part of the day


def usual_times(period: Period, config: Config) -> dict[str, list[UsualTime]]:
    """By routine, from the last four weeks in which it has a brushing."""
    return {
        name: times
        for name, windows in _by_routine(period.windows, config)
        if (times := list(_usual_times(windows)))
    }


def streak(period: Period) -> Streak:
    """It never runs through a day that is not known."""
    runs = [(outcome, list(days)) for outcome, days in groupby(period.days, _day_outcome)]
    brushed = [days for outcome, days in runs if outcome is Outcome.BRUSHED]
    longest = max(reversed(brushed), key=len) if brushed else []
    current = runs.pop()[1] if runs[-1][0] is Outcome.BRUSHED else []
    until = longest[-1][0].day if longest else None
    return Streak(len(current), len(longest), until, runs[-1][0] if runs else None)


def trend(period: Period, config: Config) -> Trend | None:
    if len(period.days) < TREND_DAYS:
        return None
    days = len(period.days) // 2
    halves = early, late = period.windows[: 2 * days], period.windows[-2 * days :]
    timed = next((windows for _, windows in _by_routine(period.windows, config)), [])
    parts = [[it for it in timed if it.number % 2 == part] for part in (0, 1)]
    hours = {
        part: _change(
            [_main_hour(it) for it in own if it.number <= early[-1].number],
            [_main_hour(it) for it in own if it.number >= late[0].number],
            _LEAST_H,
        )
        for part, own in enumerate(parts)
    }
    before, after = ([seconds for it in half for seconds in it.durations] for half in halves)
    return Trend(
        days,
        (_count(early, Outcome.BRUSHED), _count(late, Outcome.BRUSHED)),
        _direction(early, late),
        _change(before, after, _LEAST_S),
        {part: change for part, change in hours.items() if change},
    )


def _by_routine(windows: list[Window], config: Config) -> Iterator[tuple[str, list[Window]]]:
    """Those with a time that can be trusted, for the routines that have most of them."""
    named = [(config.routine(it.number).name, it) for it in windows if it.checked_hours]
    for name, _ in Counter(name for name, _ in named).most_common(_MOST_ROUTINES):
        yield name, [window for own, window in named if own == name]


def _usual_times(windows: list[Window]) -> Iterator[UsualTime]:
    since = windows[-1].number - _RECENT
    for part in (0, 1):
        own = [it for it in windows if it.number > since and it.number % 2 == part]
        weekdays, weekends = (
            [_main_hour(it) for it in own if is_weekend(it.number) == kind] for kind in (0, 1)
        )
        if change := _change(weekdays, weekends, _LEAST_H):
            yield UsualTime(part, *change)
        elif len(own) >= _FEWEST_USUAL:
            yield UsualTime(part, median(weekdays + weekends), None)


def _main_hour(window: Window) -> float:
    """The first after getting up, or the last before bed."""
    return window.checked_hours[-1 if is_evening(window.number) else 0]


def _day_outcome(day: tuple[Window, Window]) -> Outcome:
    outcomes = {it.outcome for it in day}
    if Outcome.MISSED in outcomes:
        return Outcome.MISSED
    return Outcome.UNOBSERVED if Outcome.UNOBSERVED in outcomes else Outcome.BRUSHED


def _count(windows: list[Window], outcome: Outcome) -> int:
    return sum(it.outcome is outcome for it in windows)


def _direction(early: list[Window], late: list[Window]) -> int | None:
    """A change must hold whatever happened in the windows that are not known."""
    for direction, low, high in ((1, early, late), (-1, late, early)):
        at_most = _by_day([it.outcome is not Outcome.MISSED for it in low])
        at_least = _by_day([it.outcome is Outcome.BRUSHED for it in high])
        gain = round(fmean(at_least) - fmean(at_most), 6)
        if gain >= _LEAST_SHARE and _differ(at_most, at_least):
            return direction
    unknown = max(_count(half, Outcome.UNOBSERVED) for half in (early, late))
    return None if unknown > _MOST_UNKNOWN * len(early) else 0


def _by_day(brushed: list[bool]) -> list[float]:
    """One bad day is one piece of evidence, not two."""
    return np.reshape(brushed, (-1, 2)).mean(1).tolist()


def _change(a: Sequence[float], b: Sequence[float], least: float) -> tuple[float, float] | None:
    """Their medians, if these are far enough apart and chance is unlikely to be why."""
    if a and b and abs(median(a) - median(b)) >= least and _differ(a, b):
        return median(a), median(b)
    return None


def _differ(a: Sequence[float], b: Sequence[float]) -> bool:
    """The rank-sum test, with ties."""
    _, places, ties = np.unique([*a, *b], return_inverse=True, return_counts=True)
    ranks = (ties.cumsum() - ties / 2)[places]
    error = ranks.std(ddof=1) * (1 / len(a) + 1 / len(b)) ** 0.5
    return bool(abs(ranks[: len(a)].mean() - ranks[len(a) :].mean()) > _SURE_Z * error)
