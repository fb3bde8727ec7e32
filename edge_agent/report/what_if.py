"""What the best set-up would have done on a person's own history."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from edge_agent.config import Config
from edge_agent.config.checks import BEST
from edge_agent.decide.backtest import backtest
from edge_agent.decide.when.choose import planner_for
from edge_agent.forecast.bundle import default_bundle
from edge_agent.forecast.density import shipped_density
from edge_agent.report.timeline import Window
from edge_agent.routine.coverage import CLOSE_H, FEWEST_SCORED
from edge_agent.routine.features import Slot
from edge_agent.routine.windows import WEEK


class WhatIf(NamedTuple):
    coverage: int  # in percent, by reminders that would really have been sent
    close: int
    sent: float  # in each window


def what_if_best(windows: list[Window], config: Config) -> WhatIf | None:
    """It starts from nothing, and is scored where the agent was or else after its first week."""
    best = replace(config, **BEST)
    if best == config:
        return None
    brushings = np.full((len(windows), max(len(it.brushings) for it in windows) + 1), np.nan)
    for row, window in zip(brushings, windows, strict=True):
        row[: len(window.brushings)] = [each["hour"] for each in window.brushings]
    decided = np.array([bool(window.decision) for window in windows])
    scored = ~np.isnan(brushings[:, 0]) & (
        decided if decided.any() else np.arange(len(windows)) >= WEEK
    )
    if scored.sum() < FEWEST_SCORED:
        return None
    routines = [config.routine(it.number) for it in windows]
    brushings -= np.array([[routine.shift] for routine in routines])
    slots = (
        Slot(*map(np.array, (it.number, own.usual(it.number), 0)))
        for it, own in zip(windows, routines, strict=True)
    )
    reminders = backtest(
        planner_for(best, shipped_density(), default_bundle().offsets), slots, brushings
    )
    covered = reminders.cover(brushings, config.tolerance_h, sent_only=True)
    close = reminders.cover(brushings, CLOSE_H, sent_only=True)
    return WhatIf(
        round(100 * covered[scored].mean()),
        round(100 * close[scored].mean()),
        float(reminders.sent_count.mean()),
    )
