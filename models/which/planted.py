"""A semi-synthetic check: real days, with made-up effects whose truth is known."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from edge_agent.arrays import Array
from edge_agent.errors import InputError
from edge_agent.recommend.days import DaySeries
from edge_agent.recommend.model import CONST
from edge_agent.recommend.recommender import Recommender
from models.common.progress import progress
from models.which.fitting import Representation, fit_model
from models.which.predictors import PREDICTORS, RIDGES
from models.which.results import comparison

ARMS = ("early", "late")
NOTE = "SEMI-SYNTHETIC: the improvements are made up"
EFFECT = 0.1
_MEAN = 0.1
_HELD_OUT_FOLDS, _FEWEST = 8, 16


def usable(series: Mapping[str, DaySeries]) -> dict[str, DaySeries]:
    people = {name: own for name, own in series.items() if not own.missing_weekdays()}
    if len(people) < _FEWEST:
        raise InputError(f"{len(people)} people have a full week of valid days; it needs {_FEWEST}")
    return people


def earliness(people: Mapping[str, DaySeries]) -> Array:
    """The share of their steps before noon, less what their total tells of it, in SDs."""
    halves = np.array([series.binned(12 * 60).mean(0) for series in people.values()], float)
    total = halves.sum(1)
    share = halves[:, 0] / total
    rest = share - np.polyval(np.polyfit(total, share, 1), total)
    return rest / rest.std()


def plant(
    people: Mapping[str, DaySeries], effect: float, noise: float, rng: np.random.Generator
) -> dict[str, dict[str, float]]:
    """One arm helps early people by `effect` more for each SD, and the other helps late people."""
    arm = rng.permutation(len(people)) % 2
    outcomes = _MEAN + effect * earliness(people) * (1 - 2 * arm) + rng.normal(0, noise, len(arm))
    arms: dict[str, dict[str, float]] = {name: {} for name in ARMS}
    for name, own, outcome in zip(people, arm, outcomes, strict=True):
        arms[ARMS[own]][name] = float(outcome)
    return arms


def recovery(
    people: Mapping[str, DaySeries],
    learned: Representation,
    effect: float,
    noise: float,
    trials: int,
    seed: int,
) -> dict[str, Any]:
    """Means over several random trials. Each recommendation is by a model fitted without them."""
    rng, names = np.random.default_rng(seed), list(people)
    weeks = {name: learned.weeks(series) for name, series in people.items()}
    better = dict(zip(names, np.where(earliness(people) > 0, *ARMS), strict=True))
    errors, claims, right, abstained, inside = [], [], [], [], []
    for _ in progress(range(trials), "Planting"):
        arms = plant(people, effect, noise, rng)
        _, evidence = fit_model(learned.day_format, weeks, arms, int(rng.integers(2**31)))
        claims.append(any(arm.chosen != CONST for arm in evidence.values()))
        errors += [[row["rmse"], row["person_rmse"]] for row in comparison(evidence)]
        for held in np.array_split(rng.permutation(names), _HELD_OUT_FOLDS):
            others = {
                arm: {k: v for k, v in own.items() if k not in held} for arm, own in arms.items()
            }
            model, _ = fit_model(
                learned.day_format, weeks, others, seed, predictors=list(RIDGES), repeats=2
            )
            recommender = Recommender(model, learned.autoencoder.encoder.infer)
            for name in held:
                advice = recommender.recommend(people[name])
                right.append(advice.arm == better[name])
                abstained.append(advice.arm is None)
                inside += [
                    it.low <= arms[arm][name] <= it.high
                    for arm, it in advice.predictions.items()
                    if name in arms[arm]
                ]
    by_sample, by_person = np.reshape(errors, (-1, len(PREDICTORS), 2)).mean(0).T.tolist()
    return {
        "data": "semi-synthetic",
        "effect": effect,
        "rmse": dict(zip(PREDICTORS, by_sample, strict=True)),
        "person_rmse": dict(zip(PREDICTORS, by_person, strict=True)),
        "skill_claimed": np.mean(claims),
        "better_arm_chosen": np.mean(right) if effect else None,
        "abstained": np.mean(abstained),
        "interval_held": np.mean(inside),
    }
