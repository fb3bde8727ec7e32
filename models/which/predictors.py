"""The paper's six predictors of improvement, and ours. Every person weighs the same."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from edge_agent.arrays import Array
from edge_agent.recommend.model import CONST

RNN = "WeekEmbRNN"
MEAN = "MeanEmb"  # ours: it learns from each person's mean day, which is far less noisy than one
# From weeks by 7 by features, to weeks by samples by inputs.
RIDGES: dict[str, Callable[[Array], Array]] = {
    CONST: lambda weeks: weeks[:, :1, :0],
    "DayAgg": lambda weeks: weeks[..., -1:],
    "DayEmb": lambda weeks: weeks,
    "WeekAgg": lambda weeks: weeks[:, None, :, -1],
    "WeekEmb": lambda weeks: weeks.reshape(len(weeks), 1, -1),
    MEAN: lambda weeks: weeks.mean(1, keepdims=True),
}
PREDICTORS = (*list(RIDGES)[:-1], RNN, MEAN)
PENALTIES = np.logspace(-3, 3, 13)
_INNER_FOLDS = 5
_HIDDEN, _EPOCHS, _RNN_DECAY = 8, 150, 0.02


class Cases(NamedTuple):
    """One arm's people."""

    weeks: Array  # standardised
    owner: Array  # of each week, in order
    improvement: Array  # of each person

    def by_person(self, values: Array) -> Array:
        """The mean over each person's weeks, which are on the first axis."""
        totals = np.add.reduceat(values, np.flatnonzero(np.diff(self.owner, prepend=-1)))
        return (totals.T / np.bincount(self.owner)).T


class Ridge:
    """It works from each person's moments, which makes the search for a penalty quick."""

    def __init__(self, predictor: str, cases: Cases) -> None:
        self._outcomes = cases.improvement
        self._samples = x = RIDGES[predictor](cases.weeks)
        self._first = cases.by_person(x.mean(1))
        if predictor == MEAN:
            x = self._first[cases.owner, None]
        self._second = cases.by_person(x.swapaxes(1, 2) @ x / x.shape[1])

    def fit(self, people: Array) -> tuple[Array, float]:
        """Weights and an intercept, with the penalty chosen among these people alone."""
        errors = np.zeros(len(PENALTIES))
        for held in np.array_split(people, min(_INNER_FOLDS, len(people))):
            weights, intercepts = self._path(np.setdiff1d(people, held))
            left = self._outcomes[held, None] - intercepts
            errors += (left**2 - 2 * left * (self._first[held] @ weights)).sum(0)
            errors += (weights * (self._second[held].sum(0) @ weights)).sum(0)
        weights, intercepts = self._path(people)
        return weights[:, errors.argmin()], intercepts[errors.argmin()]

    def predict(self, fitted_to: Array) -> Array:
        """Everyone's samples."""
        weights, intercept = self.fit(fitted_to)
        return self._samples @ weights + intercept

    def _path(self, people: Array) -> tuple[Array, Array]:
        """For every penalty, on a last axis."""
        first, y = self._first[people], self._outcomes[people]
        centre = first.mean(0)
        sizes, axes = np.linalg.eigh(self._second[people].mean(0) - np.outer(centre, centre))
        pull = y @ (first - centre) @ axes / len(people)
        weights = axes @ (pull[:, None] / (sizes[:, None] + PENALTIES))
        return weights, y.mean() - centre @ weights


def rnn_predictions(cases: Cases, trains_on: Array, seed: int) -> Array:
    """Fits by weeks. `trains_on` is fits by people; all the small networks learn side by side."""
    share = (trains_on / trains_on.sum(1, keepdims=True))[:, cases.owner]
    share = share / np.bincount(cases.owner)[cases.owner]
    y = cases.improvement[cases.owner]
    mean = (share @ y)[:, None]
    sd = np.sqrt((share * (y - mean) ** 2).sum(1, keepdims=True)) + 1e-12
    weeks, target, weight = (
        torch.tensor(it).float() for it in (cases.weeks, (y - mean) / sd, share)
    )
    generator = torch.Generator().manual_seed(seed)
    shapes = (weeks.shape[-1], _HIDDEN), (_HIDDEN, _HIDDEN), (1, _HIDDEN), (_HIDDEN, 1)
    entry, recurrent, bias, readout = parameters = [
        (0.1 * torch.randn(len(share), *shape, generator=generator)).requires_grad_()
        for shape in shapes
    ]

    def predict() -> torch.Tensor:
        state = torch.zeros(len(share), len(weeks), _HIDDEN)
        for day in weeks.unbind(1):
            state = (day @ entry + state @ recurrent + bias).tanh()
        return (state @ readout)[..., 0]

    optimiser = torch.optim.Adam(parameters, lr=0.02, weight_decay=2 * _RNN_DECAY)
    for _ in range(_EPOCHS):
        optimiser.zero_grad()
        torch.autograd.backward((weight * (predict() - target) ** 2).sum())
        optimiser.step()
    return mean + sd * predict().detach().numpy()
