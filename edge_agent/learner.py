"""Runs the planner over one person's log, and turns its plan into a decision.

What it knows is a function of the bundle, the settings and the log. Checkpoints only save time:
one is dropped as soon as any of the three no longer matches it.
"""

import io
import random
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np

from edge_agent.arrays import Array
from edge_agent.config import USUAL_TIMES, Config
from edge_agent.decide.decision import Decision, Reason
from edge_agent.decide.influence import Seen
from edge_agent.decide.planner import Expectation, Memory, Planner
from edge_agent.decide.timing import Timing
from edge_agent.forecast.bundle import Bundle
from edge_agent.routine.features import FEATURES
from edge_agent.routine.windows import WEEK, Outcome
from edge_agent.store.log import Checkpoint, Log, WindowRow

METHOD = 1  # raise it whenever the same log would give another `Memory`


class Learner:
    def __init__(self, log: Log, config: Config, bundle: Bundle, seed: str) -> None:
        self._log, self._config, self._seed = log, config, seed
        self._planner = Planner(bundle.regression, Timing.configured(config, bundle.offsets))
        self._version = f"{config.forecaster}/{bundle.version}/{METHOD}"
        usual_times = [getattr(config, name) for name in USUAL_TIMES]
        self._settings = repr((self._version, self._planner.timing, usual_times))
        self._cached: Checkpoint | None = None
        self._learned_since_save = 0

    def decide(self, window: int, now: datetime, current: int) -> Decision:
        """The decision for `window`, from the windows before it. `current` is the one under way."""
        memory = self._learn(self.memory_before(current), current, window)
        expectation = self._expect(memory, window)
        plan = self._planner.plan(memory, expectation)
        # A randomised trial leaves the person alone often enough as it is.
        withheld = plan.withheld and self._config.probability == 1
        reason = Reason.FORECAST if self._planner.timing.adapts else Reason.USUAL_TIME
        return Decision(
            window,
            now,
            hour=round(float(plan.hour) * 60) / 60,
            probability=0.0 if withheld else self._config.probability,
            draw=random.Random(f"{self._seed}/{window}").random(),
            reason=Reason.WITHHELD if withheld else reason,
            model_version=self._version,
            inputs={
                "features": dict(zip(FEATURES, expectation.features.tolist(), strict=True)),
                "has_history": not np.isnan(memory.coming.week.last_seen),
                "timing": self._config.timing,
                "tolerance_h": self._config.tolerance_h,
                "mean": float(expectation.mean),
                "sd": float(expectation.sd),
                "expected": float(plan.expected),
                "alpha": float(plan.lead / expectation.sd),
            },
        )

    def memory_before(self, window: int) -> Memory:
        start = self._cached
        if start is None or not self._serves(start, window):
            start = self._stored(window)
        memory = self._learn(start.memory, start.next_window, window)
        self._cached = Checkpoint(self._settings, self._log.revision(), window, memory)
        if self._learned_since_save >= WEEK:
            self._log.save_checkpoint(self._cached._replace(memory=_pack(memory)))
            self._learned_since_save = 0
        return memory

    def forget_cache(self) -> None:
        """For a transaction that was rolled back: the cache may have seen what it wrote."""
        self._cached = None

    def _serves(self, checkpoint: Checkpoint, window: int) -> bool:
        return (
            checkpoint.settings == self._settings
            and checkpoint.next_window <= window
            and self._log.is_current(checkpoint)
        )

    def _stored(self, window: int) -> Checkpoint:
        blank, stored = self._planner.start(), self._log.checkpoint()
        if stored and self._serves(stored, window):
            with suppress(ValueError, EOFError, StopIteration, zipfile.BadZipFile):
                return stored._replace(memory=_unpack(stored.memory, blank))
        return Checkpoint(self._settings, 0, min(self._log.first_window(), window), blank)

    def _learn(self, memory: Memory, first: int, stop: int) -> Memory:
        for row in _with_gaps(self._log.windows(first, stop), first, stop):
            seen = Seen(
                np.array(row.first_hour, float),
                np.array(row.outcome is Outcome.MISSED),
                np.array(row.reminder_hour, float),
                np.array(row.withheld),
            )
            memory = self._planner.learn(memory, self._expect(memory, row.window), seen)
            self._learned_since_save += 1
        return memory

    def _expect(self, memory: Memory, window: int) -> Expectation:
        usual = np.array(self._config.usual_hour(window))
        return self._planner.expect(memory, np.array(window), usual)


def _with_gaps(rows: list[WindowRow], first: int, stop: int) -> Iterator[WindowRow]:
    """Every window in order. A gap is cut to a week: further empty days change nothing."""
    for row in [*rows, None]:
        until = row.window if row else stop
        gap = until - first
        for window in range(until - min(gap, WEEK + gap % 2), until):
            yield WindowRow(window, Outcome.UNOBSERVED)
        if row:
            yield row
        first = until + 1


def _pack(memory: Memory) -> bytes:
    def leaves(part: Any) -> list[Array]:
        is_branch = isinstance(part, tuple)
        return [leaf for child in part for leaf in leaves(child)] if is_branch else [part]

    buffer = io.BytesIO()
    np.savez(buffer, *leaves(memory))
    return buffer.getvalue()


def _unpack(packed: bytes, like: Memory) -> Memory:
    leaves = iter(np.load(io.BytesIO(packed)).values())

    def rebuild(part: Any) -> Any:
        is_branch = isinstance(part, tuple)
        return type(part)(*[rebuild(child) for child in part]) if is_branch else next(leaves)

    return rebuild(like)
