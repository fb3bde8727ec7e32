"""A person's days as series of steps or of brushing, made ready as in the recommender paper."""

import math
from collections.abc import Collection, Iterable
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edge_agent.arrays import Array
from edge_agent.errors import InputError
from edge_agent.routine.brushing import Brushing
from edge_agent.routine.windows import WINDOW_H, locate
from edge_agent.routine.windows import weekday as weekday_of

MINUTES = 24 * 60
MOST_DAYS = 20_000
RECENT_DAYS = 56  # that a recommendation rests on
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_WIDEST_ROW_MIN = 120
_USUAL_BRUSHING_S = 120


class DaySeries(NamedTuple):
    """Valid days only, in order."""

    measure: str  # "steps", or "brushing" in seconds
    days: Array  # since 1 January 1970
    minutes: Array  # days by minutes
    resolution_min: int = 1  # coarser records are spread evenly over their minutes

    @classmethod
    def of_steps(cls, times: ArrayLike, steps: ArrayLike) -> "DaySeries":
        """Each count's interval starts at its time, which is on the wall clock and has no zone.

        A count of NaN is an interval with no record. A day is valid if it has any steps, unless
        the tracker was off for much of it.
        """
        minute = np.asarray(times, "datetime64[m]").astype(np.int64)
        counts = np.asarray(steps, float)
        if minute.shape != counts.shape or np.any((counts < 0) | (counts == np.inf)):
            raise InputError("each time needs one count of steps, of zero or more")
        width = math.gcd(MINUTES, int(np.gcd.reduce(np.diff(minute)))) if len(minute) > 1 else 1
        minute, counts = minute[~np.isnan(counts)], counts[~np.isnan(counts)]
        days, day, rows = np.unique(minute // MINUTES, return_inverse=True, return_counts=True)
        _check_length(len(days))
        if width > _WIDEST_ROW_MIN:
            raise InputError(
                f"the steps are {width / 60:g} hours apart, which hides the time of day; "
                "export them by the minute"
            )
        bins = MINUTES // width
        totals = np.bincount(day * bins + minute % MINUTES // width, counts, len(days) * bins)
        series = np.repeat((totals / width).astype(np.float32), width).reshape(-1, MINUTES)
        valid = series.any(1)
        if (counts == 0).sum() > len(counts) / 10:  # rest is recorded, so no row is no record
            valid &= rows >= 0.75 * np.median(rows)
        return cls("steps", days[valid], series[valid], width)

    @classmethod
    def of_brushings(
        cls, brushings: Iterable[Brushing], unobserved: Collection[int] = (), span: range = range(0)
    ) -> "DaySeries":
        """Days run from 04:00, over the windows in `span` or from the first brushing to the last.

        An empty day counts, unless one of its windows is `unobserved`.
        """
        placed = [(*locate(it.start), it.duration_s or _USUAL_BRUSHING_S) for it in brushings]
        window, hour, seconds = np.array(placed).reshape(-1, 3).T
        day, minute = np.divmod((window * WINDOW_H * 60 + hour * 60 + 1e-6).astype(int), MINUTES)
        days = np.array(span[::2], int) // 2
        if placed and not span:
            days = np.arange(day.min(), day.max() + 1)
        _check_length(len(days))
        series = np.zeros((len(days), MINUTES), np.float32)
        np.add.at(series, (np.searchsorted(days, day), minute), seconds)
        valid = series.any(1) | ~np.isin(days, [each // 2 for each in unobserved])
        return cls("brushing", days[valid], series[valid])

    def split(self, at: date) -> tuple["DaySeries", "DaySeries"]:
        """The days before, and those from then on."""
        before = self.days < (at - date(1970, 1, 1)) / timedelta(1)
        return self.only(before), self.only(~before)

    def only(self, days: Array | slice) -> "DaySeries":
        return self._replace(days=self.days[days], minutes=self.minutes[days])

    def binned(self, bin_min: int) -> Array:
        return self.minutes.reshape(len(self.days), MINUTES // bin_min, bin_min).sum(-1)

    def daily_mean(self) -> float:
        return float(self.minutes.sum(dtype=float)) / len(self.days)

    def missing_weekdays(self) -> list[str]:
        return [name for number, name in enumerate(WEEKDAYS) if number not in _weekday(self.days)]

    def weeks(self, rng: "np.random.RandomState") -> Array:
        """Which valid day stands for each day of each week, Monday first. It needs every weekday.

        Weeks count back from the last day, and one that is mostly missing is left out. A missing
        day is filled with one of the person's own, of the same weekday and drawn at random.
        """
        week, weekday = (self.days[-1] - self.days) // 7, _weekday(self.days)
        kept, counts = np.unique(week, return_counts=True)
        kept = kept[counts >= min(4, counts.max())]
        drawn = [rng.choice(np.flatnonzero(weekday == n), len(kept)) for n in range(7)]
        places = np.stack(drawn, 1)
        own = np.flatnonzero(np.isin(week, kept))
        places[np.searchsorted(kept, week[own]), weekday[own]] = own
        return places[::-1]


class BoxCox(NamedTuple):
    """Of one more than each bin's count, so that rest stays at zero."""

    power: float
    scale: float

    def __call__(self, bins: Array) -> Array:
        logs = np.log1p(bins)
        return (np.expm1(self.power * logs) / self.power if self.power else logs) / self.scale


def _weekday(days: Array) -> Array:
    return weekday_of(2 * days)


def _check_length(days: int) -> None:
    if days > MOST_DAYS:
        raise InputError(f"{days:,} days is over the limit of {MOST_DAYS:,}; check the dates")
