"""What a trial taught about each arm, and how a person's days are put to it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from edge_agent.arrays import Array
from edge_agent.forecast.runtime import Inference
from edge_agent.recommend.days import BoxCox, DaySeries

EMBEDDING = 10
BLOCKS = 12  # of two hours, in an outline of a day
CONST = "Const"


class Weeks(NamedTuple):
    features: Array  # weeks by 7 by each day's embedding and then its total
    outlines: Array  # weeks by `BLOCKS`; unlike an embedding, it has no bounds to hide an odd day


class DayFormat(NamedTuple):
    """How days become numbers."""

    measure: str
    bin_min: int
    box_cox: BoxCox

    def weeks(self, series: DaySeries, encode: Inference) -> Weeks:
        bins = series.binned(self.bin_min)
        embeddings = encode({"days": self.box_cox(bins).astype(np.float32)})
        features = np.c_[embeddings, bins.sum(1)].astype(float)
        places = series.weeks(np.random.RandomState(0))  # the same days give the same answer
        blocks = series.minutes.reshape(len(bins), BLOCKS, -1).sum(-1, dtype=float)
        return Weeks(features[places], np.sqrt(blocks[places].mean(1)))


class Peers(NamedTuple):
    """A few people with like days. The bundle holds nothing of anyone alone."""

    outline: Array
    people: int
    improvement: float
    improved_share: float


class Arm(NamedTuple):
    predictor: str
    weights: Array  # on a week's features
    intercept: float
    margin: float  # half of the 90% interval
    peers: list[Peers]
    settings: Mapping[str, Any]


class Model(NamedTuple):
    trained_on: str
    day_format: DayFormat
    arms: Mapping[str, Arm]
    threshold: float
    spread: Array  # of the trial's outlines
    farthest: float  # from the nearest peers, for someone to count as like the trial's people

    def distances(self, outline: Array, arm: Arm) -> Array:
        """To each of the arm's groups of peers, on a new last axis."""
        gaps = outline[..., None, :] - np.array([peers.outline for peers in arm.peers])
        return np.sqrt(((gaps / self.spread) ** 2).mean(-1))

    def oddness(self, outline: Array) -> Array:
        return np.min([self.distances(outline, arm).min(-1) for arm in self.arms.values()], 0)
