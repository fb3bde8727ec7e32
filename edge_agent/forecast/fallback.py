"""Several forecasters side by side, so that no failure of one can stop a reminder."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np

from edge_agent.arrays import Array, Batch
from edge_agent.errors import one_line
from edge_agent.forecast.base import Forecast, Forecaster
from edge_agent.forecast.bundle import Bundle
from edge_agent.forecast.density import shipped_density
from edge_agent.forecast.network import Network
from edge_agent.forecast.runtime import Runtime, runtime_name
from edge_agent.forecast.tree import Tree
from edge_agent.routine.windows import WINDOW_H

logger = logging.getLogger(__name__)


class WithFallback:
    """A forecaster itself: all of them learn, and the chosen one answers, with NaN if it fails."""

    def __init__(self, forecasters: Mapping[str, Forecaster[Any]], chosen: str) -> None:
        self.forecasters, self.chosen = forecasters, chosen
        self.faults: dict[str, str] = {}

    @property
    def runtime(self) -> str | None:
        """What runs the network, if anything does."""
        network = self.forecasters.get("nn")
        return runtime_name(network.encode) if isinstance(network, Network) else None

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
            logger.warning("The %s forecaster failed: %s", name, fault)
        self.faults[name] = fault


def assemble(bundle: Bundle, chosen: str, runtime: Runtime) -> tuple[WithFallback, str | None]:
    """The regression and the network always run. Also says why the network does not, if so."""
    regression = bundle.regression
    forecasters: dict[str, Forecaster[Any]] = {"blr": regression}
    if chosen == "tree":
        forecasters["tree"] = Tree.beside(regression)
    if chosen == "density":
        forecasters["density"] = shipped_density()
    absence = None
    try:
        forecasters["nn"] = Network(bundle.network, runtime(bundle.encoder))
    except Exception as error:  # a graph that cannot run here, or the host's own call
        absence = one_line(error)
    return WithFallback(forecasters, chosen if chosen in forecasters else "blr"), absence
