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
from edge_agent.routine.features import Past, Slot
from edge_agent.routine.windows import WINDOW_H

_LATEST_H = WINDOW_H - 0.25
_FLOOR_SHARE = 0.85  # of the tolerance; the rest allows for error in the anchor


class Habit(NamedTuple):
    """What is known of a person's mornings, or of their evenings."""

    errors: Array  # the forecaster's last seven
    lead_scores: Array
    influence: Influence


class Memory(NamedTuple):
    past: Past
    model: Any  # the forecaster's state
    coming: Habit  # the two habits change places after each window
    other: Habit


class Expectation(NamedTuple):
    usual: Array
    features: Array
    mean: Array  # NaN if the forecaster failed
    sd: Array
    shift: Array  # a change of routine that the forecaster has not caught up with


class Plan(NamedTuple):
    hour: Array
    expected: Array
    lead: Array
    withheld: Array


class Grounds(NamedTuple):
    """All that a plan rests on. The device logs it, so that a decision can be made again."""

    usual: Array
    centre: Array  # when the brushing is forecast; NaN if the forecaster failed
    lead: Array
    anchor: Array  # when the person last brushed unreminded; NaN if that is not heeded
    withholds: Array

    def plan(self, tolerance_h: float) -> Plan:
        # A slow answer passes for the routine. This floor bounds how far that can lead us.
        floor = self.anchor - np.maximum(_FLOOR_SHARE * tolerance_h - self.lead, 0)
        failed = np.isnan(self.centre)
        expected = np.where(failed, self.usual, np.fmax(self.centre, floor))
        lead = np.where(failed, 0, self.lead)
        return Plan(inside_window(expected - lead), expected, lead, self.withholds & ~failed)


@dataclass(frozen=True)
class Planner:
    """With `as_published`, it is the paper's bare rule, which chases a person who obeys it."""

    forecaster: Forecaster[Any]
    timing: Timing
    as_published: bool = False

    def start(self, batch: Batch = ()) -> Memory:
        habit = Habit(np.zeros((*batch, 7)), self.timing.start(batch), Influence.start(batch))
        return Memory(Past.empty(batch), self.forecaster.start(batch), habit, habit)

    def expect(self, memory: Memory, slot: Slot) -> Expectation:
        features = memory.past.features(slot)
        mean, sd = self.forecaster.predict(memory.model, features)
        # Zero unless six of the last seven errors had one sign; then the smallest of those six.
        errors = np.sort(memory.coming.errors)
        shift = np.minimum(np.maximum(errors[..., 1], 0), errors[..., -2])
        return Expectation(slot.usual, features, mean, sd, shift)

    def plan(self, memory: Memory, expectation: Expectation) -> Plan:
        return self.grounds(memory, expectation).plan(self.timing.tolerance_h)

    def grounds(self, memory: Memory, expectation: Expectation) -> Grounds:
        usual, _, mean, sd, shift = expectation
        habit = memory.coming
        lead = self.timing.lead(habit.lead_scores, sd)
        if self.timing.adapts and not self.as_published:
            influence = habit.influence
            return Grounds(
                usual, mean + shift, lead, influence.anchor(usual), influence.withholds()
            )
        centre, nothing = mean if self.timing.adapts else usual, np.zeros(np.shape(lead))
        return Grounds(usual, centre, lead, nothing + np.nan, nothing.astype(bool))

    def learn(self, memory: Memory, expectation: Expectation, seen: Seen) -> Memory:
        habit, hour = memory.coming, seen.hour
        if not self.as_published:
            hour = habit.influence.own_hour(seen, expectation.usual)
            error = hour - expectation.mean
            habit = Habit(
                push_known(habit.errors, error),
                self.timing.learn(habit.lead_scores, error - expectation.shift, expectation.sd),
                habit.influence.after(seen, expectation.usual, self.timing.tolerance_h),
            )
        model = self.forecaster.learn(memory.model, expectation.features, hour)
        past = memory.past.after(hour, seen.missed, seen.app_opened)
        return Memory(past, model, memory.other, habit)


def inside_window(hour: Array) -> Array:
    return np.minimum(np.maximum(hour, 0), _LATEST_H)
