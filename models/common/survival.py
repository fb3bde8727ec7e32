"""Each person's brushing as a survival model over the window, censored where they did not brush.

It is a Cox model with a baseline for mornings and one for evenings.
"""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from edge_agent.arrays import Array, Batch
from edge_agent.decide.when.base import Planner
from edge_agent.decide.when.trial_planner import TrialPlanner
from edge_agent.routine.features import FEATURES, RecentWeeks, Slot
from edge_agent.routine.windows import WINDOW_H
from models.common.cohort import Cohort
from models.common.progress import progress

COVARIATES = ("weekend", "average", "app_opened")
_COLUMNS = [FEATURES.index(name) for name in COVARIATES]
_GRID_H = np.linspace(0, WINDOW_H, 145)  # five-minute steps, with a constant hazard in each
_LEAST_HAZARD = 1e-5  # an hour; so that a reminder can draw a brushing to any time
_RIDGE = 0.1


class Survival(NamedTuple):
    """Arrays have a row for each person."""

    baseline: Array  # the cumulative hazard on `_GRID_H`, for mornings and for evenings
    weights: Array
    centre: Array  # of the covariates, for mornings and for evenings
    app_share: Array

    def sample(
        self,
        evening: int,
        features: Array,
        reminders: Sequence[Array],
        tolerance_h: float,
        target: float | Array,
        rng: np.random.Generator,
    ) -> Array:
        """One window's brushing hours, NaN where censored. The last batch axis is people.

        After each reminder (NaN for none), someone who has not brushed does so within the tolerance
        with probability `target`, or their own if that is higher. The hazard elsewhere is kept.
        """
        risk = np.exp(((features[..., _COLUMNS] - self.centre[:, evening]) * self.weights).sum(-1))
        hazard = _Hazard(self.baseline[:, evening])
        reached = -np.log1p(-rng.random(risk.shape)) / risk
        # Two draws of each, used or not, so that every scenario meets the same random numbers.
        for reminder, (moves, place) in zip(
            reminders, rng.random((2, 2, *risk.shape)), strict=False
        ):
            if np.any(target):
                start = np.nan_to_num(reminder)
                before, after = (
                    hazard.at(start),
                    hazard.at(np.minimum(start + tolerance_h, WINDOW_H)),
                )
                own = -np.expm1((before - after) * risk)
                drawn = ~np.isnan(reminder) & (reached > after) & (moves * (1 - own) < target - own)
                reached = np.where(drawn, before - np.log1p(-place * own) / risk, reached)
        return hazard.hour_of(reached)


class _Hazard:
    """People's cumulative hazards laid end to end, so that one `interp` serves them all."""

    def __init__(self, cumulative: Array) -> None:
        self._total = cumulative[:, -1]
        self._hazard_base = np.cumsum(self._total + 1) - self._total
        self._hour_base = np.arange(len(cumulative)) * (WINDOW_H + 1)
        self._hazards = (cumulative + self._hazard_base[:, None]).ravel()
        self._hours = (_GRID_H + self._hour_base[:, None]).ravel()

    def at(self, hour: Array) -> Array:
        return np.interp(hour + self._hour_base, self._hours, self._hazards) - self._hazard_base

    def hour_of(self, hazard: Array) -> Array:
        hour = np.interp(hazard + self._hazard_base, self._hazards, self._hours) - self._hour_base
        return np.where(hazard < self._total, hour, np.nan)


def fit_survival(cohort: Cohort) -> Survival:
    covariates = cohort.features()[..., _COLUMNS]
    people = (
        _fit_person(x[enrolled], hours[enrolled])
        for x, hours, enrolled in zip(covariates, cohort.first, cohort.enrolled, strict=True)
    )
    fitted = progress(people, "Survival models", cohort.people)
    baseline, weights, centre = map(np.array, zip(*fitted, strict=True))
    app_share = (cohort.app_opened & cohort.enrolled).sum(1) / cohort.enrolled.sum(1)
    return Survival(baseline, weights, centre, app_share)


def _fit_person(x: Array, hours: Array) -> tuple[Array, Array, Array]:
    evening = np.arange(len(hours)) % 2
    centre = np.array([x[evening == part].mean(0) for part in (0, 1)])
    x = x - centre[evening]
    brushed = ~np.isnan(hours)
    # The five-minute step of each brushing; a censored window is at risk through them all.
    step = np.searchsorted(_GRID_H[1:], np.where(brushed, hours, WINDOW_H))
    weights = _cox_weights(x, step, brushed, evening)

    baseline, steps = [], len(_GRID_H) - 1
    for part in (evening == 0, evening == 1):
        events = np.bincount(step[part & brushed], minlength=steps)
        at_risk = np.bincount(step[part], np.exp(x[part] @ weights), steps)[::-1].cumsum()[::-1]
        # Kaplan and Meier's form, as Breslow's would have a person who never misses miss some.
        share = np.minimum(events / np.maximum(at_risk, 1e-9), 0.999)
        baseline.append(np.r_[0, -np.log1p(-share).cumsum()] + _LEAST_HAZARD * _GRID_H)
    return np.array(baseline), weights, centre


def _cox_weights(x: Array, step: Array, brushed: Array, evening: Array) -> Array:
    """Zero for a covariate that never varies, and for all if the fit does not converge."""
    import pandas as pd
    from lifelines import CoxPHFitter
    from lifelines.exceptions import ConvergenceError

    weights, varies = np.zeros(len(COVARIATES)), x.std(0) > 1e-6
    table = pd.DataFrame(x, columns=COVARIATES).loc[:, varies]
    table = table.assign(step=step + 1, brushed=brushed, evening=evening)
    with warnings.catch_warnings(), suppress(ConvergenceError):
        warnings.simplefilter("ignore")  # of low variance, in every small sample
        fitted = CoxPHFitter(penalizer=_RIDGE).fit(table, "step", "brushed", strata="evening")
        weights[varies] = fitted.params_
    return weights


class SimulatedPeople:
    """They brush as the model says, window after window, for `backtest.run`."""

    def __init__(
        self,
        survival: Survival,
        slot: Callable[[int], Slot],
        planner: Planner,
        batch: Batch,
        rng: np.random.Generator,
    ) -> None:
        self._survival, self._slot, self._planner, self._rng = survival, slot, planner, rng
        self._weeks = RecentWeeks.empty(batch)

    def respond(
        self, number: int, features: Array, reminders: Array, target: Array | float
    ) -> tuple[Array, Array]:
        # The agent's own features leave out answers to reminders; the person's history does not.
        timing, rng = self._planner.timing, self._rng
        differs = not (isinstance(self._planner, TrialPlanner) and self._planner.as_published)
        features = self._weeks.features(self._slot(number)) if differs else features
        hours = [reminders[..., n] for n in range(1 + (timing.follows_up or bool(timing.budget)))]
        hour = self._survival.sample(number % 2, features, hours, timing.tolerance_h, target, rng)
        opened = rng.random(hour.shape) < self._survival.app_share
        if differs:
            self._weeks = self._weeks.after(hour, np.isnan(hour), opened)
        return hour[..., None], opened
