"""Priors for the regression, from a cohort."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import gammaln

from edge_agent.arrays import Array
from edge_agent.forecast.regression import Belief, Regression, Scaler


def fit_scaler(rows: Array) -> Scaler:
    spread = rows.std(0)
    return Scaler(rows.mean(0), np.where(spread > 1e-9, spread, 1))


def evidence_prior(rows: Array, hours: Array) -> Regression:
    """The diagonal prior under which the cohort is most likely, each person having own weights."""
    seen = ~np.isnan(hours)
    scaler = fit_scaler(rows[seen])
    x, y = scaler.design(rows) * seen[..., None], np.nan_to_num(hours)
    xx, xy, yy = x.swapaxes(1, 2) @ x, (x * y[..., None]).sum(1), (y * y).sum(1)
    size = x.shape[-1]

    def belief(free: Array) -> Belief:
        weights, logs = free[:size], np.exp(free[size:])
        # A shape of at least 2 keeps the first day's sd near that of a typical person.
        return Belief(weights, np.diag(logs[:size]), 2 + logs[size], logs[size + 1])

    def surprise(free: Array) -> float:
        weights, covariance, shape, scale = belief(free)
        variance = np.diag(covariance)
        precision, pull = xx + np.diag(1 / variance), xy + weights / variance
        fitted = np.linalg.solve(precision, pull[..., None])[..., 0]
        own_shape = shape + seen.sum(1) / 2
        own_scale = scale + (yy + (weights**2 / variance).sum() - (fitted * pull).sum(1)) / 2
        evidence = (
            -(np.linalg.slogdet(precision)[1] + np.log(variance).sum()) / 2
            + (shape * np.log(scale) - gammaln(shape))
            - (own_shape * np.log(own_scale) - gammaln(own_shape))
        )
        return -evidence.mean()

    pooled = np.linalg.lstsq(xx.sum(0), xy.sum(0), rcond=None)[0]
    start = np.concatenate([pooled, np.full(size, -3), [0, 1]])
    bounds = [(None, None)] * size + [(-7, 5)] * (size + 2)
    return Regression(scaler, belief(minimize(surprise, start, method="L-BFGS-B", bounds=bounds).x))
