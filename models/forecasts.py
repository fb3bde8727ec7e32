"""Runs the device's planner over a whole cohort at once."""

from typing import Any

import numpy as np

from edge_agent.arrays import Array
from edge_agent.forecast.base import Forecaster
from edge_agent.routine.features import Week, features
from models.cohort import Cohort


def cohort_features(cohort: Cohort) -> Array:
    """People by windows by features, each from the windows before it."""
    first, missed = cohort.first, cohort.missed
    coming = other = Week.empty(first.shape[:1])
    rows = []
    for step in range(first.shape[1]):
        rows.append(features(coming, cohort.windows[:, step], cohort.usual[:, step]))
        coming, other = other, coming.after(first[:, step], missed[:, step])
    return np.stack(rows, axis=1)


def forecasts(forecaster: Forecaster[Any], rows: Array, hours: Array) -> tuple[Array, Array]:
    """The mean and sd for every window, each made before learning from that window."""
    state = forecaster.start(hours.shape[:1])
    means, sds = np.empty(hours.shape), np.empty(hours.shape)
    for step in range(hours.shape[1]):
        means[:, step], sds[:, step] = forecaster.predict(state, rows[:, step])
        state = forecaster.learn(state, rows[:, step], hours[:, step])
    return means, sds
