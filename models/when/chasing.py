"""Simulated people who answer reminders: are they chased, and are they still followed?"""

from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from edge_agent.arrays import Array
from edge_agent.config import Config
from edge_agent.config.checks import FORECASTERS
from edge_agent.decide.backtest import run
from edge_agent.decide.when.base import Planner
from edge_agent.decide.when.planner import PersonalPlanner
from edge_agent.decide.when.timing import Timing
from edge_agent.decide.when.trial_planner import TrialPlanner
from edge_agent.forecast.bundle import default_bundle
from edge_agent.forecast.density import shipped_density
from edge_agent.forecast.fallback import assemble
from edge_agent.forecast.runtime import onnx_runtime
from edge_agent.routine.features import Slot
from edge_agent.routine.windows import is_evening, locate, wall_time
from models.common.progress import progress
from models.common.tables import table

_FIRST = locate(datetime(2024, 1, 1, 4))[0]
_USUAL_H = 3.5, 6.0  # 07:30 and 22:00
SHIFT_DAY = 200


class Evenings(NamedTuple):
    """People by days."""

    reminder: Array  # hours after the person's own usual time on that day
    sent: Array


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
    rng, numbers = np.random.default_rng(seed), np.arange(2 * days)
    usual = np.resize(_USUAL_H, 2 * days)
    routine = usual + shift_h * (numbers % 2) * (numbers // 2 >= SHIFT_DAY)

    def respond(number: int, _: Array, reminders: Array) -> tuple[Array, bool]:
        brushed = routine[number] + rng.normal(0, 0.5, people)
        for reminder in reminders.T:
            obeys = (rng.random(people) < answers) & is_evening(number)
            answer = np.fmin(brushed, reminder + rng.uniform(*delay_min, people) / 60)
            brushed = np.where(obeys, answer, brushed)
        return brushed[:, None], False

    slots = (Slot(_FIRST + n, usual[n], n // 2) for n in map(np.array, numbers))
    steps = islice(run(planner, slots, (people,), respond), 1, None, 2)
    evenings = [(step.planned[:, 0], ~np.isnan(step.sent[:, 0])) for step in steps]
    planned, sent = (np.stack(column, axis=1) for column in zip(*evenings, strict=True))
    return Evenings(planned - routine[1::2], sent)


def obedience_table(people: int) -> str:
    bundle = default_bundle()
    timing = Timing.configured(Config("UTC", "07:30", "22:00"), bundle.offsets)
    planners: dict[str, Planner] = {
        name: PersonalPlanner(assemble(bundle, name, onnx_runtime)[0].forecasters[name], timing)
        for name in FORECASTERS
    }
    best = replace(timing, strategy="best-window")
    planners["density, best-window"] = PersonalPlanner(planners.pop("density").forecaster, best)
    planners["The same, with a budget of 1"] = PersonalPlanner(
        shipped_density(), replace(best, budget=1)
    )
    paper = TrialPlanner(
        bundle.regression, Timing("mean-sigma", 2, 0, alpha=0.8), as_published=True
    )
    quick, slow = (2, 15), (25, 45)
    cases = [
        ("The paper's rule, alpha 0.8", paper, 1.0, quick),
        *(("blr", planners["blr"], share, quick) for share in (0, 0.5)),
        *((name, planner, 1, quick) for name, planner in planners.items()),
        ("blr", planners["blr"], 1, slow),
        ("density, best-window", planners["density, best-window"], 1, slow),
    ]
    rows = []
    for name, planner, answers, delay in progress(cases, "Simulating"):
        simulate = partial(simulate_evenings, planner, answers, delay_min=delay, people=people)
        year, within = simulate(), timing.tolerance_h
        shifted = (
            simulate(shift_h=hours, days=SHIFT_DAY + 21).reminder[:, -7:] for hours in (-2, 2)
        )
        rows.append(
            [
                name,
                f"{answers:.0%}, in {delay[0]}-{delay[1]} min",
                f"{wall_time(1, _USUAL_H[1] + np.median(year.reminder[:, -28:])):%H:%M}",
                f"{(abs(year.reminder) <= within).mean():.2%}",
                f"{year.sent.mean():.0%}",
                *(f"{((-within <= week) & (week <= 0)).mean():.0%}" for week in shifted),
            ]
        )
    headers = ["Planner", "Answers", "Reminder after a year", "Within 2 h of 22:00", "Sent"]
    return table(rows, [*headers, "Followed to 20:00", "Followed to 00:00"])
