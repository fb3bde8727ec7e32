"""Cross-validation grouped by person, and whether any predictor's skill is more than luck."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from edge_agent.arrays import Array
from models.which.predictors import PENALTIES, RIDGES, RNN, Cases, Ridge, rnn_predictions

FOLDS, REPEATS = 10, 10
THRESHOLDS = np.arange(11) / 10  # in the arm's standard deviations
_SHUFFLES = 1999


def partitions(people: int, repeats: int, rng: np.random.Generator) -> Array:
    """Repeats by people: each person's fold."""
    return np.array([rng.permutation(people) % FOLDS for _ in range(repeats)])


def held_out(predictor: str, cases: Cases, folds: Array, seed: int = 0) -> Array:
    """Repeats by weeks by samples, each predicted by a fit that never saw its person."""
    ridge = None if predictor == RNN else Ridge(predictor, cases)
    repeats = []
    for fold in folds:
        trains_on = fold != np.arange(fold.max() + 1)[:, None]
        if ridge:
            order = np.argsort(fold, kind="stable")  # so that the inner folds differ too
            fits = np.array([ridge.predict(order[people[order]]) for people in trains_on])
        else:
            fits = rnn_predictions(cases, trains_on, seed)[..., None]
        repeats.append(fits[fold[cases.owner], np.arange(len(cases.owner))])
    return np.array(repeats)


def rmse(cases: Cases, predictions: Array) -> Array:
    """For each repeat."""
    errors = (predictions - cases.improvement[cases.owner, None]) ** 2
    return np.sqrt(cases.by_person(errors.mean(2).T).mean(0))


def person_rmse(cases: Cases, predictions: Array) -> Array:
    """For each repeat, of the mean of each person's predictions, which is what a device gives."""
    errors = cases.by_person(predictions.mean(2).T) - cases.improvement[:, None]
    return np.sqrt((errors**2).mean(0))


def week_rmse(cases: Cases, predictions: Array) -> Array:
    """For each repeat, for someone with only the least that a device accepts."""
    return rmse(cases, predictions.mean(2, keepdims=True))


def luck(cases: Cases, rng: np.random.Generator) -> float:
    """How often the days would explain the outcomes as well, if those were dealt out at random.

    The measure is the best ridge's marginal likelihood. With few people, it finds a true effect far
    more often than a cross-validated error does.
    """
    y, people = cases.improvement, len(cases.improvement)
    if not np.ptp(y):
        return 1
    outcomes = np.stack([y, *(rng.permutation(y) for _ in range(_SHUFFLES))], 1)
    outcomes = (outcomes - y.mean()) / np.linalg.norm(y - y.mean())
    support = np.full(_SHUFFLES + 1, -np.inf)
    for samples in RIDGES.values():
        x = cases.by_person(samples(cases.weeks).mean(1))
        axes, sizes, _ = np.linalg.svd(x - x.mean(0), full_matrices=False)
        kept = sizes**2 / (sizes**2 + people * PENALTIES[:, None])
        fit = (1 - people) * np.log1p(-kept @ (axes.T @ outcomes) ** 2)
        support = np.maximum(support, (fit + np.log1p(-kept).sum(1, keepdims=True)).max(0))
    return float((support >= support[0] - 1e-9).mean())


def sign_accuracy(cases: Cases, predictions: Array) -> Iterator[dict[str, Any]]:
    """The paper's Figure 8: of the predictions beyond a threshold, how many have the right sign."""
    y = cases.improvement
    right = (predictions > 0) == (y[cases.owner, None] > 0)
    for threshold in THRESHOLDS:
        kept = abs(predictions) >= threshold * y.std()
        accuracy = float(right[kept].mean()) if kept.any() else None
        yield {"threshold": float(threshold), "kept": float(kept.mean()), "accuracy": accuracy}
