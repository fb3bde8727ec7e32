"""The timing paper's features, from the past week of one kind of window."""

from typing import NamedTuple

import numpy as np

from edge_agent.arrays import Array, Batch, push
from edge_agent.routine.windows import is_evening, is_weekend

FEATURES = (
    "evening",
    "weekend",
    "recent",
    "earliest",
    "latest",
    "average",
    "variation",
    "missed",
    "usual",
)
_DAYS = 7
_DAY_WEIGHTS = 0.9 ** np.arange(_DAYS)[::-1]  # the paper does not give its weight


class Week(NamedTuple):
    """The last seven mornings, or the last seven evenings, oldest first."""

    hours: Array
    missed: Array
    last_seen: Array  # however long ago

    @classmethod
    def empty(cls, batch: Batch) -> "Week":
        days = (*batch, _DAYS)
        return cls(np.full(days, np.nan), np.zeros(days), np.full(batch, np.nan))

    def after(self, hour: Array, missed: Array) -> "Week":
        last_seen = np.where(np.isnan(hour), self.last_seen, hour)
        return Week(push(self.hours, hour), push(self.missed, missed), last_seen)


def features(week: Week, window: Array, usual: Array) -> Array:
    """The nine features on a new last axis, in the order of `FEATURES`.

    With an empty week the times fall back to the last one seen, or else to the usual time.
    """
    recent = np.where(np.isnan(week.last_seen), usual, week.last_seen)
    seen = ~np.isnan(week.hours)
    # Filling with a time from the same week leaves its earliest and latest as they are.
    hours = np.where(seen, week.hours, recent[..., None])
    seen = seen | ~seen.any(-1, keepdims=True)
    count = seen.sum(-1)
    mean = (hours * seen).sum(-1) / count
    sd = np.sqrt(((hours - mean[..., None]) ** 2 * seen).sum(-1) / count)

    row = np.empty((*recent.shape, len(FEATURES)))
    row[..., 0] = is_evening(window)
    row[..., 1] = is_weekend(window)
    row[..., 2] = recent
    row[..., 3] = hours.min(-1)
    row[..., 4] = hours.max(-1)
    row[..., 5] = (hours * seen) @ _DAY_WEIGHTS / (seen @ _DAY_WEIGHTS)
    row[..., 6] = sd / np.maximum(mean, 1e-9)
    row[..., 7] = week.missed.sum(-1)
    row[..., 8] = usual
    return row
