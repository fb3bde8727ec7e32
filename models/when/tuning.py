"""Choosing the fixed offset or alpha that covers a set of people best."""

import numpy as np

from edge_agent.arrays import Array
from edge_agent.decide.when.base import inside_window
from edge_agent.routine.coverage import is_covered, scored_windows

_ALPHAS = np.arange(-10, 61) / 20
_MOST_WINDOWS = 20_000  # more would move the answer by less than a step of the grid


def best_offset(brushings: Array, expected: Array, tolerance_h: float) -> float:
    offsets = np.arange(-10, round(tolerance_h * 10) + 11) / 10
    return _best(brushings, expected, np.ones_like(expected), offsets, tolerance_h)


def best_alpha(brushings: Array, mean: Array, sd: Array, tolerance_h: float) -> float:
    return _best(brushings, mean, sd, _ALPHAS, tolerance_h)


def _best(brushings: Array, expected: Array, unit: Array, grid: Array, tolerance_h: float) -> float:
    """The multiple of `unit` to remind ahead by. Each person counts once, as in the coverage."""
    scored = scored_windows(brushings)
    people, steps = np.nonzero(scored)
    some = slice(None, None, len(people) // _MOST_WINDOWS + 1)
    at = people[some], steps[some]
    planned = inside_window(expected[at] - grid[:, None] * unit[at])
    coverage = is_covered(brushings[at], planned, tolerance_h) @ (1 / scored.sum(1)[at[0]])
    tied = grid[coverage >= coverage.max() - 1e-9]
    return float(tied[len(tied) // 2])
