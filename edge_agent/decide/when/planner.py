"""The default planner: a reminder close to the moment, and a follow-up if it seems forgotten."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge_agent.arrays import Array, Batch
from edge_agent.decide.when.base import (
    AdjustedForecast,
    Plan,
    Planner,
    PlannerState,
    WindowFacts,
    inside_window,
    to_the_minute,
)
from edge_agent.decide.when.best_window import LATEST_H, TIMES_H, FollowUpTerms, place
from edge_agent.decide.when.extra_brushing import ExtraBrushing
from edge_agent.decide.when.no_chasing import ANSWER_H, ChaseGuard
from edge_agent.decide.when.recent_times import RecentTimes
from edge_agent.decide.when.worth import Worth
from edge_agent.forecast.base import centre_and_spread, finer, share_before
from edge_agent.routine.windows import AWAY_WINDOWS, WEEK, is_evening

_HOURS = np.arange(round(LATEST_H * 30) + 1) / 30  # every two minutes
_STILL_TO_COME = 0.04  # a brushing seems forgotten once the next hour holds less of its chance
_SOONEST_LATE_H, _LATEST_LATE_H = 0.45, 2  # after the expected time
_SHORTEST_GAP_H = 1 / 3  # from a reminder to its follow-up
_RESCUE_H, _RESCUES = 0.75, 2  # a brushing so soon after a late reminder, and how many in a row
_LATE_HEADROOM_H = 0.5
_IN_BED_H = 1  # after the evening's brushing


class Part(NamedTuple):
    """What is known of a person's mornings, or of their evenings."""

    times: RecentTimes
    guard: ChaseGuard
    extra: ExtraBrushing
    rescues: Array

    @property
    def errors(self) -> Array:
        return self.times.errors


class Outlook(NamedTuple):
    """What a plan rests on, besides the forecast and the lead. The device logs it."""

    late: Array  # when the brushing will seem forgotten
    follows_up: Array
    only_if_late: Array  # by the setting, or for either of the next two reasons
    probing: Array
    away: Array
    earliest: Array
    latest: Array
    counts_from: Array  # an earlier brushing is a habitual extra one
    asleep: Array  # until this hour of a morning, or from this hour of an evening

    def plan(self, expected: Array, lead: Array) -> Plan:
        hour = np.where(self.only_if_late, self.late, expected - lead)
        hour, late = (
            inside_window(np.clip(it, self.earliest, self.latest)) for it in (hour, self.late)
        )
        follows = self.follows_up & ~self.only_if_late & (late - hour > _SHORTEST_GAP_H / 2)
        return Plan(
            to_the_minute(hour),
            to_the_minute(np.where(follows, late, np.nan)),
            expected,
            self.counts_from,
        )


class PlanInputs(NamedTuple):
    expected: Array
    sd: Array
    lead: Array
    mass: Array
    outlook: Outlook


