"""Simulated people who answer reminders: does the agent chase them, and does it still follow?

`python -m models.obedience` prints the table in docs/results.md.
"""

from datetime import datetime
from typing import NamedTuple

import numpy as np

from edge_agent.arrays import Array
from edge_agent.decide.influence import Seen
from edge_agent.decide.planner import Planner
from edge_agent.routine.windows import is_evening, locate

_FIRST = locate(datetime(2024, 1, 1, 4))[0]
_USUAL_H = 3.5, 6.0  # 07:30 and 22:00
SHIFT_DAY = 200


class Evenings(NamedTuple):
    """People by days."""

    reminder: Array  # hours after the person's own usual time on that day
    withheld: Array


def simulate_evenings(
    planner: Planner,
    answers: float,
    *,
    shift_h: float = 0,
    delay_min: tuple[float, float] = (2, 15),
    people: int = 200,
    days: int = 365,
    seed: int = 0,
) -> Evenings:
    """Left alone, people brush at 22:00 ± 30 min, moved by `shift_h` from `SHIFT_DAY` on.

    They answer the share `answers` of the evening reminders that reach them first.
    """
    rng = np.random.default_rng(seed)
    memory = planner.start((people,))
    evenings = []
    for step in range(2 * days):
        window, usual = np.array(_FIRST + step), np.array(_USUAL_H[step % 2])
        expectation = planner.expect(memory, window, usual)
        plan = planner.plan(memory, expectation)
        routine = usual + shift_h * (is_evening(window) and step // 2 >= SHIFT_DAY)
        own = routine + rng.normal(0, 0.5, people)
        due = plan.hour < own
        answered = due & ~plan.withheld & is_evening(window) & (rng.random(people) < answers)
        answer = np.minimum(own, plan.hour + rng.uniform(*delay_min, people) / 60)
        seen = Seen(
            np.where(answered, answer, own),
            np.zeros(people, bool),
            np.where(due, plan.hour, np.nan),
            due & plan.withheld,
        )
        memory = planner.learn(memory, expectation, seen)
        if is_evening(window):
            evenings.append((plan.hour - routine, seen.withheld))
    return Evenings(*(np.stack(column, axis=1) for column in zip(*evenings, strict=True)))
