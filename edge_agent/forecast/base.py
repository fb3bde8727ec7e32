"""What every forecaster offers."""

from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from edge_agent.arrays import Array, Batch
from edge_agent.routine.windows import WINDOW_H

State = TypeVar("State")
BINS = 72
_EDGES_H = np.linspace(0, WINDOW_H, BINS + 1)
_QUANTILES = np.array([0.159, 0.5, 0.841])
CENTRES_H = (_EDGES_H[1:] + _EDGES_H[:-1]) / 2
_FINE = np.clip((np.arange(5 * BINS) + 0.5) / 5 - 0.5, 0, BINS - 1)
_FINE_BINS = np.minimum(_FINE.astype(int), BINS - 2)
_FINE_SHARES = _FINE - _FINE_BINS


class Forecast(NamedTuple):
    mean: Array
    sd: Array
    mass: Array | None = None  # each ten minutes' probability, from one that knows more than a bell


def bell(mean: Array, sd: Array) -> Array:
    """The mass of a logistic curve, whose tails suit routines better than a normal's."""
    below = np.tanh((_EDGES_H - np.asarray(mean)[..., None]) / np.asarray(sd)[..., None] * 0.907)
    mass = np.diff(below) + 1e-9
    return mass / mass.sum(-1, keepdims=True)


def share_before(mass: Array, hours: Array) -> Array:
    """For each of `hours`, which are the same for the whole batch."""
    bins = mass.shape[-1]
    place = np.minimum(np.maximum(hours * (bins / WINDOW_H), 0), bins)
    index = np.minimum(place.astype(int), bins - 1)
    return mass.cumsum(-1).take(index, -1) - mass.take(index, -1) * (index + 1 - place)


def finer(mass: Array) -> Array:
    """For every two minutes. A narrow peak would otherwise pull plans to its bins' edges."""
    logs = np.log(mass)
    fine = np.exp(logs[..., _FINE_BINS] + np.diff(logs)[..., _FINE_BINS] * _FINE_SHARES)
    return fine / fine.sum(-1, keepdims=True)


def centre_and_spread(mass: Array) -> tuple[Array, Array]:
    """A bell's mean and sd, were it to match its quantiles. True moments would follow strays."""
    below = (_QUANTILES[:, None] - mass.cumsum(-1)[..., None, :]) / mass[..., None, :] + 1
    low, median, high = np.moveaxis(below.clip(0, 1).sum(-1) * (WINDOW_H / BINS), -1, 0)
    return median, (high - low) / 2


class Forecaster(Protocol[State]):
    """A forecaster holds no state: what it knows of a person is a tuple of arrays, passed in."""

    def start(self, batch: Batch) -> State:
        """What it believes before any brushing."""

    def predict(self, state: State, features: Array) -> Forecast:
        """When the window's first brushing will be, if there is one."""

    def learn(self, state: State, features: Array, hour: Array) -> State:
        """The state after a window. An hour of NaN teaches nothing."""
