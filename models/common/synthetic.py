"""Simulated people, for fitting the default bundle and for experiments that need no real data."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from edge_agent.arrays import Array
from edge_agent.routine.windows import WINDOW_H, is_evening, is_weekend, locate
from models.common.cohort import Cohort


@dataclass(frozen=True)
class Population:
    """How people differ. Times are in hours."""

    noise: float  # the typical person's day-to-day sd
    stray_share: float  # brushings at any time of the window
    drift: float  # daily sd of the routine's wandering
    report_error: float  # sd of the usual time around the true one
    brushed_share: float


# Set to match the timing paper's Tables 1, 3 and 13.
TRIAL_LIKE = Population(1.2, 0.25, 0.15, 0.8, 0.564)
# Households with steadier habits than that trial's participants. A judgement, not a measurement.
STEADY = Population(0.6, 0.05, 0.1, 0.5, 0.85)

_APP_OPENED_SHARE = 0.2  # the paper gives no figure; here it has no bearing on brushing
_MONDAY = locate(datetime(2024, 1, 1, 4))[0]


def synthetic_cohort(
    population: Population, people: int, days: int, rng: np.random.Generator
) -> Cohort:
    """Each person has a morning and an evening routine that wander, jump and ease at weekends."""
    shape = (people, 2 * days)
    windows = _MONDAY + 2 * rng.integers(7, size=(people, 1)) + np.arange(2 * days)
    evening, weekend = is_evening(windows), is_weekend(windows)

    def per_routine(values: Array) -> Array:
        return np.where(evening, values[:, 1:], values[:, :1])

    def share(mean: float, concentration: float) -> Array:
        return rng.beta(mean * concentration, (1 - mean) * concentration, (people, 1))

    pair = (people, 2)
    base = per_routine(rng.normal(0, 1.45, (people, 1)) + rng.normal([4.2, 5.6], 1.0, pair))
    lie_in = weekend * per_routine(rng.normal([0.9, 0.3], [0.7, 0.4], pair))
    noise = population.noise * per_routine(
        rng.lognormal(0, 0.5, (people, 1)) * rng.lognormal(0, 0.25, pair)
    )
    skew = per_routine(rng.uniform(-0.1, 0.5, pair))
    jitter = np.expm1(skew * rng.standard_normal(shape)) / skew
    hours = base + lie_in + _wandering(population.drift, shape, rng) + noise * jitter
    stray = rng.random(shape) < share(population.stray_share, 2)
    stray |= (hours < 0) | (hours >= WINDOW_H)
    hours = np.where(stray, rng.uniform(0, WINDOW_H, shape), hours)
    hours[rng.random(shape) > share(population.brushed_share, 3.5)] = np.nan

    states_weekend = rng.random((people, 1)) < 0.5
    stated = base + states_weekend * lie_in
    stated += per_routine(rng.normal(-0.15, population.report_error, pair))
    usual = np.clip(np.round(stated * 2) / 2, 0, WINDOW_H - 0.5)
    names = np.array([f"synthetic-{number + 1}" for number in range(people)])
    app_opened = rng.random(shape) < share(_APP_OPENED_SHARE, 3)
    enrolled = np.ones(shape, bool)
    return Cohort(names, windows, hours[..., None], usual, app_opened, enrolled, ~enrolled)


def _wandering(daily_sd: float, shape: tuple[int, int], rng: np.random.Generator) -> Array:
    """A walk for each routine that pulls back toward zero, with a jump every few months."""
    steps = rng.normal(0, daily_sd, shape) * rng.lognormal(0, 0.5, (shape[0], 1))
    steps += (rng.random(shape) < 0.01) * rng.normal(0, 1.2, shape)
    for index in range(2, shape[1]):
        steps[:, index] += 0.98 * steps[:, index - 2]
    return steps
