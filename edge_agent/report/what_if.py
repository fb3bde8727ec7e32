"""Whether `init --best` would have timed a person's reminders clearly better."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from edge_agent.arrays import Array
from edge_agent.config import Config
from edge_agent.config.checks import BEST
from edge_agent.decide.backtest import Reminders, backtest
from edge_agent.decide.when.choose import planner_for
from edge_agent.forecast.bundle import default_bundle
from edge_agent.forecast.density import shipped_density
from edge_agent.report.period import Window
from edge_agent.routine.coverage import CLOSE_H, FEWEST_SCORED, scored_windows
from edge_agent.routine.features import Slot
from edge_agent.routine.windows import WEEK

_MOST_WINDOWS = 5 * WEEK  # one to learn from, and four to score
_LEAST_GAIN = 0.05
_SURE_Z = 2


class WhatIf(NamedTuple):
    """Counts of the brushed windows that were compared, and of those with a reminder in time."""

    windows: int
    present: int
    best: int


def what_if_best(windows: list[Window], config: Config) -> WhatIf | None:
    """Both sides are scored by their plans, so that no pause or failure counts against either.

    A trial is left alone: its treatment must not change.
    """
    best, windows = replace(config, **BEST), windows[-_MOST_WINDOWS:]
    if best == config or config.in_trial:
        return None
    brushings = np.full((len(windows), max(len(it.brushings) for it in windows) + 1), np.nan)
    for row, window in zip(brushings, windows, strict=True):
        row[: len(window.checked_hours)] = window.checked_hours
    scored = scored_windows(brushings) & [bool(it.decision) for it in windows]
    if scored.sum() < FEWEST_SCORED:
        return None

    def hits(planned: Array, within_h: float) -> Array:
        return Reminders(planned, planned).cover(brushings, within_h, sent_only=True)[scored]

    keys = "candidate_h", "follow_up_h"
    present = np.array([[it.decision.get(key) for key in keys] for it in windows], float)
    before = hits(present, config.tolerance_h)
    if not _is_clearly_better(np.ones_like(before), before):  # nothing could be: spare the replay
        return None
    after = hits(replayed := _replay(best, windows, brushings), config.tolerance_h)
    is_clear = _is_clearly_better(after, before)
    if not is_clear or hits(replayed, CLOSE_H).sum() < hits(present, CLOSE_H).sum():
        return None
    return WhatIf(int(scored.sum()), int(before.sum()), int(after.sum()))


def _is_clearly_better(hits: Array, than: Array) -> bool:
    """By a worthwhile margin, and by the sign test."""
    gain, differing = hits.sum() - than.sum(), (hits != than).sum()
    return bool(gain >= max(_LEAST_GAIN * len(hits), _SURE_Z * differing**0.5))


def _replay(config: Config, windows: list[Window], brushings: Array) -> Array:
    """The hours that these settings plan, having learned nothing before the first window."""
    routines = {it.number: config.routine(it.number) for it in windows}
    shifts = np.array([[routine.shift] for routine in routines.values()])
    slots = (
        Slot(*map(np.array, (number, routine.usual(number), 0, *routine.limits(number))))
        for number, routine in routines.items()
    )
    planner = planner_for(config, shipped_density(), default_bundle().offsets)
    return backtest(planner, slots, brushings - shifts).planned + shifts
