"""Priors for the regression. `features` and `hours` are people by windows."""

from itertools import combinations_with_replacement

import numpy as np
from scipy.optimize import minimize
from scipy.special import gammaln

from edge_agent.arrays import Array
from edge_agent.forecast.regression import Belief, Regression
from edge_agent.forecast.terms import Scaler, Terms, with_intercept
from edge_agent.routine.features import FEATURES

_PUBLISHED_NOISE = np.array(5.05), np.array(22.63)  # the timing paper's Table 10
_FEWEST_TO_FIT_ALONE = 20


def fit_scaler(rows: Array) -> Scaler:
    spread = rows.std(0)
    return Scaler(rows.mean(0), np.where(spread > 1e-9, spread, 1))


def select_terms(features: Array, hours: Array, count: int) -> Terms:
    """SelectKBest over every feature and every product of two, as in the paper's Table 9."""
    from sklearn.feature_selection import SelectKBest, f_regression

    products = map("*".join, combinations_with_replacement(FEATURES, 2))
    candidates = Terms((*FEATURES, *products))
    seen = ~np.isnan(hours)
    columns = candidates(features[seen])
    # A 0/1 feature is its own square, and one that never varies has no score.
    _, distinct = np.unique(columns, axis=1, return_index=True)
    usable = np.sort(distinct[columns[:, distinct].std(0) > 1e-9])
    best = SelectKBest(f_regression, k=min(count, len(usable))).fit(columns[:, usable], hours[seen])
    return Terms(tuple(candidates.names[place] for place in usable[best.get_support()]))


def gee_prior(features: Array, hours: Array, terms: Terms) -> Regression:
    """The paper's prior: significant GEE weights, and the spread of people's own weights."""
    from statsmodels.genmod.generalized_estimating_equations import GEE

    seen = ~np.isnan(hours)
    scaler, x = _design(features, seen, terms)
    fitted = _independent_columns(x[seen])
    model = GEE(hours[seen], x[seen][:, fitted], groups=np.nonzero(seen)[0])
    # Least squares already solves these equations; GEE adds errors that allow for clustering.
    solution = np.linalg.lstsq(model.exog, model.endog, rcond=None)[0]
    exact = np.allclose(model.exog @ solution, model.endog)
    doubt = 0 if exact else model.fit(start_params=solution).pvalues
    significant, weights = np.zeros(x.shape[-1], bool), np.zeros(x.shape[-1])
    significant[fitted], weights[fitted] = doubt < 0.05, solution
    significant[-1] = True

    # A light ridge toward the pooled fit: one person's usual time and window are collinear.
    residuals = np.nan_to_num(hours - x @ weights)
    gram = x.swapaxes(1, 2) @ x + np.eye(x.shape[-1])
    own = np.linalg.solve(gram, x.swapaxes(1, 2) @ residuals[..., None])[..., 0]
    enough = seen.sum(1) >= _FEWEST_TO_FIT_ALONE
    variance = own[enough].var(0, ddof=1) if enough.sum() > 1 else np.ones(x.shape[-1])
    covariance = np.diag(np.maximum(variance, 1e-4) * np.where(significant, 1, 0.5))
    return Regression(terms, scaler, Belief(weights * significant, covariance, *_PUBLISHED_NOISE))


def evidence_prior(features: Array, hours: Array, terms: Terms) -> Regression:
    """The diagonal prior under which the cohort is most likely, each person having own weights."""
    seen = ~np.isnan(hours)
    (scaler, x), y = _design(features, seen, terms), np.nan_to_num(hours)
    xx, xy, yy = x.swapaxes(1, 2) @ x, (x * y[..., None]).sum(1), (y * y).sum(1)
    size = x.shape[-1]

    def belief(free: Array) -> Belief:
        weights, positive = free[:size], np.exp(free[size:])
        # A shape of at least 2 keeps the first day's sd near that of a typical person.
        return Belief(weights, np.diag(positive[:size]), 2 + positive[size], positive[size + 1])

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

    pooled = np.linalg.solve(xx.sum(0) + 1e-3 * np.eye(size), xy.sum(0))
    start = np.concatenate([pooled, np.full(size, -3), [0, 1]])
    bounds = [(None, None)] * size + [(-7, 5)] * (size + 2)
    best = minimize(surprise, start, method="L-BFGS-B", bounds=bounds).x
    return Regression(terms, scaler, belief(best))


PRIORS = {"gee": gee_prior, "evidence": evidence_prior}


def _design(features: Array, seen: Array, terms: Terms) -> tuple[Scaler, Array]:
    """Rows with no brushing are zero, so that they drop out of every sum."""
    chosen = terms(features)
    scaler = fit_scaler(chosen[seen])
    return scaler, with_intercept(scaler(chosen)) * seen[..., None]


def _independent_columns(x: Array) -> Array:
    """Leaves out a column that later ones explain, as in a cohort that brushes only at night."""
    gram, kept = x.T @ x, list[int]()
    for column in reversed(range(x.shape[1])):
        trial = [*kept, column]
        if np.linalg.eigvalsh(gram[np.ix_(trial, trial)])[0] > 1e-8 * len(x):
            kept = trial
    return np.array(sorted(kept))
