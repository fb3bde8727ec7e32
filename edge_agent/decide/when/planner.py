"""From a person's past windows to the time of their next reminder.

The planner is pure and works over batch axes. Call `expect`, `plan` and `learn` for each window
in order: the device does so for one person, and the workshop for whole cohorts at once.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from edge_agent.arrays import Array, Batch, push_known
from edge_agent.decide.when.best_window import (
    LATEST_H,
    TIMES_H,
    FollowUpBudget,
    FollowUpTerms,
    place,
)
from edge_agent.decide.when.no_chasing import ROOMY_H, ChaseGuard, WindowFacts
from edge_agent.decide.when.timing import Timing
from edge_agent.forecast.base import Forecaster, bell
from edge_agent.routine.features import RecentWeeks, Slot

MASS_DIGITS = 5
_FLOOR_SHARE = 0.85  # of the tolerance; the rest allows for error in the unreminded hour


class PartOfDayState(NamedTuple):
    """What is known of a person's mornings, or of their evenings."""

    errors: Array  # the forecaster's last seven
    lead_scores: Array
    guard: ChaseGuard


class PlannerState(NamedTuple):
    weeks: RecentWeeks
    model: Any  # the forecaster's state
    coming: PartOfDayState  # the two habits change places after each window
    other: PartOfDayState
    budget: FollowUpBudget


class AdjustedForecast(NamedTuple):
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

    def under(self, probability: Array, may_follow_up: Array) -> "Plan":
        """As a policy leaves it. One that draws lots leaves the person alone often enough."""
        follow_up = np.where(may_follow_up, self.follow_up, np.nan)
        return self._replace(withheld=self.withheld & (probability == 1), follow_up=follow_up)


class PlanInputs(NamedTuple):
    """All that a plan rests on. The device logs it, so that a decision can be made again."""

    usual: Array
    centre: Array  # when the brushing is forecast; NaN if the forecaster failed
    lead: Array
    unreminded_hour: Array  # when the person last brushed unreminded; NaN if that is not heeded
    withholds: Array
    mass: Array | None = None  # needed to find the best window, or a follow-up
    terms: FollowUpTerms | None = None

    def plan(self, strategy: str, tolerance_h: float) -> Plan:
        # A slow answer passes for the routine. This floor bounds how far that can lead us.
        floor = self.unreminded_hour - np.maximum(
            _FLOOR_SHARE * max(tolerance_h, ROOMY_H) - self.lead, 0
        )
        failed = np.isnan(self.centre)
        expected = np.where(failed, self.usual, np.fmax(self.centre, floor))
        lead, withheld = np.where(failed, 0, self.lead), self.withholds & ~failed
        hour, follow_up = inside_window(expected - lead), np.nan * lead
        if self.mass is not None:
            free = strategy == "best-window"
            earliest = inside_window(np.fmax(floor - lead, 0)) if free else hour
            allowed = np.asarray(earliest)[..., None] - 1e-9 <= TIMES_H
            allowed &= free | (allowed.cumsum(-1) == 1)
            first, second = place(self.mass, tolerance_h, allowed, self.terms)
            hour = np.where(free & ~failed, first, hour)
            follow_up = np.where(failed | withheld, np.nan, second)
        hour, follow_up = (np.round(each * 60) / 60 for each in (hour, follow_up))
        return Plan(hour, expected, lead, withheld, follow_up)


@dataclass(frozen=True)
class Planner:
    """With `as_published`, it is the paper's bare rule, which chases a person who obeys it."""

    forecaster: Forecaster[Any]
    timing: Timing
    as_published: bool = False

    def start(self, batch: Batch = ()) -> PlannerState:
        part = PartOfDayState(
            np.zeros((*batch, 7)), self.timing.start(batch), ChaseGuard.start(batch)
        )
        return PlannerState(
            RecentWeeks.empty(batch),
            self.forecaster.start(batch),
            part,
            part,
            FollowUpBudget.start(batch),
        )

    def expect(self, state: PlannerState, slot: Slot) -> AdjustedForecast:
        features = state.weeks.features(slot)
        mean, sd, mass = self.forecaster.predict(state.model, features)
        # Zero unless six of the last seven errors had one sign; then the smallest of those six.
        errors = np.sort(state.coming.errors)
        shift = np.minimum(np.maximum(errors[..., 1], 0), errors[..., -2])
        return AdjustedForecast(slot.usual, features, mean, sd, shift, mass)

    def plan(self, state: PlannerState, forecast: AdjustedForecast) -> Plan:
        return self.plan_inputs(state, forecast).plan(self.timing.strategy, self.timing.tolerance_h)

    def plan_inputs(self, state: PlannerState, forecast: AdjustedForecast) -> PlanInputs:
        usual, _, mean, sd, shift, mass = forecast
        timing, part, budget = self.timing, state.coming, state.budget
        lead = timing.lead(part.lead_scores, sd)
        unreminded_hour, withholds = np.full(np.shape(lead), np.nan), np.zeros(np.shape(lead), bool)
        if timing.adapts and not self.as_published:
            unreminded_hour, withholds = part.guard.unreminded_hour(usual), part.guard.withholds()
            mean = mean + shift
        plan_inputs = PlanInputs(
            usual, mean if timing.adapts else usual, lead, unreminded_hour, withholds
        )
        if timing.strategy != "best-window" and timing.budget is None:
            return plan_inputs
        # As it will be logged. A failed forecast has no mass anywhere.
        mass = np.nan_to_num(bell(mean, sd) if mass is None else mass).round(MASS_DIGITS)
        terms = timing.budget and FollowUpTerms(budget.saved + timing.budget - 2, budget.brushes)
        return plan_inputs._replace(mass=mass, terms=terms or None)

    def learn(
        self, state: PlannerState, forecast: AdjustedForecast, facts: WindowFacts
    ) -> PlannerState:
        part, hour = state.coming, facts.hour
        if not self.as_published:
            hour = part.guard.own_hour(facts, forecast.usual, self.timing.tolerance_h)
            error = hour - forecast.mean
            part = PartOfDayState(
                push_known(part.errors, error),
                self.timing.learn(part.lead_scores, error - forecast.shift, forecast.sd),
                part.guard.after(facts, forecast.usual, self.timing.tolerance_h),
            )
        model = self.forecaster.learn(state.model, forecast.features, hour)
        weeks = state.weeks.after(hour, facts.missed, facts.app_opened)
        budget = state.budget.after(
            ~np.isnan(hour), facts.missed, facts.reminders, self.timing.budget or 1
        )
        return PlannerState(weeks, model, state.other, part, budget)


def inside_window(hour: Array) -> Array:
    return np.minimum(np.maximum(hour, 0), LATEST_H)
