"""Where in a forecast distribution to put a reminder, or a reminder and its follow-up."""

import math
from typing import NamedTuple

import numpy as np

from edge_agent.arrays import Array, Batch
from edge_agent.decide.when.worth import Worth
from edge_agent.forecast.base import share_before
from edge_agent.routine.windows import WINDOW_H

LATEST_H = WINDOW_H - 0.25
_STEPS_PER_H = 12
TIMES_H = np.arange(round(LATEST_H * _STEPS_PER_H) + 1) / _STEPS_PER_H
_SHORTEST_GAP_H = 1  # from a reminder to its follow-up
_PRICE_FALL = 0.6  # reminders earn less at a closeness of 1, so they must cost less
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

    def terms(self, budget: float | None) -> "FollowUpTerms | None":
        return FollowUpTerms(self.saved + budget - 2, self.brushes) if budget else None


class FollowUpTerms(NamedTuple):
    """The terms on which a follow-up can be had in one window."""

    spare: Array  # savings that would be left if both reminders went out
    brushes: Array

    @property
    def price(self) -> Array:
        """Of a reminder, in brushings covered. It falls as savings grow, so that they are spent."""
        return _DEAREST * 0.5 ** (np.maximum(self.spare, 0) / _HALVING)


def place(
    mass: Array, worth_of: Worth, allowed: Array, terms: FollowUpTerms | None
) -> tuple[Array, Array]:
    """The first reminder, among the `allowed` of `TIMES_H`, and the follow-up or NaN."""
    before, worth = share_before(mass, TIMES_H), worth_of.expected(mass, TIMES_H)
    if terms is None:
        first = np.where(allowed, worth, -np.inf).argmax(-1)
        return TIMES_H[first], np.full(np.shape(first), np.nan)

    # A reminder costs only if it is sent, which is when no brushing has come before it.
    brushes = np.asarray(terms.brushes)[..., None]
    price = np.asarray(terms.price)[..., None] * (1 - _PRICE_FALL * worth_of.closeness)
    cost = price * (1 - brushes * before)
    alone = brushes * worth - cost
    second = np.where(np.asarray(terms.spare)[..., None] >= 0, np.maximum(alone, 0), 0)
    best_from = np.maximum.accumulate(second[..., ::-1], -1)[..., ::-1]

    # The follow-up comes any time after the first has run out or, if closeness counts, sooner.
    far = math.ceil(max(worth_of.tolerance_h, _SHORTEST_GAP_H) * _STEPS_PER_H - 1e-9)
    gaps, totals = [far], [alone + _ahead(best_from, far)]
    for gap in range(_SHORTEST_GAP_H * _STEPS_PER_H, far, far // 12) if worth_of.closeness else ():
        cut_short = brushes * worth_of.expected(mass, TIMES_H, gap / _STEPS_PER_H) - cost
        gaps.append(gap)
        totals.append(cut_short + _ahead(second, gap))
    best = np.where(allowed, totals, -np.inf)
    first, chosen = best.max(0).argmax(-1), np.take(gaps, best.max(-1).argmax(0))
    wait = np.arange(len(TIMES_H)) - (first + chosen)[..., None]
    later = np.where((wait == 0) | ((wait > 0) & (chosen == far)[..., None]), second, 0)
    return TIMES_H[first], np.where(later.max(-1) > 0, TIMES_H[later.argmax(-1)], np.nan)


def _ahead(values: Array, steps: int) -> Array:
    """Each time's value that many steps later, or 0 beyond the window."""
    return np.concatenate([values, np.zeros((*values.shape[:-1], steps))], -1)[..., steps:]
