"""How well reminders were timed: before a brushing, and after one was forgotten."""

import numpy as np

from edge_agent.arrays import Array, median, push_known
from edge_agent.routine.windows import WEEK

FEWEST_SCORED = 10
CLOSE_H = 0.5  # a reminder that a brushing follows this soon is close
_CAUGHT_H = 1


def is_covered(brushings: Array, planned: Array, tolerance_h: float) -> Array:
    """`brushings` has one more axis than `planned`, for the several brushings of a window."""
    wait_s = np.round((brushings - planned[..., None]) * 3600)
    return ((wait_s > 0) & (wait_s <= tolerance_h * 3600)).any(-1)


def is_caught(first: Array, usual: Array, sent: Array) -> Array:
    """For each window, whether a reminder went in the hour after the person normally brushes.

    That is the median of their last seven mornings, or evenings. `sent` has one more axis.
    """
    queues, typical = [np.zeros((*first.shape[:-1], 7))] * 2, np.empty(first.shape)
    for step, hour in enumerate(np.moveaxis(first - usual, -1, 0)):
        typical[..., step] = median(queues[step % 2])
        queues[step % 2] = push_known(queues[step % 2], hour)
    return is_covered(sent, usual + typical, _CAUGHT_H)


def scored_windows(brushings: Array) -> Array:
    """Those with a brushing, after the first week. Windows are the axis before the last."""
    brushed = ~np.isnan(brushings[..., 0])
    return brushed & (np.arange(brushed.shape[-1]) >= WEEK)


def percent_of(hits: Array, scored: Array) -> Array:
    """Each person's hits among their scored windows, or NaN if they have too few."""
    count = scored.sum(-1)
    return 100 * (hits & scored).sum(-1) / np.where(count >= FEWEST_SCORED, count, np.nan)
