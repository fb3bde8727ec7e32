"""Where in a forecast distribution to put a reminder, or a reminder and its follow-up."""

import math
from typing import NamedTuple

import numpy as np

from edge_agent.arrays import Array, Batch
from edge_agent.forecast.base import share_before
from edge_agent.routine.windows import WINDOW_H

LATEST_H = WINDOW_H - 0.25
_STEPS_PER_H = 12
TIMES_H = np.arange(round(LATEST_H * _STEPS_PER_H) + 1) / _STEPS_PER_H
_SHORTEST_GAP_H = 1
_MOST_SAVED = 12  # so that a quiet month cannot pay for a week of nagging
_DEAREST, _HALVING = 0.5, 2.0
_KEPT_PER_DAY = 0.8


class FollowUpBudget(NamedTuple):
    """What follow-ups are paid from: the reminders that a brushing made needless."""

    saved: Array
    brushes: Array  # the chance of any brushing in the coming window
    brushes_other: Array

    @classmethod
    def start(cls, batch: Batch) -> "FollowUpBudget":
        return cls(np.zeros(batch), np.full(batch, 0.8), np.full(batch, 0.8))

    def after(self, brushed: Array, missed: Array, sent: Array, budget: float) -> "FollowUpBudget":
        """`sent` is NaN for a window in which no reminder was due."""
        saved = np.minimum(self.saved + np.where(np.isnan(sent), 0, budget - sent), _MOST_SAVED)
        brushes = self.brushes + (1 - _KEPT_PER_DAY) * (brushed | missed) * (brushed - self.brushes)
        return FollowUpBudget(saved, self.brushes_other, brushes)


class FollowUpTerms(NamedTuple):
    """The terms on which a follow-up can be had in one window."""

    spare: Array  # savings that would be left if both reminders went out
    brushes: Array

    @property
    def price(self) -> Array:
        """Of a reminder, in brushings covered. It falls as savings grow, so that they are spent."""
        return _DEAREST * 0.5 ** (np.maximum(self.spare, 0) / _HALVING)


def place(
    mass: Array, tolerance_h: float, allowed: Array, terms: FollowUpTerms | None
) -> tuple[Array, Array]:
    """The first reminder, among the `allowed` of `TIMES_H`, and the follow-up or NaN."""
    before, by_the_end = np.split(share_before(mass, np.r_[TIMES_H, TIMES_H + tolerance_h]), 2, -1)
    worth = by_the_end - before
    if terms is None:
        first = np.where(allowed, worth, -np.inf).argmax(-1)
        return TIMES_H[first], np.full(np.shape(first), np.nan)

    # A reminder costs only if it is sent, which is when no brushing has come before it.
    brushes = np.asarray(terms.brushes)[..., None]
    worth = brushes * worth - np.asarray(terms.price)[..., None] * (1 - brushes * before)
    gap = math.ceil(max(tolerance_h, _SHORTEST_GAP_H) * _STEPS_PER_H - 1e-9)
    affordable = np.where(np.asarray(terms.spare)[..., None] >= 0, np.maximum(worth, 0), 0)
    padded = np.concatenate([affordable, np.zeros((*worth.shape[:-1], gap))], -1)
    best_later = np.maximum.accumulate(padded[..., ::-1], -1)[..., ::-1][..., gap:]
    first = np.where(allowed, worth + best_later, -np.inf).argmax(-1)
    later = np.where(np.arange(len(TIMES_H)) >= first[..., None] + gap, affordable, 0)
    return TIMES_H[first], np.where(later.max(-1) > 0, TIMES_H[later.argmax(-1)], np.nan)
