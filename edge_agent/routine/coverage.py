"""The timing paper's measure: does a brushing follow the reminder within the tolerance?"""

import numpy as np

from edge_agent.arrays import Array
from edge_agent.routine.windows import WEEK

FEWEST_SCORED = 10


def is_covered(brushings: Array, planned: Array, tolerance_h: float) -> Array:
    """`brushings` has one more axis than `planned`, for the several brushings of a window."""
    wait_s = np.round((brushings - planned[..., None]) * 3600)
    return ((wait_s > 0) & (wait_s <= tolerance_h * 3600)).any(-1)


def scored_windows(brushings: Array) -> Array:
    """Those with a brushing, after the first week. Windows are the axis before the last."""
    brushed = ~np.isnan(brushings[..., 0])
    return brushed & (np.arange(brushed.shape[-1]) >= WEEK)


def percent_of(hits: Array, scored: Array) -> Array:
    """Each person's hits among their scored windows, or NaN if they have too few."""
    count = scored.sum(-1)
    return 100 * (hits & scored).sum(-1) / np.where(count >= FEWEST_SCORED, count, np.nan)
