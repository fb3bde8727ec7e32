"""Where one person's windows begin and end. Their day need not start at 04:00.

Whenever it starts, an hour in the log counts from the window's 04:00 or 16:00, so that it always
names the same time on the clock. Only the bounds move.
"""

from bisect import bisect_right
from datetime import datetime, tzinfo
from typing import NamedTuple

from edge_agent.routine.windows import WINDOW_H, instant, locate


class Calendar(NamedTuple):
    zone: tzinfo
    firsts: tuple[int, ...] = ()  # the windows from which the day starts at another time
    shifts: tuple[float, ...] = (0,)  # hours after 04:00: before those windows, and from each

    def shift(self, window: int) -> float:
        return self.shifts[bisect_right(self.firsts, window)]

    def start_h(self, window: int) -> float:
        """Where two routines overlap, the earlier finishes its day. A gap is the earlier's too."""
        if not self.firsts:
            return self.shifts[0]
        return max(self.shift(window), self.shift(window - 1), self.shift(window - 2) - WINDOW_H)

    def start(self, window: int) -> datetime:
        return instant(window, self.start_h(window), self.zone)

    def span(self, window: int) -> tuple[float, float]:
        """When it starts and stops, in Unix seconds."""
        return self.start(window).timestamp(), self.start(window + 1).timestamp()

    def locate(self, local: datetime) -> tuple[int, float]:
        """The window that holds a time on its own wall clock, and its hour."""
        plain, hour = locate(local)
        if self.shifts == (0,):
            return plain, hour
        back = -1
        while hour + back * WINDOW_H < self.start_h(plain - back):
            back += 1
        return plain - back, hour + back * WINDOW_H

    def window_at(self, seconds: float) -> int:
        return self.locate(datetime.fromtimestamp(seconds, self.zone))[0]
