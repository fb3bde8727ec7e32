"""What a planner would have done over recorded brushings, had its reminders been delivered."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from edge_agent.arrays import Array
from edge_agent.decide.when.no_chasing import WindowFacts
from edge_agent.decide.when.planner import Planner
from edge_agent.routine.coverage import is_covered
from edge_agent.routine.features import Slot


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


def backtest(planner: Planner, slots: Iterable[Slot], hours: Array) -> Reminders:
    """`hours` has each window's first brushing on its last axis."""
    memory, planned, sent = planner.start(hours.shape[:-1]), [], []
    for slot, hour in zip(slots, np.moveaxis(hours, -1, 0), strict=True):
        expectation = planner.expect(memory, slot)
        plan = planner.plan(memory, expectation)
        planned.append(np.stack([plan.hour, plan.follow_up], -1))
        due = np.where(hour[..., None] <= planned[-1], np.nan, planned[-1])
        sent.append(np.where(plan.withheld[..., None], np.nan, due))
        withheld, count = plan.withheld & ~np.isnan(due[..., 0]), (~np.isnan(due)).sum(-1)
        seen = WindowFacts(
            hour, np.isnan(hour), due[..., 0], withheld, np.zeros_like(withheld), count
        )
        memory = planner.learn(memory, expectation, seen)
    return Reminders(np.stack(planned, -2), np.stack(sent, -2))
