"""A full distribution of brushing time: several views of a person's past, blended by a small net.

Each view is a kernel density of recent brushings, under its own weights and width. The net, which
is the same for everyone, scores each ten minutes of the window from what the views say of it.
"""

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_agent.arrays import Array, Batch, push
from edge_agent.forecast.base import BINS, CENTRES_H, Forecast, centre_and_spread
from edge_agent.routine.features import FEATURES, USUAL
from edge_agent.routine.windows import WINDOW_H

WEIGHTS_PATH = Path(__file__).with_name("density.json")
VIEWS = (
    "all_wide",
    "all",
    "kind_wide",
    "kind",
    "lately_wide",
    "lately",
    "alike",
    "usual",
)
CONTEXT = ("evening", "weekend", "experience", "none_before", "regularity")

STRAY_SHARE = 0.02  # of brushings that come at any time at all
_KEPT = 42
# Age counts brushings, not days, so that a long gap forgets nothing.
_AGES = np.arange(_KEPT, 0, -1, dtype=np.float32)
_LONG, _SHORT = np.exp(-_AGES / 25), np.exp(-_AGES / 3)
_WIDTHS_H = np.array([1.0, 0.4])
_PRIOR_WEIGHT = 0.7  # each view starts as a broader one, worth this many brushings
_EVENING, _WEEKEND = FEATURES.index("evening"), FEATURES.index("weekend")


class DensityState(NamedTuple):
    """The latest brushings, oldest first, with an axis for mornings and evenings."""

    hours: Array
    weekend: Array
    before: Array  # the hour in the window before each
    previous: Array  # the hour in the window that has just ended


class Weights(NamedTuple):
    direct: Array  # views
    from_views: Array  # views by hidden units
    from_context: Array
    bias: Array
    out: Array

    def scores(self, views: Array, context: Array, tanh: np.ufunc = np.tanh) -> Array:
        """Each bin's log probability, but for a constant. Training passes in torch's `tanh`."""
        hidden = views @ self.from_views + (context @ self.from_context + self.bias)[..., None, :]
        return views @ self.direct + tanh(hidden) @ self.out


@dataclass(frozen=True)
class Density:
    weights: Weights

    @property
    def version(self) -> str:
        return hashlib.sha256(b"".join(part.tobytes() for part in self.weights)).hexdigest()[:6]

    def start(self, batch: Batch) -> DensityState:
        nothing = np.full((*batch, 2, _KEPT), np.nan, np.float32)
        return DensityState(nothing, nothing == 0, nothing, np.full(batch, np.nan, np.float32))

    def predict(self, state: DensityState, features: Array) -> Forecast:
        scores = self.weights.scores(*inputs(state, features))
        mass = np.exp(scores - scores.max(-1, keepdims=True), dtype=float)
        mass = (1 - STRAY_SHARE) * mass / mass.sum(-1, keepdims=True) + STRAY_SHARE / BINS
        return Forecast(*centre_and_spread(mass), mass)

    def learn(self, state: DensityState, features: Array, hour: Array) -> DensityState:
        hour = np.asarray(hour, np.float32)
        changes = (features[..., _EVENING, None] == [0, 1]) & ~np.isnan(hour)[..., None]

        def add(queues: Array, value: Array) -> Array:
            return np.where(changes[..., None], push(queues, np.stack([value] * 2, -1)), queues)

        weekend = features[..., _WEEKEND] > 0
        hours, weekends, before = map(add, state[:3], (hour, weekend, state.previous))
        return DensityState(hours, weekends, before, hour)


def inputs(state: DensityState, features: Array) -> tuple[Array, Array]:
    """`VIEWS` for each bin, and `CONTEXT`."""
    evening, weekend = features[..., _EVENING] > 0, features[..., _WEEKEND] > 0
    hours, weekends, before = (
        np.where(evening[..., None], queue[..., 1, :], queue[..., 0, :]) for queue in state[:3]
    )
    previous, known = state.previous[..., None], ~np.isnan(hours)
    long, same_kind = known * _LONG, weekends == weekend[..., None]
    # Days that followed the same sort of window as this one does: as early, as late, or empty.
    alike = np.fmax(np.exp(-((before - previous) ** 2) / 2), np.isnan(before) & np.isnan(previous))
    weights = np.stack([long, long * same_kind, known * _SHORT, long * alike], -2)

    minutes = (np.fmin(np.fmax(hours, 0), WINDOW_H) * 60).round().astype(int)
    kernels = _kernels()[minutes].reshape(*hours.shape, -1)
    sums = (weights @ kernels).reshape(*weights.shape[:-1], len(_WIDTHS_H), BINS)
    totals = weights.sum(-1) + _PRIOR_WEIGHT

    def view(weighting: int, width: int, prior: Array) -> Array:
        return (sums[..., weighting, width, :] + _PRIOR_WEIGHT * prior) / totals[
            ..., weighting, None
        ]

    heavy_tail = 1 + (CENTRES_H - features[..., USUAL, None]).astype(np.float32) ** 2 / 2
    around_usual = 0.4 / (heavy_tail * np.sqrt(heavy_tail))
    wide = view(0, 0, around_usual)
    middle = view(0, 1, wide)
    by_kind = view(1, 0, wide), view(1, 1, middle)
    views = (
        wide,
        middle,
        *by_kind,
        view(2, 0, wide),
        view(2, 1, middle),
        view(3, 0, wide),
        around_usual,
    )
    context = [
        evening - 0.5,
        weekend - 0.3,
        np.log(totals[..., 0]) - 2,
        np.isnan(state.previous),
        np.log((middle**2).mean(-1) * WINDOW_H) + 1.3,
    ]
    return np.log(np.stack(views, -1) + 0.01) / 2 + 1, np.stack(context, -1, dtype=np.float32)


@cache
def shipped_density() -> Density:
    numbers = json.loads(WEIGHTS_PATH.read_bytes())
    return Density(Weights(*(np.array(numbers[name], np.float32) for name in Weights._fields)))


@cache
def _kernels() -> Array:
    """For each minute and width. Made on first use, as it takes a megabyte or two."""
    hours = np.arange(WINDOW_H * 60 + 1) / 60
    distances = (CENTRES_H - hours[:, None, None]) / _WIDTHS_H[:, None]
    return (np.exp(-np.minimum(distances**2 / 2, 30)) / _WIDTHS_H[:, None] / 2.5).astype(np.float32)
