"""A person's recorded times, laid out by window."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from edge_agent.arrays import Array
from edge_agent.routine.windows import WEEK, WINDOW_H, locate

_COMMON_HOURS = (3.5, 6.0)  # 07:30 and 22:00


class ByWindow(NamedTuple):
    first_window: int  # the morning of the first day
    brushings: Array  # a row for each window: its hours in order, padded with NaN

    @classmethod
    def of(cls, times: Sequence[datetime]) -> "ByWindow":
        """`times` are on the wall clock, in order."""
        windows, hours = (np.array(column) for column in zip(*map(locate, times), strict=True))
        first = int(windows[0]) // 2 * 2
        place_in_window = np.arange(len(windows)) - np.searchsorted(windows, windows)
        brushings = np.full((windows[-1] - first + 1, place_in_window.max() + 1), np.nan)
        brushings[windows - first, place_in_window] = hours
        return cls(first, brushings)

    def usual_hours(self, known: int = WEEK) -> tuple[float, float]:
        """Stand-ins for the usual morning and evening: the first week's medians, to the half hour.

        Only the first `known` windows are used, so that a replay never looks ahead.
        """
        morning, evening = (
            _half_hour_median(self.brushings[part : min(known, WEEK) : 2, 0], common)
            for part, common in enumerate(_COMMON_HOURS)
        )
        return morning, evening


def _half_hour_median(hours: Array, otherwise: float) -> float:
    hours = hours[~np.isnan(hours)]
    return min(round(np.median(hours) * 2) / 2, WINDOW_H - 0.5) if hours.size else otherwise
