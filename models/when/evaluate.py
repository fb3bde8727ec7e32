"""The timing paper's evaluation on recorded times (its Tables 2 to 5).

Each person is scored with priors, networks, offsets and alphas fitted on other people only.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from edge_agent.arrays import Array
from edge_agent.decide.backtest import Reminders
from edge_agent.decide.when.base import inside_window
from edge_agent.decide.when.timing import Timing
from edge_agent.decide.when.trial_planner import TrialPlanner
from edge_agent.errors import InputError
from edge_agent.forecast.base import Forecast, Forecaster
from edge_agent.forecast.density import shipped_density
from edge_agent.forecast.regression import Regression
from edge_agent.forecast.terms import Terms
from edge_agent.forecast.tree import Tree
from edge_agent.routine.coverage import FEWEST_SCORED, scored_windows
from models.common.cohort import Cohort
from models.common.progress import progress
from models.when.forecasts import Recorded, forecasts
from models.when.priors import PRIORS, select_terms
from models.when.tuning import best_alpha, best_offset

TOLERANCES_H = (1, 2, 3, 4, 5)
FEWEST_PEOPLE = 3
MOST_LEFT_OUT_SINGLY = 100  # a fold for each of more people would cost their number squared
_FOLDS_OTHERWISE, _FOLDS_FOR_SEARCH = 10, 5


@dataclass(frozen=True)
class Recipe:
    """How models are fitted to a set of people."""

    forecasters: Sequence[str] = ("blr",)
    prior: str = "gee"
    select: int | None = None  # how many terms SelectKBest keeps; None for the paper's nine
    search: bool = False
    seed: int = 0

    def regression(self, features: Array, hours: Array) -> Regression:
        terms = select_terms(features, hours, self.select) if self.select else Terms()
        return PRIORS[self.prior](features, hours, terms)

    def fit(self, features: Array, hours: Array) -> dict[str, Forecaster[Any]]:
        regression = self.regression(features, hours)
        fitted: dict[str, Forecaster[Any]] = {
            "blr": regression,
            "tree": Tree.beside(regression),
        }
        if "nn" in self.forecasters:
            from models.when.network import train_network

            fitted["nn"] = train_network(features, hours, self.seed, self.search).forecaster
        return {name: fitted[name] for name in self.forecasters if name in fitted}


class Method(NamedTuple):
    forecaster: str | None  # None for the two fixed timings
    timing: str
    tolerance_h: int
    follow_up: bool = False


class Evaluation(NamedTuple):
    """Arrays have a row for each person."""

    models: list[dict[str, Forecaster[Any]]]
    forecasts: dict[str, Forecast]
    parameters: dict[Method, Array]  # the offset, or alpha

    def timing(self, method: Method, people: Any = slice(None)) -> Timing:
        parameter = self.parameters[method][people]
        budget = 1 if method.follow_up else None
        return Timing(method.timing, method.tolerance_h, parameter, parameter, budget)

    def reminders(self, method: Method, cohort: Cohort) -> Reminders:
        """By the bare rule, with none of the agent's guards against chasing."""
        fixed = Forecast(cohort.usual, np.ones_like(cohort.usual))
        made = self.forecasts[method.forecaster] if method.forecaster else fixed
        if method.timing == "best-window":
            return cohort.backtest(
                TrialPlanner(Recorded(made), self.timing(method), as_published=True)
            )
        lead = self.timing(method, np.s_[:, None]).lead(np.empty(0), made.sd)
        planned = inside_window(made.mean - lead)[..., None]
        return Reminders(planned, np.where(cohort.first[..., None] <= planned, np.nan, planned))


def scorable(cohort: Cohort) -> Cohort:
    """The people with enough brushings after their first week, if there are enough of them."""
    cohort = cohort.only(scored_windows(cohort.brushings).sum(1) >= FEWEST_SCORED)
    if cohort.people < FEWEST_PEOPLE:
        raise InputError(
            f"this needs {FEWEST_PEOPLE} people with at least {FEWEST_SCORED} brushed windows "
            f"after their first week, and has {cohort.people}; `edge-agent replay` takes fewer"
        )
    return cohort


def fold_count(people: int, recipe: Recipe) -> int:
    if recipe.search and "nn" in recipe.forecasters:
        return min(people, _FOLDS_FOR_SEARCH)
    return people if people <= MOST_LEFT_OUT_SINGLY else _FOLDS_OTHERWISE


def evaluate(cohort: Cohort, recipe: Recipe) -> Evaluation:
    features, hours = cohort.features(), cohort.first
    folds = np.arange(cohort.people) % fold_count(cohort.people, recipe)
    made = {name: Forecast(*np.empty((2, *hours.shape))) for name in recipe.forecasters}
    if "density" in made:  # it is taken as it ships, and needs no fold
        made["density"] = forecasts(shipped_density(), features, hours)
    parameters: dict[Method, Array] = defaultdict(lambda: np.zeros(cohort.people))
    models = []
    for fold in progress(range(folds.max() + 1), "Folds"):
        others = folds != fold
        models.append(recipe.fit(features[others], hours[others]))
        in_fold = dict(made)
        for name, forecaster in models[-1].items():
            mean, sd, _ = in_fold[name] = forecasts(forecaster, features, hours)
            made[name].mean[~others], made[name].sd[~others] = mean[~others], sd[~others]
        of_others = {name: Forecast(it.mean[others], it.sd[others]) for name, it in in_fold.items()}
        for method, parameter in _tune(cohort.only(others), of_others):
            parameters[method][~others] = parameter
    return Evaluation([models[fold] for fold in folds], made, dict(parameters))


def _tune(cohort: Cohort, made: dict[str, Forecast]) -> Iterator[tuple[Method, float]]:
    brushings = cohort.brushings
    for hours in TOLERANCES_H:
        yield Method(None, "usual", hours), 0
        yield Method(None, "usual-offset", hours), best_offset(brushings, cohort.usual, hours)
        for name, (mean, sd, _) in made.items():
            yield Method(name, "mean-offset", hours), best_offset(brushings, mean, hours)
            yield Method(name, "mean-sigma", hours), best_alpha(brushings, mean, sd, hours)
            yield Method(name, "best-window", hours), 0
            yield Method(name, "best-window", hours, follow_up=True), 0
