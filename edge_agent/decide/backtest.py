"""The one loop that runs a planner and a policy over many windows, and many people, at once.

It does what a device does, to the minute. People are played by a function, so the same loop serves
recorded brushings and every simulation.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from edge_agent.arrays import Array, Batch
from edge_agent.decide.when.no_chasing import WindowFacts
from edge_agent.decide.when.planner import Planner
from edge_agent.decide.whether.policy import ALWAYS, Learned, Policy
from edge_agent.decide.whether.receptivity import Receptivity
from edge_agent.routine.coverage import is_covered
from edge_agent.routine.features import Slot

# From a window's number, its features, and the hours of the two reminders that will go out unless a
# brushing comes first (NaN for none): its first brushing, and whether the app was opened.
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

    def cover(self, brushings: Array, tolerance_h: float, *, sent_only: bool) -> Array:
        """For each window. With follow-ups, only reminders that were really sent may count."""
        hours = self.sent if sent_only else self.planned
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
        plan = planner.plan(state, forecast).under(chance, np.asarray(room))
        planned = np.stack([plan.hour, plan.follow_up], -1)
        coming = np.where(((draw(batch) < chance) & ~plan.withheld)[..., None], planned, np.nan)

        hour, opened = respond(number, forecast.features, coming)
        sent, due = np.where(hour[..., None] <= coming, np.nan, coming), ~(hour <= plan.hour)
        went, missed, withheld = ~np.isnan(sent), np.isnan(hour), due & plan.withheld
        reminder_hour = np.where(withheld, plan.hour, sent[..., 0])
        counted = due.astype(int) + went[..., 1]
        facts = WindowFacts(hour, missed, reminder_hour, withheld, np.full(batch, opened), counted)
        lesson = np.where(due, ~missed, np.nan)
        state = planner.learn(state, forecast, facts)
        receptivity = receptivity.after(policy, situation, went.sum(-1), lesson)
        yield Step(planned, sent, facts, situation, lesson)


def backtest(planner: Planner, slots: Iterable[Slot], hours: Array) -> Reminders:
    """Over recorded first brushings, with windows on the last axis, which no reminder changes."""
    steps = run(planner, slots, hours.shape[:-1], lambda number, *_: (hours[..., number], False))
    return Reminders(*(np.stack(it, -2) for it in zip(*(step[:2] for step in steps), strict=True)))
