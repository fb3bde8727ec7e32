"""Runs a device's forecaster over a whole cohort at once."""

from typing import Any

import numpy as np

from edge_agent.arrays import Array
from edge_agent.forecast.base import Forecast, Forecaster


def forecasts(forecaster: Forecaster[Any], features: Array, hours: Array) -> Forecast:
    """People by windows. Each forecast is made before learning from its window."""
    state = forecaster.start(hours.shape[:1])
    means, sds = np.empty(hours.shape), np.empty(hours.shape)
    for step in range(hours.shape[1]):
        means[:, step], sds[:, step] = forecaster.predict(state, features[:, step])
        state = forecaster.learn(state, features[:, step], hours[:, step])
    return Forecast(means, sds)
