"""The one loop that runs a planner and a policy over many windows, and many people, at once.

It does what a device does, to the minute. People are played by a function, so the same loop serves
recorded brushings and every simulation.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from edge_agent.arrays import Array, Batch
from edge_agent.decide.decision import Decision, Result
from edge_agent.decide.when.base import Planner, WindowFacts
from edge_agent.decide.whether.policy import ALWAYS, Learned, Policy
from edge_agent.decide.whether.receptivity import Receptivity
from edge_agent.routine.coverage import is_covered
from edge_agent.routine.features import Slot

# From a window's number, its features, and the hours of the two reminders that will go out unless a
# brushing comes first (NaN for none): its brushings, on a last axis, and any app open.
Respond: TypeAlias = Callable[[int, Array, Array], tuple[Array, Array | bool]]


class Step(NamedTuple):
    """One window. `planned` and `sent` have a last axis for the reminder and its follow-up."""

    planned: Array
    sent: Array
    facts: WindowFacts
    situation: Array
    lesson: Array  # whether they brushed; NaN if they did so before any reminder was due


class Reminders(NamedTuple):
    """Hours, with a last axis for the first reminder and its follow-up. NaN where there is none."""

    planned: Array
    sent: Array

    @classmethod
    def logged(cls, decisions: Sequence[Decision]) -> "Reminders":
        planned = np.array([(each.hour, each.follow_up_hour) for each in decisions], float)
        results = np.array([(each.result, each.follow_up_result) for each in decisions])
        return cls(planned, np.where(results == Result.SENT, planned, np.nan))

    def cover(self, brushings: Array, tolerance_h: float, *, sent_only: bool) -> Array:
        """For each window: by its first reminder's planned time, or by all that were sent."""
        hours = self.sent if sent_only else self.planned[..., :1]
        return is_covered(brushings[..., None, :], hours, tolerance_h).max(-1)

    @property
    def sent_count(self) -> Array:
        return (~np.isnan(self.sent)).sum(-1)


def run(
    planner: Planner,
    slots: Iterable[Slot],
    batch: Batch,
    respond: Respond,
    policy: Policy = ALWAYS,
    draw: Callable[[Batch], Array] = np.zeros,
) -> Iterator[Step]:
    state, receptivity = planner.start(batch), Receptivity.start(policy, batch)
    for number, slot in enumerate(slots):
        forecast, sent_today = planner.expect(state, slot), receptivity.sent_today(slot.window)
        situation = receptivity.features(state.weeks, slot.window)
        chance = policy.probability(receptivity.belief, situation, sent_today)
        room = (
            policy.send_rule.allows_follow_up(sent_today) if isinstance(policy, Learned) else True
        )
        plan = planner.plan(state, forecast)
        planned = np.stack([plan.hour, np.where(room, plan.follow_up, np.nan)], -1)
        coming = np.where((draw(batch) < chance)[..., None], planned, np.nan)

        hours, opened = respond(number, forecast.features, coming)
        first, last = np.fmin.reduce(hours, -1), np.fmax.reduce(hours, -1)
        done = np.where(hours >= plan.counts_from[..., None], hours, np.inf).min(-1)
        sent, due = np.where(done[..., None] <= coming, np.nan, coming), done > plan.hour
        went, missed = ~np.isnan(sent), np.isnan(first)
        counted, opened = due.astype(int) + went[..., 1], np.full(batch, opened)
        facts = WindowFacts(first, last, missed, sent[..., 0], sent[..., 1], opened, counted)
        lesson = np.where(due, ~missed, np.nan)
        state = planner.learn(state, forecast, facts)
        receptivity = receptivity.after(policy, situation, went.sum(-1), lesson)
        yield Step(planned, sent, facts, situation, lesson)


def backtest(planner: Planner, slots: Iterable[Slot], brushings: Array) -> Reminders:
    """Over recorded brushings, which no reminder changes. Windows are the axis before the last."""
    steps = run(planner, slots, brushings.shape[:-2], lambda n, *_: (brushings[..., n, :], False))
    return Reminders(*(np.stack(it, -2) for it in zip(*(step[:2] for step in steps), strict=True)))
