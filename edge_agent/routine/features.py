"""The timing paper's features (its Tables 6 and 9), from the week before a window."""

from typing import NamedTuple

import numpy as np

from edge_agent.arrays import Array, Batch, push
from edge_agent.routine.windows import WINDOW_H, is_evening, is_weekend, weekday

_SUMMARY = ("recent", "earliest", "latest", "average", "variation", "missed")
PAPER_FEATURES = ("evening", "weekend", *_SUMMARY, "usual")
FEATURES = (
    *PAPER_FEATURES,
    *(f"other_{name}" for name in _SUMMARY[1:]),
    "day",
    "weekday",
    "app_opened",
)
USUAL = FEATURES.index("usual")
# What the delivery policy goes by.
SITUATION = ("always", "evening", "weekend", "missed_last", "missed_lately", "reminded_lately")
_DAYS = 7
_DAY_WEIGHTS = 0.9 ** np.arange(_DAYS)[::-1]  # the paper does not give its weight


class Slot(NamedTuple):
    """What is known of a window from the calendar alone."""

    window: Array
    usual: Array
    day: Array  # since the person's first window
    earliest: Array = np.array(0.0)  # for any reminder
    latest: Array = np.array(float(WINDOW_H))


class Week(NamedTuple):
    """The last seven mornings, or the last seven evenings, oldest first."""

    hours: Array
    missed: Array
    app_opened: Array  # in the newest
    summary: Array  # its times are NaN until a brushing has been seen

    @classmethod
    def empty(cls, batch: Batch) -> "Week":
        days = (*batch, _DAYS)
        summary = np.broadcast_to([np.nan] * 4 + [0, 0], (*batch, len(_SUMMARY)))
        return cls(np.full(days, np.nan), np.zeros(days), np.zeros(batch, bool), summary)

    @property
    def recent(self) -> Array:
        """The last brushing, however long ago."""
        return self.summary[..., 0]

    def after(self, hour: Array, missed: Array, app_opened: Array) -> "Week":
        hours, missed = push(self.hours, hour), push(self.missed, missed)
        recent = np.where(np.isnan(hour), self.recent, hour)
        return Week(hours, missed, app_opened, _summarise(hours, missed, recent))


class RecentWeeks(NamedTuple):
    """The two weeks change places after each window."""

    coming: Week
    other: Week

    @classmethod
    def empty(cls, batch: Batch) -> "RecentWeeks":
        return cls(Week.empty(batch), Week.empty(batch))

    def after(self, hour: Array, missed: Array, app_opened: Array) -> "RecentWeeks":
        return RecentWeeks(self.other, self.coming.after(hour, missed, app_opened))

    def features(self, slot: Slot) -> Array:
        """`FEATURES`, on a new last axis. The usual time stands in until a brushing is seen."""
        row = np.empty((*self.coming.recent.shape, len(FEATURES)))
        row[..., 0] = is_evening(slot.window)
        row[..., 1] = is_weekend(slot.window)
        row[..., 2:8] = self.coming.summary
        row[..., 8] = slot.usual
        row[..., 9:14] = self.other.summary[..., 1:]
        row[..., 14] = slot.day
        row[..., 15] = weekday(slot.window)
        row[..., 16] = self.coming.app_opened | self.other.app_opened
        return np.where(np.isnan(row), row[..., USUAL, None], row)


def _summarise(hours: Array, missed: Array, recent: Array) -> Array:
    seen = ~np.isnan(hours)
    # The latest brushing fills the gaps: it moves neither extreme, and speaks for an empty week.
    hours = np.where(seen, hours, recent[..., None])
    seen = seen | ~seen.any(-1, keepdims=True)
    count = seen.sum(-1)
    mean = (hours * seen).sum(-1) / count
    sd = np.sqrt(((hours - mean[..., None]) ** 2 * seen).sum(-1) / count)

    summary = np.empty((*recent.shape, len(_SUMMARY)))
    summary[..., 0] = recent
    summary[..., 1] = hours.min(-1)
    summary[..., 2] = hours.max(-1)
    summary[..., 3] = (hours * seen) @ _DAY_WEIGHTS / (seen @ _DAY_WEIGHTS)
    summary[..., 4] = np.fmax(sd / np.maximum(mean, 1e-9), 0)
    summary[..., 5] = missed.sum(-1)
    return summary
