"""Runs the planner and the delivery policy over one person's log, and makes their decisions.

What it knows is a function of the bundle, the settings and the log. Checkpoints only save time:
one is dropped as soon as any of the three no longer matches it.
"""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from edge_agent.arrays import Array, pack, unpack
from edge_agent.config import Config
from edge_agent.config.checks import USUAL_TIMES
from edge_agent.decide.decision import Decision
from edge_agent.decide.make import make_decision
from edge_agent.decide.when.no_chasing import WindowFacts
from edge_agent.decide.when.planner import MASS_DIGITS, AdjustedForecast, Planner, PlannerState
from edge_agent.decide.when.timing import Timing
from edge_agent.decide.whether.policy import Learned, Policy, Randomised
from edge_agent.decide.whether.receptivity import Receptivity, brushing_policy
from edge_agent.forecast.base import Forecast
from edge_agent.forecast.bundle import Bundle
from edge_agent.forecast.fallback import assemble
from edge_agent.forecast.runtime import Runtime
from edge_agent.forecast.uplift import gain_of
from edge_agent.routine.features import FEATURES, SITUATION, Slot
from edge_agent.routine.windows import WEEK, Outcome, instant
from edge_agent.store.context import MOST_CONTEXTS
from edge_agent.store.store import Store
from edge_agent.store.windows import Checkpoint, WindowRow

METHOD = 3  # raise it whenever the same log would give other `LearnerState`


class Models(NamedTuple):
    forecaster: str  # the one that times the reminders
    bundle_version: str
    trained_on: str
    network_problem: str | None  # why the network is not running, if it is not


class LearnerState(NamedTuple):
    memory: PlannerState
    receptivity: Receptivity


