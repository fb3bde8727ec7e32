"""What both planners share. A planner is pure, and works over batch axes.

Call `expect`, `plan` and `learn` for each window in order: the device does so for one person, and
the workshop for whole cohorts at once. Hours count from the start of the window.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from edge_agent.arrays import Array, Batch
from edge_agent.decide.when.best_window import LATEST_H, FollowUpBudget
from edge_agent.decide.when.timing import Timing
from edge_agent.forecast.base import Forecaster
from edge_agent.routine.features import RecentWeeks, Slot


class WindowFacts(NamedTuple):
    """What happened in one window."""

    hour: Array  # the first brushing
    last_hour: Array
    missed: Array
    reminder_hour: Array  # when one was delivered, or when a withheld one was due
    follow_up_hour: Array
    app_opened: Array
    reminders: Array  # how many count against the budget; NaN if none was due
    withheld: Array = np.array(False)  # only in a log from before `always` meant always
    unheard: Array = np.array(False)  # it is one of several days with no sign of the person


class PlannerState(NamedTuple):
    weeks: RecentWeeks
    model: Any  # the forecaster's state
    budget: FollowUpBudget
    empty_windows: Array  # in a row, up to now
    # What is known of mornings and of evenings. They change places after each window.
    coming: Any
    other: Any


class AdjustedForecast(NamedTuple):
    slot: Slot
    features: Array
    mean: Array  # NaN if the forecaster failed
    sd: Array
    shift: Array  # a change of routine that the forecaster has not caught up with
    mass: Array | None


class Plan(NamedTuple):
    hour: Array
    follow_up: Array  # NaN if there is none
    expected: Array
    counts_from: Array = np.array(0)  # an earlier brushing does not answer the reminders


@dataclass(frozen=True)
class Planner(ABC):
    forecaster: Forecaster[Any]
    timing: Timing

    def start(self, batch: Batch = ()) -> PlannerState:
        weeks, model, part = (
            RecentWeeks.empty(batch),
            self.forecaster.start(batch),
            self._start(batch),
        )
        return PlannerState(weeks, model, FollowUpBudget.start(batch), np.zeros(batch), part, part)

    def expect(self, state: PlannerState, slot: Slot) -> AdjustedForecast:
        features = state.weeks.features(slot)
        mean, sd, mass = self.forecaster.predict(state.model, features)
        # Zero unless six of the last seven errors had one sign; then the smallest of those six.
        errors = np.sort(state.coming.errors[..., -7:])
        shift = np.minimum(np.maximum(errors[..., 1], 0), errors[..., -2])
        return AdjustedForecast(slot, features, mean, sd, shift, mass)

    @abstractmethod
    def plan(self, state: PlannerState, forecast: AdjustedForecast) -> Plan: ...

    def learn(
        self, state: PlannerState, forecast: AdjustedForecast, facts: WindowFacts
    ) -> PlannerState:
        part, hour, missed = self._learn(state.coming, forecast, facts)
        brushed = ~np.isnan(facts.hour)
        return PlannerState(
            state.weeks.after(hour, missed, facts.app_opened),
            self.forecaster.learn(state.model, forecast.features, hour),
            state.budget.after(brushed, facts.missed, facts.reminders, self.timing.budget or 1),
            np.where(brushed, 0, state.empty_windows + (facts.missed | facts.unheard)),
            state.other,
            part,
        )

    @abstractmethod
    def _start(self, batch: Batch) -> Any:
        """What is known of a new person's mornings. It has the forecaster's recent `errors`."""

    @abstractmethod
    def _learn(
        self, part: Any, forecast: AdjustedForecast, facts: WindowFacts
    ) -> tuple[Any, Array, Array]:
        """Also returns the hour to teach the forecaster, and whether the routine was missed."""


def inside_window(hour: Array) -> Array:
    return np.minimum(np.maximum(hour, 0), LATEST_H)


def to_the_minute(hour: Array) -> Array:
    return np.round(hour * 60) / 60
