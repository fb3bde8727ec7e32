"""Runs a device's forecaster over a whole cohort at once."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from edge_agent.arrays import Array, Batch
from edge_agent.forecast.base import Forecast, Forecaster


def forecasts(forecaster: Forecaster[Any], features: Array, hours: Array) -> Forecast:
    """People by windows. Each forecast is made before learning from its window."""
    state = forecaster.start(hours.shape[:1])
    made = []
    for step in range(hours.shape[1]):
        made.append(forecaster.predict(state, features[:, step]))
        state = forecaster.learn(state, features[:, step], hours[:, step])
    return Forecast(*(np.stack(part, 1) for part in zip(*made, strict=True) if part[0] is not None))


@dataclass(frozen=True)
class Recorded:
    """Gives forecasts that were made earlier, so that a planner can be run over them."""

    made: Forecast

    def start(self, batch: Batch) -> int:
        return 0

    def predict(self, state: int, features: Array) -> Forecast:
        return Forecast(*(part[:, state] for part in self.made if part is not None))

    def learn(self, state: int, features: Array, hour: Array) -> int:
        return state + 1
