"""The delivery learner's prior, from other people's randomised reminders."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from edge_agent.arrays import Array
from edge_agent.forecast.uplift import Effects, updated

_ROUNDS, _FIRST_SD = 12, 0.5


class Lessons(NamedTuple):
    """People by decision points."""

    features: Array
    sent: Array
    acted: Array  # NaN where there is nothing to learn

    @classmethod
    def stacked(cls, steps: Sequence["Lessons"]) -> "Lessons":
        """From everyone's at each point."""
        return cls(*(np.stack(part, 1) for part in zip(*steps, strict=True)))

    @classmethod
    def padded(cls, people: Sequence["Lessons"]) -> "Lessons":
        """From each person's own, which may differ in length."""
        shape = len(people), max(len(each.sent) for each in people)
        size = people[0].features.shape[-1]
        padded = cls(np.ones((*shape, size)), np.zeros(shape, bool), np.full(shape, np.nan))
        for row, person in enumerate(people):
            for part, own in zip(padded, person, strict=True):
                part[row, : len(own)] = own
        return padded

    def only(self, people: Array) -> "Lessons":
        return Lessons(*(part[people] for part in self))


def pooled_prior(lessons: Lessons) -> Effects:
    """Empirical Bayes by EM, from one regression for everyone. The E-step is the device's own."""
    people, size = len(lessons.sent), lessons.features.shape[-1]
    weights = np.r_[_regression(lessons, sent=False), _regression(lessons, sent=True)]
    prior = Effects.vague([_FIRST_SD] * size)._replace(weights=weights)
    # Each person's lessons move to the front, so that the empty steps can be left out.
    known = ~np.isnan(lessons.acted)
    order = np.argsort(~known, axis=1, kind="stable")[:, : known.sum(1).max()]
    steps = [part[np.arange(people), order.T] for part in lessons]
    for _ in range(_ROUNDS):
        belief = prior
        for step in zip(*steps, strict=True):
            belief = updated(belief, *step)
        spread = np.cov(belief.weights.T, bias=True)
        prior = Effects(belief.weights.mean(0), belief.covariance.mean(0) + spread)
    return prior


def _regression(lessons: Lessons, *, sent: bool) -> Array:
    rows = (lessons.sent == sent) & ~np.isnan(lessons.acted)
    # Two empty rows, one of each outcome, change nothing but let a one-sided arm be fitted.
    features = np.pad(lessons.features[rows], [(0, 2), (0, 0)])
    model = LogisticRegression(fit_intercept=False, max_iter=1000)
    return model.fit(features, np.r_[lessons.acted[rows], 0, 1]).coef_[0]
