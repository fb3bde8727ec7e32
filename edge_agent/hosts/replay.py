"""Runs the real agent over recorded times, as if its reminders had been delivered."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from edge_agent.agent import Agent
from edge_agent.arrays import Array
from edge_agent.config import Config
from edge_agent.decide.backtest import Reminders
from edge_agent.errors import ConfigError
from edge_agent.forecast.runtime import no_runtime, onnx_runtime
from edge_agent.routine.by_window import ByWindow
from edge_agent.routine.coverage import is_caught, percent_of, scored_windows
from edge_agent.routine.windows import WEEK, instant, locate, wall_time


class Replay(NamedTuple):
    """One person's windows, in order."""

    history: ByWindow
    reminders: Reminders
    config: Config

    @property
    def coverage(self) -> float:
        """In percent. NaN for a person with too few scored windows."""
        return self.within(self.config.tolerance_h)

    def within(self, hours: float) -> float:
        """Follow-ups count only if they were asked for, and then only those that were sent."""
        brushings = self.history.brushings
        covered = self.reminders.cover(brushings, hours, sent_only=bool(self.config.follow_up))
        return float(percent_of(covered, scored_windows(brushings)))

    @property
    def lapses_caught(self) -> Array:
        """For each window with no brushing, after the first week."""
        first = self.history.brushings[:, 0]
        usual = np.resize(self.history.usual_hours(), len(first))
        return is_caught(first, usual, self.reminders.sent)[WEEK:][np.isnan(first[WEEK:])]


def replay(times: Sequence[datetime], **settings: Any) -> Replay:
    """`times` are one person's, on the wall clock and in order. `settings` are `Config`'s."""
    history = ByWindow.of(times)
    first = history.first_window
    # UTC stands in for the wall clock, which a recording gives without its zone.
    now, stop = (instant(window, 0, UTC) for window in (first, first + len(history.brushings)))
    to_come = deque(time.replace(tzinfo=UTC) for time in times)
    config = Config("UTC", day_starts="04:00", **_usual_times(history, known=0), **settings)
    # Nothing reads the network's forecast here, unless it times the reminders.
    runtime = onnx_runtime if config.forecaster == "nn" else no_runtime
    with Agent(config, seed=0, runtime=runtime) as agent:
        if (models := agent.models()).forecaster != config.forecaster:
            raise ConfigError(f"the network cannot run ({models.network_problem}); use blr or tree")
        agent.listened(now, stop)
        while now < stop:
            while to_come and to_come[0] <= now:
                agent.add_brushing(to_come.popleft())
            known, hour = locate(now)
            if hour == 0 and known - first <= WEEK:
                stated = replace(config, **_usual_times(history, known - first))
                if stated != agent.config:
                    agent.configure(stated)
            agent.tick(now)
            now = agent.next_wake(now)
        return Replay(history, Reminders.logged(agent.decisions()), config)


def _usual_times(history: ByWindow, known: int) -> dict[str, Any]:
    morning, evening = history.usual_hours(known)
    return {
        "morning": f"{wall_time(0, morning):%H:%M}",
        "evening": f"{wall_time(1, evening):%H:%M}",
    }
