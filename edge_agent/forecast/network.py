"""The MC-dropout network: a shared encoder run through ONNX, and a personal head in numpy.

It forecasts the departure from the usual time, which keeps the first days sensible.

onnxruntime silently removes Dropout nodes, so the masks are inputs to the graph. They are drawn
once, from the bundle's seed: the same log must always give the same forecast.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from edge_agent.arrays import Array, Batch
from edge_agent.forecast.base import Forecast
from edge_agent.forecast.runtime import Inference
from edge_agent.forecast.terms import Scaler, with_intercept
from edge_agent.routine.features import USUAL

HIDDEN, ENCODED, PASSES = 64, 32, 10
_POPULATION_WEIGHT = 3  # in brushings, for the noise
_NOISE_MEMORY = 60  # brushings
_ADAM_DECAYS = 0.9, 0.999


class NetworkSettings(NamedTuple):
    centre: Array
    spread: Array
    low: Array  # inputs are held to the range that the encoder was trained on
    high: Array
    head: Array  # the population's weights, then its intercept
    noise_variance: Array
    dropout: float
    mask_seed: int
    learning_rate: float
    buffer_size: int
    steps: int

    def standardise(self, features: Array) -> Array:
        held = np.minimum(np.maximum(features, self.low), self.high)
        return Scaler(self.centre, self.spread)(held).astype(np.float32)


class Head(NamedTuple):
    weights: Array
    momentum: Array
    energy: Array
    noise_variance: Array
    brushings: Array
    replay: Array  # a ring of recent brushings: their encodings, a 1, and the target


@dataclass(frozen=True)
class Network:
    settings: NetworkSettings
    encode: Inference

    def start(self, batch: Batch) -> Head:
        shape = (*batch, ENCODED + 1)
        return Head(
            np.broadcast_to(self.settings.head, shape),
            np.zeros(shape),
            np.zeros(shape),
            np.broadcast_to(self.settings.noise_variance, batch),
            np.zeros(batch, int),
            np.zeros((*batch, self.settings.buffer_size, ENCODED + 2)),
        )

    def predict(self, state: Head, features: Array) -> Forecast:
        """The passes' spread alone is far smaller than the real error, so noise is added to it."""
        passes = self.passes(state, features)
        return Forecast(passes.mean(-1), np.sqrt(passes.var(-1) + state.noise_variance))

    def passes(self, state: Head, features: Array) -> Array:
        """Each dropout pass's forecast, on a last axis."""
        departures = (self._encodings(features) @ state.weights[..., None])[..., 0]
        return departures + features[..., [USUAL]]

    def learn(self, state: Head, features: Array, hour: Array) -> Head:
        seen = ~np.isnan(hour)
        if not seen.any():
            return state
        encoding = self._encodings(features).mean(-2)
        departure = hour - features[..., USUAL]
        error = departure - (encoding * state.weights).sum(-1)
        count = state.brushings + 1
        weight = 1 / np.minimum(count + _POPULATION_WEIGHT, _NOISE_MEMORY)
        noise_variance = state.noise_variance + weight * (error**2 - state.noise_variance)
        size = self.settings.buffer_size
        oldest = np.arange(size) == (state.brushings % size)[..., None]
        newest = np.concatenate([encoding, departure[..., None]], axis=-1)
        replay = np.where(oldest[..., None], newest[..., None, :], state.replay)
        learned = Head(*self._descend(state, replay, count), noise_variance, count, replay)
        if seen.all():
            return learned
        masks = (seen.reshape(seen.shape + (1,) * (new.ndim - seen.ndim)) for new in learned)
        return Head(*map(np.where, masks, learned, state))

    @cached_property
    def masks(self) -> dict[str, Array]:
        # Unlike `default_rng`, this generator is promised to stay the same in every numpy.
        rng, kept = np.random.RandomState(self.settings.mask_seed), 1 - self.settings.dropout
        return {
            name: ((rng.random((PASSES, width)) < kept) / kept).astype(np.float32)
            for name, width in (("hidden_mask", HIDDEN), ("encoded_mask", ENCODED))
        }

    def _encodings(self, features: Array) -> Array:
        rows = self.settings.standardise(features).reshape(-1, features.shape[-1])
        encoded = np.asarray(self.encode({"features": rows, **self.masks}), float)
        if not np.isfinite(encoded).all():
            raise ValueError("the encoder returned something that is not a number")
        return with_intercept(encoded.reshape(*features.shape[:-1], PASSES, ENCODED))

    def _descend(self, state: Head, replay: Array, count: Array) -> tuple[Array, Array, Array]:
        """Adam on the buffer's mean squared error. Its empty rows are zeros, and pull nowhere."""
        weights, momentum, energy = state.weights, state.momentum, state.energy
        x, y, count = replay[..., :-1], replay[..., -1:], count[..., None]
        fast, slow = _ADAM_DECAYS
        for step in range(self.settings.steps):
            errors = x @ weights[..., None] - y
            gradient = 2 * (errors.swapaxes(-1, -2) @ x)[..., 0, :]
            gradient /= np.minimum(count, self.settings.buffer_size)
            momentum = fast * momentum + (1 - fast) * gradient
            energy = slow * energy + (1 - slow) * gradient**2
            taken = (count - 1) * self.settings.steps + step + 1
            size = np.sqrt(energy / (1 - slow**taken)) + 1e-8
            weights = weights - self.settings.learning_rate * momentum / (1 - fast**taken) / size
        return weights, momentum, energy
