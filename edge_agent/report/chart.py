"""Where things go on a chart of days: across in percent, and down in pixels, to fit any page."""

import math
from collections.abc import Callable, Iterable, Iterator
from statistics import median
from typing import NamedTuple

from edge_agent.report.period import Window
from edge_agent.routine.windows import Outcome

_MOST_SINGLE_DAYS, _MOST_COLUMNS = 123, 53
_MOST_STEPS = 5
_DATES_AT = (0, 50, 100)
_YEAR_DAYS = 365


class Column(NamedTuple):
    left: float
    width: float
    windows: list[Window]

    @property
    def middle(self) -> float:
        return round(self.left + self.width / 2, 2)

    def share(self, outcome: Outcome) -> float:
        return sum(it.outcome == outcome for it in self.windows) / len(self.windows)


class Axis:
    """The days, from left to right. In a long period, each column holds whole weeks of them."""

    def __init__(self, windows: list[Window]) -> None:
        self._windows, days = windows, len(windows) // 2
        self.weeks = 0 if days <= _MOST_SINGLE_DAYS else math.ceil(days / 7 / _MOST_COLUMNS)

    def columns(self, part: int | None = None) -> Iterator[Column]:
        """With its mornings, its evenings or both. The first may be narrower than the others."""
        size, scale = 2 * (7 * self.weeks or 1), 100 / len(self._windows)
        for stop in range(len(self._windows), 0, -size):
            start = max(stop - size, 0)
            own = [it for it in self._windows[start:stop] if part in (None, it.number % 2)]
            yield Column(round(start * scale, 2), round((stop - start) * scale, 2), own)

    def points(
        self, values: Callable[[Window], Iterable[float]], part: int | None = None
    ) -> list[tuple[Column, float]]:
        """Every value, or in a long period each column's median."""
        points = []
        for column in self.columns(part):
            own = [value for window in column.windows for value in values(window)]
            points += [(column, it) for it in ([median(own)] if own and self.weeks else own)]
        return points

    def dates(self) -> Iterator[tuple[int, str]]:
        days = [it.day for it in self._windows[::2]]
        for x in _DATES_AT if len(days) > 6 else _DATES_AT[::2]:
            day = days[(len(days) - 1) * x // 100]
            yield x, f"{day:%b %Y}" if len(days) > _YEAR_DAYS else f"{day.day} {day:%b}"


class Scale:
    """From the bottom to the top. It takes in `values`, in multiples of `step`."""

    height = 110

    def __init__(self, values: Iterable[float], step: float) -> None:
        low, high = min(values := list(values)), max(values)
        self._step = step = step * (math.ceil((high - low) / step / _MOST_STEPS) or 1)
        self._low = math.floor(low / step) * step
        self._steps = max(math.ceil((high - self._low) / step), 1)

    def y(self, value: float) -> float:
        share = (value - self._low) / (self._steps * self._step)
        return round(self.height * (1 - min(max(share, 0), 1)), 1)

    def levels(self) -> list[float]:
        return [self._low + number * self._step for number in range(self._steps + 1)]
