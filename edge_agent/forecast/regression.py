"""Bayesian linear regression with a Normal-Inverse-Gamma prior, in closed form."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge_agent.arrays import Array, Batch
from edge_agent.forecast.base import Forecast
from edge_agent.forecast.terms import Scaler, Terms, with_intercept

_ONE = np.float64(1)


class Belief(NamedTuple):
    """A prior or a posterior: weights ~ N(weights, σ² covariance), σ² ~ InvGamma(shape, scale)."""

    weights: Array
    covariance: Array
    shape: Array
    scale: Array


@dataclass(frozen=True)
class Regression:
    """The prior and the scaler may have batch axes too, to give each person their own."""

    terms: Terms
    scaler: Scaler
    prior: Belief

    @property
    def noise_sd(self) -> float:
        """What the prior expects of a person's day-to-day spread."""
        return float(np.sqrt(self.prior.scale / (self.prior.shape - 1)))

    def design(self, features: Array) -> Array:
        """The standardised terms, then a 1 for the intercept."""
        return with_intercept(self.scaler(self.terms(features)))

    def start(self, batch: Batch) -> Belief:
        weights, covariance, shape, scale = self.prior
        size = weights.shape[-1]
        return Belief(
            np.broadcast_to(weights, (*batch, size)),
            np.broadcast_to(covariance, (*batch, size, size)),
            np.broadcast_to(shape, batch),
            np.broadcast_to(scale, batch),
        )

    def predict(self, state: Belief, features: Array) -> Forecast:
        mean, _, inflation = self._project(state, features)
        return Forecast(mean, np.sqrt(state.scale / (state.shape - 1) * inflation))

    def learn(self, state: Belief, features: Array, hour: Array) -> Belief:
        """A rank-one update: equal to the batch formulas, with no matrix to invert."""
        mean, direction, inflation = self._project(state, features)
        error = hour - mean
        seen = _ONE * (error == error)  # 0 for NaN; for one person, far quicker than `isnan`
        weight, error = seen / inflation, np.where(seen, error, 0.0)[()]
        step = direction * np.sqrt(weight)[..., None]
        return Belief(
            state.weights + direction * (error * weight)[..., None],
            state.covariance - step[..., :, None] * step[..., None, :],
            state.shape + seen / 2,
            state.scale + error**2 * weight / 2,
        )

    def _project(self, state: Belief, features: Array) -> tuple[Array, Array, Array]:
        """xᵀμ, Σx and 1 + xᵀΣx."""
        x = self.design(features)[..., None, :]
        direction = x @ state.covariance  # products, as sums cost one person twice as much
        mean, spread = x @ state.weights[..., None], x @ direction.swapaxes(-1, -2)
        return mean[..., 0, 0][()], direction[..., 0, :], 1 + spread[..., 0, 0][()]
