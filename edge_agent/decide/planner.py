"""From a person's past windows to the time of their next reminder.

The planner is pure and works over batch axes. Call `expect`, `plan` and `learn` for each window
in order: the device does so for one person, and the workshop for whole cohorts at once.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from edge_agent.arrays import Array, Batch, push_known
from edge_agent.decide.influence import Influence, Seen
from edge_agent.decide.timing import Timing
from edge_agent.forecast.base import Forecaster
from edge_agent.routine.features import Week, features
from edge_agent.routine.windows import WINDOW_H

LATEST_H = WINDOW_H - 0.25
_FLOOR_SHARE = 0.85  # of the tolerance; the rest allows for error in the anchor


class Habit(NamedTuple):
    """What is known of a person's mornings, or of their evenings."""

    week: Week
    errors: Array  # the forecaster's last seven
    lead_scores: Array
    influence: Influence


class Memory(NamedTuple):
    model: Any  # the forecaster's state
    coming: Habit  # the two habits change places after each window
    other: Habit


class Expectation(NamedTuple):
    usual: Array
    features: Array
    mean: Array
    sd: Array
    shift: Array  # a change of routine that the forecaster has not caught up with


class Plan(NamedTuple):
    hour: Array
    expected: Array
    lead: Array
    withheld: Array


@dataclass(frozen=True)
class Planner:
    forecaster: Forecaster[Any]
    timing: Timing

    def start(self, batch: Batch = ()) -> Memory:
        habit = Habit(
            Week.empty(batch),
            np.zeros((*batch, 7)),
            self.timing.start(batch),
            Influence.start(batch),
        )
        return Memory(self.forecaster.start(batch), habit, habit)

    def expect(self, memory: Memory, window: Array, usual: Array) -> Expectation:
        row = features(memory.coming.week, window, usual)
        mean, sd = self.forecaster.predict(memory.model, row)
        # Zero unless six of the last seven errors had one sign; then the smallest of those six.
        errors = np.sort(memory.coming.errors)
        shift = np.minimum(np.maximum(errors[..., 1], 0), errors[..., -2])
        return Expectation(usual, row, mean, sd, shift)

    def plan(self, memory: Memory, expectation: Expectation) -> Plan:
        habit = memory.coming
        lead = self.timing.lead(habit.lead_scores, expectation.sd)
        expected, withheld = expectation.usual, np.zeros(np.shape(lead), bool)
        if self.timing.adapts:
            # A slow answer passes for the routine. This floor bounds how far that can lead us.
            slack = np.maximum(_FLOOR_SHARE * self.timing.tolerance_h - lead, 0)
            floor = habit.influence.anchor(expectation.usual) - slack
            expected = np.maximum(expectation.mean + expectation.shift, floor)
            withheld = habit.influence.withholds()
        return Plan(np.minimum(np.maximum(expected - lead, 0), LATEST_H), expected, lead, withheld)

    def learn(self, memory: Memory, expectation: Expectation, seen: Seen) -> Memory:
        habit = memory.coming
        hour = habit.influence.own_hour(seen, expectation.usual)
        error = hour - expectation.mean
        habit = Habit(
            habit.week.after(hour, seen.missed),
            push_known(habit.errors, error),
            self.timing.learn(habit.lead_scores, error - expectation.shift, expectation.sd),
            habit.influence.after(seen, expectation.usual, self.timing.tolerance_h),
        )
        model = self.forecaster.learn(memory.model, expectation.features, hour)
        return Memory(model, memory.other, habit)