class Learner:
    def __init__(
        self, store: Store, config: Config, bundle: Bundle, runtime: Runtime, seed: str
    ) -> None:
        self._windows, self._context = store.windows, store.context
        self._config, self._bundle, self._seed = config, bundle, seed
        self._policy: Policy = Randomised(config.fixed_probability)
        if config.policy == "learned":
            self._policy = brushing_policy(bundle.receptivity, config.daily_cap, MOST_CONTEXTS)
        self._forecasters, self._network_absence = assemble(bundle, config.forecaster, runtime)
        self._planner = Planner(self._forecasters, Timing.configured(config, bundle.offsets))
        own = getattr(
            self._forecasters.forecasters[self._forecasters.chosen], "version", bundle.version
        )
        self._version = f"{self._forecasters.chosen}/{own}/{METHOD}"
        usual_times = [getattr(config, name) for name in USUAL_TIMES]
        names = list(self._forecasters.forecasters)
        timing, learns = self._planner.timing, config.policy == "learned"
        self._settings = repr((self._version, bundle.version, names, timing, usual_times, learns))
        self._cached: Checkpoint | None = None
        self._learned_since_save = 0

    def models(self) -> Models:
        absence = self._network_absence or self._forecasters.faults.get("nn")
        return Models(
            self._forecasters.chosen, self._bundle.version, self._bundle.trained_on, absence
        )

    def decide(self, window: int, now: datetime, known: LearnerState, salt: str) -> Decision:
        slot = self._slot(window, self._windows.first())
        expectation = self._planner.expect(known.memory, slot)
        inputs = self._inputs(known.memory, expectation) | {"salt": salt}
        if isinstance(policy := self._policy, Learned):
            inputs["manner"] = policy.send_rule._asdict()
            inputs["sent_today"] = int(known.receptivity.sent_today(slot.window))
            inputs["weighing"] = self._weighing(known, window, now)
        else:
            inputs["probability"] = self._config.fixed_probability
        return make_decision(window, now, inputs, self._seed, self._version)

    def reprice(self, decision: Decision, now: datetime) -> Decision:
        """The learned policy sets its probability when the reminder is due, by the context then."""
        window = decision.window
        if decision.result or "weighing" not in decision.inputs or self._config.policy != "learned":
            return decision
        weighing = self._weighing(self.state_before(window), window, now)
        inputs = decision.inputs | {"weighing": weighing}
        return make_decision(
            window, decision.decided_at, inputs, self._seed, decision.model_version
        )

    def state_before(self, window: int) -> LearnerState:
        start = self._cached
        if start is None or not self._serves(start, window):
            start = self._stored(window)
        # The last window still changes when its listening is saved, so it is never stored.
        settled, revision = max(start.next_window, window - 1), self._windows.revision()
        known = self.learn_log(start.memory, start.next_window, settled)
        # A forecaster that failed has missed lessons, which the next start makes up.
        if self._learned_since_save >= WEEK and not self._forecasters.faults:
            checkpoint = Checkpoint(self._settings, revision, settled, pack(known))
            self._windows.save_checkpoint(checkpoint)
            self._learned_since_save = 0
        known = self.learn_log(known, settled, window)
        self._cached = Checkpoint(self._settings, revision, window, known)
        return known

    def learn_log(self, known: LearnerState, first: int, stop: int) -> LearnerState:
        if first == stop:
            return known
        rows = list(_with_gaps(self._windows.rows(first, stop), first, stop))
        self._learned_since_save += len(rows)
        return self.learn(known, rows)

    def learn(self, known: LearnerState, rows: list[WindowRow]) -> LearnerState:
        (memory, receptivity), enrolled = known, self._windows.first()
        learns = isinstance(self._policy, Learned)
        contexts = self._context.logged(rows[0].window, rows[-1].window + 1) if learns else {}
        for row in rows:
            if learns:
                features = self._situation(
                    LearnerState(memory, receptivity), row.window, contexts.get(row.window, {})
                )
                brushed = np.array(np.nan if row.treated is None else row.first_hour is not None)
                receptivity = receptivity.after(self._policy, features, np.array(row.sent), brushed)
            seen = WindowFacts(
                np.array(row.first_hour, float),
                np.array(row.outcome is Outcome.MISSED),
                np.array(row.reminder_hour, float),
                np.array(row.withheld),
                np.array(row.app_opened),
                np.array(row.reminders, float),
            )
            expectation = self._planner.expect(memory, self._slot(row.window, enrolled))
            memory = self._planner.learn(memory, expectation, seen)
        return LearnerState(memory, receptivity)

    def forget_cache(self) -> None:
        """For a transaction that was rolled back: the cache may have seen what it wrote."""
        self._cached = None

    def _serves(self, checkpoint: Checkpoint, window: int) -> bool:
        return (
            checkpoint.settings == self._settings
            and checkpoint.next_window <= window
            and self._windows.is_current(checkpoint)
        )

    def _stored(self, window: int) -> Checkpoint:
        blank = LearnerState(self._planner.start(), Receptivity.start(self._policy))
        stored = self._windows.checkpoint()
        if stored and self._serves(stored, window):
            with suppress(ValueError):
                return stored._replace(memory=unpack(stored.memory, blank))
        return Checkpoint(self._settings, 0, min(self._windows.first(), window), blank)

    def _situation(self, known: LearnerState, window: int, context: dict[str, float]) -> Array:
        given = [context.get(name, 0) for name in self._context.names()] if context else []
        own = known.receptivity.features(known.memory.weeks, np.array(window))
        return np.concatenate([own, given, np.zeros(MOST_CONTEXTS - len(given))])

    def _weighing(self, known: LearnerState, window: int, now: datetime) -> dict[str, Any]:
        context = self._context.at(max(now, instant(window, 0, self._config.zone)).timestamp())
        features = self._situation(known, window, context)
        mean, sd = gain_of(known.receptivity.belief, features)
        situation = dict(zip(SITUATION, features.tolist(), strict=False))
        return {"mean": float(mean), "sd": float(sd), "situation": situation, "context": context}

    def _slot(self, window: int, enrolled: int) -> Slot:
        day = max(window // 2 - enrolled // 2, 0)
        return Slot(np.array(window), np.array(self._config.usual_hour(window)), np.array(day))

    def _inputs(self, memory: PlannerState, expectation: AdjustedForecast) -> dict[str, Any]:
        grounds, forecasts = self._planner.plan_inputs(memory, expectation), {}
        for name in self._forecasters.forecasters:
            forecast: Forecast | AdjustedForecast = expectation
            if name != self._forecasters.chosen:
                forecast = self._forecasters.predict_with(name, memory.model, expectation.features)
            forecasts[name] = {"mean": _number(forecast.mean), "sd": _number(forecast.sd)}
        placing = {}
        if grounds.mass is not None:
            placing["mass"] = (grounds.mass * 10**MASS_DIGITS).round().astype(int).tolist()
        if grounds.terms:
            placing["offer"] = {
                name: float(value) for name, value in grounds.terms._asdict().items()
            }
        return {
            "features": dict(zip(FEATURES, expectation.features.tolist(), strict=True)),
            "has_history": not np.isnan(memory.weeks.coming.recent),
            "timing": self._config.timing,
            "tolerance_h": self._config.tolerance_h,
            "forecasts": forecasts,
            **forecasts[self._forecasters.chosen],
            "shift": float(expectation.shift),
            "lead": _number(grounds.lead),
            "alpha": _number(grounds.lead / expectation.sd),
            "anchor": _number(grounds.unreminded_hour),
            "withholds": bool(grounds.withholds),
            **placing,
        }


def _number(value: Array) -> float | None:
    """JSON has no NaN."""
    return None if np.isnan(value) else float(value)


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
