"""A Hoeffding regression tree with leaf means and variances, as in the timing paper's Table 11.

It grows as river's `HoeffdingTreeRegressor(grace_period=50, leaf_prediction="mean")` does. Where
river saves memory by forgetting poor cuts, it bounds its nodes and samples instead.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge_agent.arrays import Array, Batch
from edge_agent.forecast.base import Forecast
from edge_agent.forecast.regression import Regression
from edge_agent.forecast.terms import Terms
from edge_agent.routine.features import USUAL

_GRACE = 50
_DOUBT = 1e-7
_TIE = 0.05
_SMALLEST_LEAF = 5
_MOST_NODES = 63
_MOST_SAMPLES = 1000
_SMALLEST_SD_H = 1 / 60


class Nodes(NamedTuple):
    """Node 0 is the root. A node's children are `left` and `left + 1`; a leaf's `left` is 0."""

    left: Array
    term: Array
    threshold: Array
    moments: Array  # the count, sum and sum of squares of the hours
    last_tried: Array  # the count when a split was last tried
    samples: Array  # a row for each recent window: its leaf (-1 if unbrushed), hour and terms


@dataclass(frozen=True)
class Tree:
    terms: Terms
    first_sd: float  # until a leaf has a variance of its own

    @classmethod
    def beside(cls, regression: Regression) -> "Tree":
        """The tree has no prior of its own: it borrows the regression's terms and spread."""
        return cls(regression.terms, regression.noise_sd)

    def start(self, batch: Batch) -> Nodes:
        shape = (*batch, _MOST_NODES)
        return Nodes(
            np.zeros(shape, int),
            np.zeros(shape, int),
            np.zeros(shape),
            np.zeros((*shape, 3)),
            np.zeros(shape),
            np.zeros((*batch, 0, 2 + len(self.terms.names))),
        )

    def predict(self, state: Nodes, features: Array) -> Forecast:
        leaf = _leaf(state, self.terms(features))
        moments = np.take_along_axis(state.moments, leaf[..., None], -2)[..., 0, :]
        count, total = moments[..., 0], moments[..., 1]
        sd = np.sqrt(np.maximum(_variance(moments), _SMALLEST_SD_H**2))
        return Forecast(
            np.where(count > 0, total / np.maximum(count, 1), features[..., USUAL]),
            np.where(count > 1, sd, self.first_sd),
        )

    def learn(self, state: Nodes, features: Array, hour: Array) -> Nodes:
        seen = ~np.isnan(hour)
        if not seen.any():
            return state
        x = self.terms(features)
        leaf, y = np.where(seen[..., None], _leaf(state, x), -1), np.where(seen, hour, 0)
        sample = np.concatenate([leaf, y[..., None], x.round(1)], axis=-1)[..., None, :]
        reached = np.arange(_MOST_NODES) == leaf
        grown = Nodes(
            state.left.copy(),
            state.term.copy(),
            state.threshold.copy(),
            state.moments + reached[..., None] * _moments(y)[..., None, :],
            state.last_tried.copy(),
            np.concatenate([state.samples[..., 1 - _MOST_SAMPLES :, :], sample], axis=-2),
        )
        for *person, node in np.argwhere(grown.moments[..., 0] - grown.last_tried >= _GRACE):
            _try_split(Nodes(*(part[tuple(person)] for part in grown)), node)
        return grown


def _leaf(nodes: Nodes, x: Array) -> Array:
    """Each person's leaf, on a last axis of length one."""
    node = np.zeros((*x.shape[:-1], 1), int)
    while (left := np.take_along_axis(nodes.left, node, -1)).any():
        value = np.take_along_axis(x, np.take_along_axis(nodes.term, node, -1), -1)
        child = left + (value > np.take_along_axis(nodes.threshold, node, -1))
        node = np.where(left > 0, child, node)
    return node


def _try_split(tree: Nodes, node: int) -> None:
    """Changes one person's tree in place, if one term is clearly the best to split the leaf on."""
    moments = tree.moments[node]
    tree.last_tried[node] = moments[0]
    free = tree.left.max() + 2 if tree.left.any() else 1
    samples = tree.samples[tree.samples[:, 0] == node]
    if free >= _MOST_NODES or not len(samples):
        return
    cuts = [_best_cut(values, samples[:, 1], moments) for values in samples[:, 2:].T]
    runner_up, best = sorted([0, *(merit for merit, _, _ in cuts)])[-2:]
    bound = np.sqrt(np.log(1 / _DOUBT) / (2 * moments[0]))
    if best > 1e-12 and (runner_up / best < 1 - bound or bound < _TIE):
        term = int(np.argmax([merit for merit, _, _ in cuts]))
        _, threshold, left = cuts[term]
        tree.left[node], tree.term[node], tree.threshold[node] = free, term, threshold
        tree.moments[free : free + 2] = left, moments - left
        tree.last_tried[free : free + 2] = tree.moments[free : free + 2, 0]


def _best_cut(values: Array, hours: Array, whole: Array) -> tuple[float, float, Array]:
    """The largest fall in variance, its threshold, and the moments at or below that threshold."""
    order = np.argsort(values)
    ends = np.diff(values[order], append=np.inf) > 0
    left = _moments(hours[order]).cumsum(0)[ends]
    sides = np.stack([left, whole - left])
    merit = _variance(whole) - (sides[..., 0] * _variance(sides)).sum(0) / whole[0]
    merit[sides[..., 0].min(0) < _SMALLEST_LEAF] = 0
    best = merit.argmax()
    return merit[best], values[order][ends][best], left[best]


def _moments(hours: Array) -> Array:
    return hours[..., None] ** np.arange(3)


def _variance(moments: Array) -> Array:
    count, total, squares = moments[..., 0], moments[..., 1], moments[..., 2]
    return (squares - total**2 / np.maximum(count, 1)) / np.maximum(count - 1, 1)