@dataclass(frozen=True)
class PersonalPlanner(Planner):
    def plan(self, state: PlannerState, forecast: AdjustedForecast) -> Plan:
        expected, _, lead, _, outlook = self.inputs(state, forecast)
        return outlook.plan(expected, lead)

    def inputs(self, state: PlannerState, forecast: AdjustedForecast) -> PlanInputs:
        timing, slot, (times, guard, extra, _) = self.timing, forecast.slot, state.coming
        usual, mass = times.usual(slot), times.mass(forecast)
        (centre, spread), fine = centre_and_spread(mass), finer(mass)
        if timing.learns_lead:
            expected, sd, lead = centre, spread, np.zeros_like(centre)
        else:
            expected = forecast.mean + forecast.shift if timing.adapts else slot.usual
            sd, lead = forecast.sd, timing.lead(np.empty(0), np.nan_to_num(forecast.sd))
        floor, ceiling = usual + guard.floor(lead, timing.tolerance_h), usual + guard.ceiling()
        terms = state.budget.terms(timing.budget)
        hour, paired = self._first(fine, expected - lead, floor, ceiling, terms)
        failed = np.isnan(forecast.mean) & timing.adapts
        expected, hour = (np.where(failed, slot.usual, it) for it in (expected, hour))

        late = np.minimum(_seems_forgotten(fine, centre), ceiling + _LATE_HEADROOM_H)
        late = late if timing.only_if_late else np.maximum(late, hour + _SHORTEST_GAP_H)
        probe, away = usual + guard.probe(), state.empty_windows >= AWAY_WINDOWS
        probing = self._probes & ~np.isnan(probe)
        # Someone who seems away gets one reminder. For some days they may only be lapsing.
        lapsing = away & (state.empty_windows < WEEK) & (timing.follows_up and not terms)
        only_if_late = timing.only_if_late | probing | lapsing
        follows_up = timing.follows_up & ~away & (terms.spare >= 0 if terms else True)
        if self._pairs:
            follows_up &= ~np.isnan(paired)
            late = np.where(follows_up & ~only_if_late, paired, late)

        in_bed = np.maximum(centre, hour) + _IN_BED_H
        outlook = Outlook(
            late=np.where(probing, probe, late),
            follows_up=follows_up,
            only_if_late=only_if_late,
            probing=probing,
            away=away,
            earliest=slot.earliest,
            latest=slot.latest,
            counts_from=extra.counts_from(usual),
            asleep=np.where(is_evening(slot.window), in_bed, times.surely_up(forecast)),
        )
        return PlanInputs(expected, sd, expected - hour, mass, outlook)

    def _first(
        self, mass: Array, fixed: Array, floor: Array, ceiling: Array, terms: FollowUpTerms | None
    ) -> tuple[Array, Array]:
        """The first reminder's hour, and its follow-up's if the two are chosen as a pair."""
        worth, hour = Worth(self.timing.tolerance_h, self.timing.closeness), fixed
        if self._pairs:
            return place(mass, worth, _allowed(TIMES_H, floor, ceiling), terms)
        if self.timing.learns_lead:
            scores = np.where(_allowed(_HOURS, floor, ceiling), worth.expected(mass, _HOURS), -1)
            hour = _HOURS[scores.argmax(-1)]
        elif self.timing.adapts:
            hour = np.clip(fixed, floor, np.maximum(ceiling, floor))
        return hour, hour * np.nan

    @property
    def _pairs(self) -> bool:
        """Whether both reminders aim to come shortly before the brushing."""
        return self.timing.strategy == "best-window" and self.timing.budget is not None

    @property
    def _probes(self) -> bool:
        return self.timing.probes and self.timing.adapts and not self.timing.only_if_late

    def _start(self, batch: Batch) -> Part:
        parts = RecentTimes.start(batch), ChaseGuard.start(batch), ExtraBrushing.start(batch)
        return Part(*parts, np.zeros(batch))

    def _learn(
        self, part: Part, forecast: AdjustedForecast, facts: WindowFacts
    ) -> tuple[Part, Array, Array]:
        usual, typical = part.times.usual(forecast.slot), part.times.typical(forecast.slot)
        extra, hour = part.extra.after(facts.hour, facts.last_hour, usual)
        reminder = np.where(facts.withheld, np.nan, facts.reminder_hour)
        own = np.where(_follows(hour, facts.follow_up_hour, ANSWER_H), np.nan, hour)
        guard = part.guard.after(own - usual, reminder - usual, probes=self._probes)
        # A late reminder that rescues a lapse says nothing of the routine. A slow answer may be a
        # later routine after all, if it keeps happening.
        last = np.fmax(facts.follow_up_hour, reminder)
        rescued = (last > typical + _SHORTEST_GAP_H / 2) & _follows(hour, last, _RESCUE_H)
        rescues = np.where(rescued, part.rescues + 1, part.rescues * np.isnan(hour))
        ignored = rescued & (_follows(hour, last, ANSWER_H) | (rescues <= _RESCUES))
        lesson = np.where(ignored & (not self._pairs), np.nan, hour)
        missed = facts.missed | (np.isnan(hour) & ~np.isnan(facts.hour))
        times = part.times.after(lesson, forecast)
        # Before the habit was known, its brushings passed for the routine's.
        mistaken = extra.includes(times.hours + forecast.slot.usual[..., None], usual)
        times = times._replace(hours=np.where(mistaken, np.nan, times.hours))
        return Part(times, guard, extra, rescues), lesson, missed


def _follows(hour: Array, reminder: Array, within_h: float) -> Array:
    return (reminder < hour) & (hour <= reminder + within_h)


def _allowed(hours: Array, floor: Array, ceiling: Array) -> Array:
    """The floor wins, so that some hour always is."""
    allowed = hours >= inside_window(floor)[..., None].clip(max=hours[-1])
    return allowed & ((hours <= ceiling[..., None]) | (allowed.cumsum(-1) == 1))


def _seems_forgotten(mass: Array, centre: Array) -> Array:
    now, in_an_hour = np.moveaxis(share_before(mass, _HOURS[:, None] + [0, 1]), -1, 0)
    after = _HOURS - centre[..., None]
    over = (after >= _SOONEST_LATE_H) & (in_an_hour - now < _STILL_TO_COME)
    return np.where(over | (after >= _LATEST_LATE_H), _HOURS, LATEST_H).min(-1)
