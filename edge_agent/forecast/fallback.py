"""Several forecasters side by side, so that no failure of one can stop a reminder."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np

from edge_agent.arrays import Array, Batch
from edge_agent.forecast.base import Forecast, Forecaster
from edge_agent.routine.windows import WINDOW_H

log = logging.getLogger(__name__)


class Panel:
    """A forecaster itself: all of them learn, and the chosen one answers, with NaN if it fails."""

    def __init__(self, forecasters: Mapping[str, Forecaster[Any]], chosen: str) -> None:
        self.forecasters, self.chosen = forecasters, chosen
        self.faults: dict[str, str] = {}

    def start(self, batch: Batch) -> tuple[Any, ...]:
        return tuple(forecaster.start(batch) for forecaster in self.forecasters.values())

    def predict(self, state: tuple[Any, ...], features: Array) -> Forecast:
        return self.predict_with(self.chosen, state, features)

    def predict_with(self, name: str, state: tuple[Any, ...], features: Array) -> Forecast:
        own = state[list(self.forecasters).index(name)]
        try:
            mean, sd, _ = forecast = self.forecasters[name].predict(own, features)
            if np.all((abs(mean - WINDOW_H / 2) < 2 * WINDOW_H) & (sd > 0) & (sd < np.inf)):
                return forecast
            self._note(name, f"it forecast {mean} h with an sd of {sd}")
        except Exception as error:
            self._note(name, repr(error))
        return Forecast(*np.full((2, *features.shape[:-1]), np.nan))

    def learn(self, state: tuple[Any, ...], features: Array, hour: Array) -> tuple[Any, ...]:
        learned = list(state)
        for place, (name, forecaster) in enumerate(self.forecasters.items()):
            try:
                learned[place] = forecaster.learn(state[place], features, hour)
            except Exception as error:
                self._note(name, repr(error))
        return tuple(learned)

    def _note(self, name: str, fault: str) -> None:
        if name not in self.faults:
            log.warning("The %s forecaster failed: %s", name, fault)
        self.faults[name] = fault
