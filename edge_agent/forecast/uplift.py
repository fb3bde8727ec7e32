"""What a reminder adds: Bayesian logistic regressions of acting, with one and without."""

from functools import cache
from typing import NamedTuple

import numpy as np

from edge_agent.arrays import Array


class Gain(NamedTuple):
    """What a reminder adds to the chance that the person acts."""

    mean: Array
    sd: Array


class Effects(NamedTuple):
    """A normal belief about the regressions' weights: if left alone, and then if reminded."""

    weights: Array
    covariance: Array

    @classmethod
    def vague(cls, sds: list[float]) -> "Effects":
        """Given how large each feature's weight might be."""
        return cls(np.zeros(2 * len(sds)), np.diag(np.square(sds * 2, dtype=float)))


def gain_of(belief: Effects, features: Array) -> Gain:
    nodes, weights = _quadrature()
    x = np.stack([_design(features, np.array(sent)) for sent in (False, True)], -2)
    mean, covariance = x @ belief.weights[..., None], x @ belief.covariance @ x.swapaxes(-1, -2)
    # The two log odds are jointly normal: the second is taken given each value of the first.
    alone_sd = np.sqrt(covariance[..., 0, :1])
    shared = covariance[..., 0, 1:] / alone_sd
    own = np.sqrt(np.maximum(covariance[..., 1, 1:] - shared**2, 0))
    alone = logistic(mean[..., 0, :] + alone_sd * nodes)
    reminded = logistic((mean[..., 1, :] + shared * nodes)[..., None] + own[..., None] * nodes)
    gains = reminded - alone[..., None]
    expected = gains @ weights @ weights
    variance = gains**2 @ weights @ weights - expected**2
    return Gain(expected, np.sqrt(np.maximum(variance, 1e-12)))


def updated(belief: Effects, features: Array, sent: Array, acted: Array) -> Effects:
    """The normal with the exact posterior's mean and covariance (assumed-density filtering)."""
    nodes, weights = _quadrature()
    x, seen = _design(features, sent), ~np.isnan(acted)
    direction = (belief.covariance @ x[..., None])[..., 0]
    sd = np.sqrt((x * direction).sum(-1, keepdims=True))
    log_odds = (x * belief.weights).sum(-1, keepdims=True) + sd * nodes
    likelihood = weights * logistic(np.where(acted[..., None] > 0, log_odds, -log_odds)) + 1e-300
    likelihood /= likelihood.sum(-1, keepdims=True)
    shift = likelihood @ nodes
    shrink = np.clip(1 - (likelihood @ nodes**2 - shift**2), 0, 0.99)
    step = direction / sd * seen[..., None]
    return Effects(
        belief.weights + step * shift[..., None],
        belief.covariance - (step * shrink[..., None])[..., :, None] * step[..., None, :],
    )


def faded(belief: Effects, prior: Effects, kept: Array) -> Effects:
    """After the person has drifted: the share `kept` of what set them apart is left."""
    kept = kept[..., None]
    return Effects(
        kept * belief.weights + (1 - kept) * prior.weights,
        (kept**2)[..., None] * belief.covariance + (1 - kept**2)[..., None] * prior.covariance,
    )


@cache
def _quadrature() -> tuple[Array, Array]:
    """For a standard normal. Made on first use, as most agents never need its megabyte of code."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(15)
    return nodes, weights / weights.sum()


def _design(features: Array, sent: Array) -> Array:
    return np.concatenate([features * ~sent[..., None], features * sent[..., None]], -1)


def logistic(log_odds: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)
