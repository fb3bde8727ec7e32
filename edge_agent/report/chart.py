"""Where things go on a chart of days. Its units are about a phone's pixels."""

import math
from collections.abc import Callable, Iterable, Iterator

from edge_agent.routine.windows import wall_time

WIDTH, _LEFT, _RIGHT, _TOP, _BELOW = 360, 40, 6, 8, 34


class Chart:
    def __init__(
        self,
        days: range,
        values: Iterable[float],
        step: float,
        label: Callable[[float], str],
        height: int = 190,
    ) -> None:
        """The scale takes in `values`, in multiples of `step`."""
        values = list(values)
        low, high = min(values, default=0), max(values, default=0)
        step *= math.ceil((high - low) / step / 6) or 1
        self._low = math.floor(low / step) * step
        self._high = max(math.ceil(high / step) * step, self._low + step)
        self._days, self._step, self._label = days, step, label
        self.width, self.height, self.left, self.right = WIDTH, height, _LEFT, WIDTH - _RIGHT
        self.top, self.bottom = _TOP, height - _BELOW
        self.day_width = (self.right - self.left) / len(days)
        self.radius = round(min(max(self.day_width / 2, 1.2), 3), 1)

    def x(self, window: int, across: float = 0.5) -> float:
        return round(self.left + (window // 2 - self._days.start + across) * self.day_width, 1)

    def y(self, value: float) -> float:
        share = (min(max(value, self._low), self._high) - self._low) / (self._high - self._low)
        return round(self.bottom - share * (self.bottom - self.top), 1)

    def levels(self) -> Iterator[tuple[float, str]]:
        for number in range(round((self._high - self._low) / self._step) + 1):
            value = self._low + number * self._step
            yield self.y(value), self._label(value)

    def dates(self) -> Iterator[tuple[float, str]]:
        for day in self._days[:: math.ceil(len(self._days) / 5)]:
            date = wall_time(2 * day)
            yield (
                self.x(2 * day, 0),
                f"{date:%b %Y}" if len(self._days) > 300 else f"{date.day} {date:%b}",
            )
