"""From a person's past windows to the time of their next reminder.

The planner is pure and works over batch axes. Call `expect`, `plan` and `learn` for each window
in order: the device does so for one person, and the workshop for whole cohorts at once.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from edge_agent.arrays import Array, Batch, push_known
from edge_agent.decide.when.best_window import LATEST_H, TIMES_H, Offer, Purse, place
from edge_agent.decide.when.no_chasing import ROOMY_H, Influence, Seen
from edge_agent.decide.when.timing import Timing
from edge_agent.forecast.base import Forecaster, bell
from edge_agent.routine.features import Past, Slot

MASS_DIGITS = 5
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
    purse: Purse


class Expectation(NamedTuple):
    usual: Array
    features: Array
    mean: Array  # NaN if the forecaster failed
    sd: Array
    shift: Array  # a change of routine that the forecaster has not caught up with
    mass: Array | None


class Plan(NamedTuple):
    hour: Array
    expected: Array
    lead: Array
    withheld: Array
    follow_up: Array  # NaN if there is none


class Grounds(NamedTuple):
    """All that a plan rests on. The device logs it, so that a decision can be made again."""

    usual: Array
    centre: Array  # when the brushing is forecast; NaN if the forecaster failed
    lead: Array
    anchor: Array  # when the person last brushed unreminded; NaN if that is not heeded
    withholds: Array
    mass: Array | None = None  # needed to find the best window, or a follow-up
    offer: Offer | None = None

    def plan(self, strategy: str, tolerance_h: float) -> Plan:
        # A slow answer passes for the routine. This floor bounds how far that can lead us.
        floor = self.anchor - np.maximum(_FLOOR_SHARE * max(tolerance_h, ROOMY_H) - self.lead, 0)
        failed = np.isnan(self.centre)
        expected = np.where(failed, self.usual, np.fmax(self.centre, floor))
        lead, withheld = np.where(failed, 0, self.lead), self.withholds & ~failed
        hour, follow_up = inside_window(expected - lead), np.nan * lead
        if self.mass is not None:
            free = strategy == "best-window"
            earliest = inside_window(np.fmax(floor - lead, 0)) if free else hour
            allowed = np.asarray(earliest)[..., None] - 1e-9 <= TIMES_H
            allowed &= free | (allowed.cumsum(-1) == 1)
            first, second = place(self.mass, tolerance_h, allowed, self.offer)
            hour = np.where(free & ~failed, first, hour)
            follow_up = np.where(failed | withheld, np.nan, second)
        return Plan(hour, expected, lead, withheld, follow_up)


@dataclass(frozen=True)
class Planner:
    """With `as_published`, it is the paper's bare rule, which chases a person who obeys it."""

    forecaster: Forecaster[Any]
    timing: Timing
    as_published: bool = False

    def start(self, batch: Batch = ()) -> Memory:
        habit = Habit(np.zeros((*batch, 7)), self.timing.start(batch), Influence.start(batch))
        return Memory(
            Past.empty(batch), self.forecaster.start(batch), habit, habit, Purse.start(batch)
        )

    def expect(self, memory: Memory, slot: Slot) -> Expectation:
        features = memory.past.features(slot)
        mean, sd, mass = self.forecaster.predict(memory.model, features)
        # Zero unless six of the last seven errors had one sign; then the smallest of those six.
        errors = np.sort(memory.coming.errors)
        shift = np.minimum(np.maximum(errors[..., 1], 0), errors[..., -2])
        return Expectation(slot.usual, features, mean, sd, shift, mass)

    def plan(self, memory: Memory, expectation: Expectation) -> Plan:
        return self.grounds(memory, expectation).plan(self.timing.strategy, self.timing.tolerance_h)

    def grounds(self, memory: Memory, expectation: Expectation) -> Grounds:
        usual, _, mean, sd, shift, mass = expectation
        timing, habit, purse = self.timing, memory.coming, memory.purse
        lead = timing.lead(habit.lead_scores, sd)
        anchor, withholds = np.full(np.shape(lead), np.nan), np.zeros(np.shape(lead), bool)
        if timing.adapts and not self.as_published:
            anchor, withholds = habit.influence.anchor(usual), habit.influence.withholds()
            mean = mean + shift
        grounds = Grounds(usual, mean if timing.adapts else usual, lead, anchor, withholds)
        if timing.strategy != "best-window" and timing.budget is None:
            return grounds
        # As it will be logged. A failed forecast has no mass anywhere.
        mass = np.nan_to_num(bell(mean, sd) if mass is None else mass).round(MASS_DIGITS)
        offer = timing.budget and Offer(purse.saved + timing.budget - 2, purse.brushes)
        return grounds._replace(mass=mass, offer=offer or None)

    def learn(self, memory: Memory, expectation: Expectation, seen: Seen) -> Memory:
        habit, hour = memory.coming, seen.hour
        if not self.as_published:
            hour = habit.influence.own_hour(seen, expectation.usual, self.timing.tolerance_h)
            error = hour - expectation.mean
            habit = Habit(
                push_known(habit.errors, error),
                self.timing.learn(habit.lead_scores, error - expectation.shift, expectation.sd),
                habit.influence.after(seen, expectation.usual, self.timing.tolerance_h),
            )
        model = self.forecaster.learn(memory.model, expectation.features, hour)
        past = memory.past.after(hour, seen.missed, seen.app_opened)
        purse = memory.purse.after(
            ~np.isnan(hour), seen.missed, seen.reminders, self.timing.budget or 1
        )
        return Memory(past, model, memory.other, habit, purse)


def inside_window(hour: Array) -> Array:
    return np.minimum(np.maximum(hour, 0), LATEST_H)
