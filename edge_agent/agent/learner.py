"""Runs the planner and the policy over one person's log, and makes their decisions."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from edge_agent.agent.checkpoints import Checkpoints
from edge_agent.agent.log import Log
from edge_agent.arrays import Array
from edge_agent.config.routine import MAIN, Routine
from edge_agent.decide.decision import Decision
from edge_agent.decide.inputs import DecisionInputs, GainEstimate
from edge_agent.decide.make import make_decision
from edge_agent.decide.when.base import AdjustedForecast, PlannerState, WindowFacts
from edge_agent.decide.when.best_window import FollowUpTerms
from edge_agent.decide.when.choose import planner_for
from edge_agent.decide.when.planner import Outlook, PersonalPlanner
from edge_agent.decide.when.trial_planner import MASS_DIGITS
from edge_agent.decide.whether.context import HOLDS_FOR_S, MOST_CONTEXTS
from edge_agent.decide.whether.policy import Learned, Policy, Randomised
from edge_agent.decide.whether.receptivity import Receptivity, brushing_policy, prior_for
from edge_agent.forecast.base import Forecast
from edge_agent.forecast.bundle import Bundle
from edge_agent.forecast.fallback import assemble
from edge_agent.forecast.runtime import Runtime
from edge_agent.forecast.uplift import gain_of
from edge_agent.routine.features import FEATURES, SITUATION, Slot
from edge_agent.routine.windows import WEEK, Absence, Outcome
from edge_agent.store.windows import WindowRow

# Raise the second whenever the same log would give another state. The first never changes.
_TRIAL_METHOD, _METHOD = 3, 4


class Models(NamedTuple):
    forecaster: str  # the one that times the reminders
    bundle_version: str
    trained_on: str
    network_problem: str | None  # why the network is not running, if it is not
    runtime: str | None  # what runs it: "onnxruntime", "numpy", or the "host"


class LearnerState(NamedTuple):
    planners: tuple[PlannerState, ...]  # one for each routine, as they are learned apart
    receptivity: Receptivity


class Learner:
    def __init__(self, log: Log, bundle: Bundle, runtime: Runtime) -> None:
        config, self._windows, self._context = log.config, log.store.windows, log.store.context
        self._config, self._bundle, self._seed = config, bundle, log.seed
        self._policy: Policy = Randomised(config.fixed_probability)
        if learns := config.policy == "learned":
            self._policy = brushing_policy(
                prior_for(config, bundle), config.daily_cap, MOST_CONTEXTS
            )
        self._forecasters, self._network_absence = assemble(bundle, config.forecaster, runtime)
        chosen, named = self._forecasters.chosen, self._forecasters.forecasters
        self._planner = planner_for(config, self._forecasters, bundle.offsets)
        method = _TRIAL_METHOD if config.keeps_trial_method else _METHOD
        self._version = f"{chosen}/{getattr(named[chosen], 'version', bundle.version)}/{method}"
        parts = list(named), self._planner.timing, config.all_routines, learns
        settings = repr((self._version, bundle.version, *parts))
        planners = (self._planner.start(),) * len(config.all_routines)
        blank = LearnerState(planners, Receptivity.start(self._policy))
        self._latest: tuple[PlannerState, object, AdjustedForecast] | None = None
        self._checkpoints = Checkpoints(log, settings, blank, self.learn_log)

    def models(self) -> Models:
        bundle, absence = self._bundle, self._network_absence or self._forecasters.faults.get("nn")
        chosen, runtime = self._forecasters.chosen, self._forecasters.runtime
        return Models(chosen, bundle.version, bundle.trained_on, absence, runtime)

    def state_before(self, window: int) -> LearnerState:
        # A forecaster that failed has missed lessons, which the next start makes up.
        return self._checkpoints.state_before(window, lambda: not self._forecasters.faults)

    def decide(self, window: int, now: datetime, state: LearnerState, salt: str) -> Decision:
        policy: dict[str, Any] = {"probability": self._config.fixed_probability}
        if isinstance(self._policy, Learned):
            policy = {
                "send_rule": self._policy.send_rule,
                "sent_today": int(state.receptivity.sent_today(np.array(window))),
                "gain": self._gain(state, window, now),
            }
        inputs = self._inputs(self._own(state, window), window, salt=salt, **policy)
        return make_decision(window, now, inputs, self._seed, self._version)

    def reprice(self, decision: Decision, now: datetime) -> Decision:
        """The learned policy sets its probability when the reminder is due, by the context then."""
        if decision.result or not (decision.inputs.gain and isinstance(self._policy, Learned)):
            return decision
        window, version = decision.window, decision.model_version
        inputs = replace(decision.inputs, gain=self._gain(self.state_before(window), window, now))
        return make_decision(window, decision.decided_at, inputs, self._seed, version)

    def learn_log(self, state: LearnerState, first: int, stop: int) -> LearnerState:
        if first == stop:
            return state
        return self.learn(state, list(_with_gaps(self._windows.rows(first, stop), first, stop)))

    def learn(self, state: LearnerState, rows: list[WindowRow]) -> LearnerState:
        enrolled, learns = self._windows.first(), isinstance(self._policy, Learned)
        contexts = self._context.logged(rows[0].window, rows[-1].window + 1) if learns else {}
        for row in rows:
            receptivity = state.receptivity
            if learns:
                situation = self._situation(state, row.window, contexts.get(row.window, {}))
                brushed = np.array(np.nan if row.treated is None else row.first_hour is not None)
                receptivity = receptivity.after(
                    self._policy, situation, np.array(row.sent), brushed
                )
            own, planners = self._config.routine(row.window), []
            for routine, planner in zip(self._config.all_routines, state.planners, strict=True):
                facts = _facts(
                    row if routine is own else WindowRow(row.window, Outcome.UNOBSERVED),
                    routine.shift,
                )
                forecast = self._expect(planner, routine, row.window, enrolled)
                planners.append(self._planner.learn(planner, forecast, facts))
            state = LearnerState(tuple(planners), receptivity)
        return state

    def _situation(self, state: LearnerState, window: int, context: dict[str, float]) -> Array:
        given = [context.get(name, 0) for name in self._context.names()] if context else []
        own = state.receptivity.features(self._own(state, window).weeks, np.array(window))
        return np.concatenate([own, given, np.zeros(MOST_CONTEXTS - len(given))])

    def _gain(self, state: LearnerState, window: int, now: datetime) -> GainEstimate:
        at = max(now, self._config.calendar.start(window)).timestamp()
        features = self._situation(state, window, context := self._context.at(at, HOLDS_FOR_S))
        mean, sd = gain_of(state.receptivity.belief, features)
        situation = dict(zip(SITUATION, features.tolist(), strict=False))
        return GainEstimate(float(mean), float(sd), situation, context)

    def _expect(
        self, state: PlannerState, routine: Routine, window: int, enrolled: int
    ) -> AdjustedForecast:
        """A window is learned from with the forecast that it was decided by, so that is kept."""
        key = routine.name, window, enrolled
        if not (self._latest and self._latest[0] is state and self._latest[1] == key):
            self._latest = state, key, self._planner.expect(state, _slot(routine, window, enrolled))
        return self._latest[2]

    def _own(self, state: LearnerState, window: int) -> PlannerState:
        return state.planners[self._config.all_routines.index(self._config.routine(window))]

    def _inputs(self, state: PlannerState, window: int, **others: Any) -> DecisionInputs:
        config, routine = self._config, self._config.routine(window)
        forecast = self._expect(state, routine, window, self._windows.first())
        forecasts = {}
        for name in self._forecasters.forecasters:
            own: Forecast | AdjustedForecast = forecast
            if name != self._forecasters.chosen:
                own = self._forecasters.predict_with(name, state.model, forecast.features)
            forecasts[name] = {"mean": _number(own.mean), "sd": _number(own.sd)}
        return DecisionInputs(
            features=dict(zip(FEATURES, forecast.features.tolist(), strict=True)),
            has_history=not np.isnan(state.weeks.coming.recent),
            timing=config.timing,
            tolerance_h=config.tolerance_h,
            forecasts=forecasts,
            mean=_number(forecast.mean),
            routine=None if routine.name == MAIN else routine.name,
            day_shift=routine.shift or None,
            **self._planners_inputs(state, forecast),
            **others,
        )

    def _planners_inputs(self, state: PlannerState, forecast: AdjustedForecast) -> dict[str, Any]:
        planner, shift, sd = self._planner, forecast.shift, forecast.sd
        own: dict[str, Any] = {"unreminded_hour": None, "withholds": False}
        if isinstance(planner, PersonalPlanner):
            expected, sd, lead, shape, outlook = planner.inputs(state, forecast)
            mass = shape if planner.timing.strategy == "best-window" else None
            shift = np.nan_to_num(expected - forecast.mean) if planner.timing.learns_lead else shift
            own["outlook"] = Outlook(*(np.asarray(each).item() for each in outlook))
            own["closeness"] = planner.timing.closeness
        else:
            _, _, lead, unreminded_hour, withholds, mass, terms = planner.inputs(state, forecast)
            own["unreminded_hour"] = _number(unreminded_hour)
            own["withholds"] = bool(withholds) and not planner.timing.probes
            own["terms"] = terms and FollowUpTerms(*np.array(terms).tolist())
        if mass is not None:
            own["mass"] = (mass * 10**MASS_DIGITS).round().astype(int).tolist()
        figures = {"sd": sd, "shift": shift, "lead": lead, "alpha": lead / sd}
        return own | {name: _number(value) for name, value in figures.items()}


def _slot(routine: Routine, window: int, enrolled: int) -> Slot:
    day = max(window // 2 - enrolled // 2, 0)
    return Slot(*map(np.array, (window, routine.usual(window), day, *routine.limits(window))))


def _facts(row: WindowRow, shift: float) -> WindowFacts:
    no_sign = row.absence is Absence.UNHEARD and row.first_hour is None
    if row.absence:
        row = WindowRow(row.window, Outcome.UNOBSERVED)
    hours = row.first_hour, row.last_hour, row.reminder_hour, row.follow_up_hour
    first, last, reminder, follow_up = np.array(hours, float) - shift
    flags = row.outcome is Outcome.MISSED, row.app_opened, row.withheld, no_sign
    missed, opened, withheld, unheard = np.array(flags)
    reminders = np.array(row.reminders, float)
    return WindowFacts(
        first, last, missed, reminder, follow_up, opened, reminders, withheld, unheard
    )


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
