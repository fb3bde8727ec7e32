"""How well ten numbers hold a stranger's day: the Clockwork RNN, beside an LSTM and PCA."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.stats import norm
from sklearn.decomposition import PCA

from edge_agent.arrays import Array
from edge_agent.errors import InputError
from edge_agent.recommend.days import DaySeries
from edge_agent.recommend.model import EMBEDDING
from models.common.parallel import in_parallel
from models.when.scores import bootstrap_interval
from models.which.autoencoder import LEAST_SD, Clockwork, Lstm, Reconstruction
from models.which.fit_settings import FitSettings
from models.which.fitting import Representation

MODELS = ("Clockwork RNN", "LSTM", "PCA")
FOLDS = 4


def compare(
    people: Sequence[DaySeries], fit_settings: FitSettings, jobs: int | None
) -> Iterator[dict[str, Any]]:
    """Means over people. The likelihood is in nats for each bin, after Box-Cox."""
    people = [series for series in people if len(series.days) >= 7]
    if len(people) < FOLDS:
        raise InputError(f"it needs {FOLDS} people with a week of valid days each")
    folds = list(in_parallel(partial(_fold, people, fit_settings), range(FOLDS), jobs))
    scores = np.concatenate([own for own, _ in folds])
    for place, model in enumerate(MODELS):
        likelihood, error = scores[:, place].T
        yield {
            "model": model,
            "weights": folds[0][1][place],
            "log_likelihood": likelihood.mean(),
            "against_clockwork": bootstrap_interval([likelihood - scores[:, 0, 0]]),
            "rmse": error.mean(),
        }


def _fold(
    people: Sequence[DaySeries], fit_settings: FitSettings, fold: int
) -> tuple[Array, list[int]]:
    others = [series for place, series in enumerate(people) if place % FOLDS != fold]
    clockwork, lstm = (Representation.fit(others, fit_settings, kind) for kind in (Clockwork, Lstm))
    _, bin_min, box_cox = clockwork.day_format
    pca = PCA(EMBEDDING, svd_solver="full").fit(lstm.days)
    # Each time of day has its own sd, with the networks' floor.
    residual_sd = (lstm.days - pca.inverse_transform(pca.transform(lstm.days))).std(0)
    scores = []
    for series in people[fold::FOLDS]:
        days = box_cox(series.binned(bin_min)).astype(np.float32)
        linear = pca.inverse_transform(pca.transform(days))
        rebuilt = [each.autoencoder.reconstruct(days) for each in (clockwork, lstm)]
        rebuilt.append(Reconstruction(linear, np.maximum(residual_sd, LEAST_SD)))
        likelihoods = [norm.logpdf(days, *it).mean() for it in rebuilt]
        errors = [np.mean((days - it.mean) ** 2) ** 0.5 for it in rebuilt]
        scores.append(np.transpose([likelihoods, errors]))
    sizes = [each.autoencoder.weight_count() for each in (clockwork, lstm)]
    return np.array(scores, float), [*sizes, pca.components_.size + 2 * len(residual_sd)]
