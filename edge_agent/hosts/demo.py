"""Ten weeks of a simulated person and brush, heard by the real agent."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_agent.agent import Agent
from edge_agent.arrays import Array
from edge_agent.config import Config
from edge_agent.decide.backtest import Reminders
from edge_agent.report.person import write_report
from edge_agent.routine.coverage import is_caught
from edge_agent.routine.windows import WEEK, instant, is_evening, is_weekend, locate

WEEKS = 10
CONFIG = Config("UTC", morning="07:30", evening="22:30")
FIXED_LEAD_H = CONFIG.tolerance_h / 2  # ideal for as long as the person keeps their usual time
_FIRST = locate(datetime(2025, 1, 6, 4))[0]
_START = instant(_FIRST, 0, UTC)
_ADDRESS = "SIMULATED"


class Demo(NamedTuple):
    """Hours since each window began, with a row for each week."""

    brushed: Array
    fixed: Array
    learned: Array
    fixed_caught: Array
    caught: Array  # whether a reminder came in the hour after their normal time


def run_demo(seed: int = 0, report: Path | None = None) -> Demo:
    rng = np.random.default_rng(seed)
    windows = _FIRST + np.arange(WEEKS * WEEK)
    usual = np.array([CONFIG.usual_hour(window) for window in windows.tolist()])
    # From the third week to the seventh, a new job pulls the whole day earlier.
    progress = np.interp(windows - _FIRST, [2 * WEEK, 7 * WEEK], [0, 1])
    hours = usual - progress * np.where(is_evening(windows), 2.0, 1.5)
    hours += 0.4 * is_weekend(windows) + rng.normal(0, 0.35, len(windows))
    skipped = rng.random(len(windows)) < 0.07

    with Agent(CONFIG, seed=seed) as agent:
        agent.enrol(_ADDRESS)
        now = _START
        for window, hour, skip in zip(windows.tolist(), hours, skipped, strict=True):
            stop = instant(window + 1, 0, UTC)
            frames = [] if skip else _frames(instant(window, hour, UTC), rng)
            for at, payload in frames:
                now = _tick_until(agent, now, at)
                agent.hear(_ADDRESS, payload, at)
            now = _tick_until(agent, now, stop)
            agent.listened(instant(window, 0, UTC), stop)
        if report:
            write_report(agent, now, report, "A simulated person's brushing", 7 * WEEKS)
        brushed = np.array([row.first_hour for row in agent.windows()[: len(windows)]], float)
        planned, sent = Reminders.logged(agent.decisions())
    fixed = usual - FIXED_LEAD_H
    columns = (
        brushed,
        fixed,
        planned[:, 0],
        *(is_caught(brushed, usual, it) for it in (fixed[:, None], sent)),
    )
    return Demo(*(column.reshape(WEEKS, WEEK) for column in columns))


def _tick_until(agent: Agent, now: datetime, stop: datetime) -> datetime:
    while (wake := agent.next_wake(now)) < stop:
        agent.tick(now := wake, listening_since=_START)
    return stop


def _frames(start: datetime, rng: np.random.Generator) -> Iterator[tuple[datetime, bytes]]:
    """An Oral-B iO as Linux hears it: a frame every ten seconds, then the stop."""
    duration_s, heavy_handed = int(rng.integers(90, 150)), rng.random() < 0.25
    for timer_s in [*range(3, duration_s, 10), duration_s]:
        flags = 0xF2 if heavy_handed and rng.random() < 0.3 else 0x72
        state = 2 if timer_s == duration_s else 3
        payload = bytes([6, 50, 107, state, flags, *divmod(timer_s, 60), 0, 1, 0, 4])
        yield start + timedelta(seconds=timer_s), payload
