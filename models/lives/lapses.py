"""Real people's patterns of missed brushings, and the learned policy's prior from them."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from edge_agent import Config
from edge_agent.arrays import Array
from edge_agent.decide.backtest import run
from edge_agent.decide.when.choose import planner_for
from edge_agent.decide.whether.policy import Randomised
from edge_agent.errors import InputError
from edge_agent.files.numbers import flag_in, parse_number, parse_seconds
from edge_agent.files.table import blaming, read_table
from edge_agent.forecast.bundle import default_bundle
from edge_agent.forecast.uplift import Effects
from models.common.synthetic import STEADY, synthetic_cohort
from models.whether.brushers import Responders
from models.whether.prior import Lessons, pooled_prior

_COLUMNS = {
    "participant": ("participant",),
    "day": ("day",),
    "evening": ("evening",),
    "duration_s": ("durations", "duration"),
}
_MOST_ROWS = 200_000
_PEOPLE, _DAYS, _SEED = 600, 70, 2**41


def read_lapses(path: Path) -> list[list[bool]]:
    """For each participant, whether they missed each window, from their first morning on."""
    people: dict[str, dict[int, bool]] = defaultdict(dict)
    for row in read_table(path, _COLUMNS, list(_COLUMNS), _MOST_ROWS):
        evening = flag_in(path, row, "evening")
        with blaming(path, row, "day"):
            if not (day := parse_number(row.cells["day"])).is_integer():
                raise ValueError("must be a whole number")
        window = 2 * int(day) + evening
        with blaming(path, row, "duration_s"):
            if (seconds := parse_seconds(row.cells["duration_s"])) is None:
                raise ValueError("is empty; give 0 for a missed brushing")
        people[row.cells["participant"]][window] = not seconds
    if not people:
        raise InputError(f"{path} has no rows under its header")
    for name, own in people.items():
        if min(own) % 2 or len(own) % 2 or len(own) <= max(own) - min(own):
            raise InputError(
                f"{path} lacks a morning or an evening of {name!r}; give whole days with no gap"
            )
    return [[own[window] for window in sorted(own)] for _, own in sorted(people.items())]


def lapsing_prior(patterns: list[list[bool]]) -> Effects:
    """From a simulated trial whose people lapse as real ones did, unless a reminder moves them."""
    rng, bundle = np.random.default_rng(_SEED), default_bundle()
    cohort = synthetic_cohort(replace(STEADY, brushed_share=0.999), _PEOPLE, _DAYS, rng)
    lapses = np.array([np.resize(patterns[n % len(patterns)], 2 * _DAYS) for n in range(_PEOPLE)])
    own, responders = np.where(lapses, np.nan, cohort.first), Responders.drawn((_PEOPLE,), rng)

    def respond(number: int, _: Array, reminders: Array) -> tuple[Array, bool]:
        answer = np.where(rng.random(_PEOPLE) < responders.chance, reminders[:, 0] + 0.1, np.nan)
        return np.where(np.isnan(own[:, number]), answer, own[:, number])[:, None], False

    planner = planner_for(
        Config("UTC", "07:30", "22:00", policy="learned", follow_up=False),
        bundle.regression,
        bundle.offsets,
    )
    steps = []
    for step in run(
        planner,
        map(cohort.slot, range(2 * _DAYS)),
        (_PEOPLE,),
        respond,
        Randomised(0.5),
        rng.random,
    ):
        responders = responders.after(sent := ~np.isnan(step.sent[:, 0]))
        steps.append(Lessons(step.situation, sent, step.lesson))
    return pooled_prior(Lessons.stacked(steps))
