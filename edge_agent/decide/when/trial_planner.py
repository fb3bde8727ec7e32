"""The planner that trials run, by the timing paper's flat metric.

An upgrade must not change a running trial's treatment, so this must go on making the same plans.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge_agent.arrays import Array, Batch, push_known
from edge_agent.decide.when.base import (
    AdjustedForecast,
    Plan,
    Planner,
    PlannerState,
    WindowFacts,
    inside_window,
    to_the_minute,
)
from edge_agent.decide.when.best_window import TIMES_H, FollowUpTerms, place
from edge_agent.decide.when.trial_guard import ROOMY_H, TrialGuard
from edge_agent.decide.when.worth import Worth
from edge_agent.forecast.base import bell

MASS_DIGITS = 5
_FLOOR_SHARE = 0.85  # of the tolerance; the rest allows for error in the unreminded hour


class TrialPart(NamedTuple):
    errors: Array
    lead_scores: Array
    guard: TrialGuard


class TrialInputs(NamedTuple):
    """All that a plan rests on. The device logs it, so that a decision can be made again."""

    usual: Array
    centre: Array  # when the brushing is forecast; NaN if the forecaster failed
    lead: Array
    unreminded_hour: Array  # when the person last brushed unreminded; NaN if that is not heeded
    withholds: Array  # the follow-up
    mass: Array | None = None  # needed to find the best window, or a follow-up
    terms: FollowUpTerms | None = None

    def plan(self, strategy: str, tolerance_h: float) -> Plan:
        # A slow answer passes for the routine. This floor bounds how far that can lead us.
        slack = np.maximum(_FLOOR_SHARE * max(tolerance_h, ROOMY_H) - self.lead, 0)
        floor, failed = self.unreminded_hour - slack, np.isnan(self.centre)
        expected = np.where(failed, self.usual, np.fmax(self.centre, floor))
        lead = np.where(failed, 0, self.lead)
        hour, follow_up = inside_window(expected - lead), np.nan * lead
        if self.mass is not None:
            free = strategy == "best-window"
            earliest = inside_window(np.fmax(floor - lead, 0)) if free else hour
            allowed = np.asarray(earliest)[..., None] - 1e-9 <= TIMES_H
            allowed &= free | (allowed.cumsum(-1) == 1)
            first, second = place(self.mass, Worth(tolerance_h, 0), allowed, self.terms)
            hour = np.where(free & ~failed, first, hour)
            follow_up = np.where(failed | self.withholds, np.nan, second)
        return Plan(to_the_minute(hour), to_the_minute(follow_up), expected)


@dataclass(frozen=True)
class TrialPlanner(Planner):
    """With `as_published`, it is the paper's bare rule, which chases a person who obeys it."""

    as_published: bool = False

    def plan(self, state: PlannerState, forecast: AdjustedForecast) -> Plan:
        return self.inputs(state, forecast).plan(self.timing.strategy, self.timing.tolerance_h)

    def inputs(self, state: PlannerState, forecast: AdjustedForecast) -> TrialInputs:
        slot, _, mean, sd, shift, mass = forecast
        timing, part, usual = self.timing, state.coming, slot.usual
        lead = timing.lead(part.lead_scores, sd)
        unreminded_hour, withholds = np.full(np.shape(lead), np.nan), np.zeros(np.shape(lead), bool)
        if timing.adapts and not self.as_published:
            unreminded_hour, withholds = part.guard.unreminded_hour(usual), part.guard.withholds()
            mean = mean + shift
        inputs = TrialInputs(
            usual, mean if timing.adapts else usual, lead, unreminded_hour, withholds
        )
        if timing.strategy != "best-window" and timing.budget is None:
            return inputs
        # As it will be logged. A failed forecast has no mass anywhere.
        mass = np.nan_to_num(bell(mean, sd) if mass is None else mass).round(MASS_DIGITS)
        return inputs._replace(mass=mass, terms=state.budget.terms(timing.budget))

    def _start(self, batch: Batch) -> TrialPart:
        return TrialPart(np.zeros((*batch, 7)), self.timing.start(batch), TrialGuard.start(batch))

    def _learn(
        self, part: TrialPart, forecast: AdjustedForecast, facts: WindowFacts
    ) -> tuple[TrialPart, Array, Array]:
        if self.as_published:
            return part, facts.hour, facts.missed
        usual, tolerance_h = forecast.slot.usual, self.timing.tolerance_h
        error = (hour := part.guard.own_hour(facts, usual, tolerance_h)) - forecast.mean
        learned = TrialPart(
            push_known(part.errors, error),
            self.timing.learn(part.lead_scores, error - forecast.shift, forecast.sd),
            part.guard.after(facts, usual, tolerance_h),
        )
        return learned, hour, facts.missed
