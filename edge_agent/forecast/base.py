"""What every forecaster offers."""

from typing import NamedTuple, Protocol, TypeVar

from edge_agent.arrays import Array, Batch

State = TypeVar("State")


class Forecast(NamedTuple):
    mean: Array
    sd: Array


class Forecaster(Protocol[State]):
    """A forecaster holds no state: what it knows of a person is a tuple of arrays, passed in."""

    def start(self, batch: Batch) -> State:
        """What it believes before any brushing."""

    def predict(self, state: State, features: Array) -> Forecast:
        """When the window's first brushing will be, if there is one."""

    def learn(self, state: State, features: Array, hour: Array) -> State:
        """The state after a window. An hour of NaN teaches nothing."""
