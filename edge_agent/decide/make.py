"""A decision as a function of its logged inputs: used to make it, and again to audit it."""

import random
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from edge_agent.config.checks import FIXED_TIMINGS
from edge_agent.decide.decision import Decision, Reason, Result
from edge_agent.decide.inputs import DecisionInputs
from edge_agent.decide.when.planner import Outlook
from edge_agent.decide.when.trial_planner import MASS_DIGITS, TrialInputs
from edge_agent.forecast.uplift import Gain

_AUDITED = ("draw", "hour", "follow_up_hour", "probability", "reason")
_PROBABILITY_DIGITS = 4  # so that an audit on another processor finds the same


class Difference(NamedTuple):
    window: int
    field: str
    logged: Any
    recomputed: Any


def make_decision(
    window: int, now: datetime, inputs: DecisionInputs, seed: str, model_version: str
) -> Decision:
    usual, adapts = np.array(inputs.features["usual"]), inputs.timing not in FIXED_TIMINGS
    figures = inputs.mean, inputs.sd, inputs.alpha, inputs.lead, inputs.unreminded_hour
    mean, sd, alpha, lead, unreminded_hour = np.array(figures, float)
    centre, failed = mean + inputs.shift if adapts else usual, adapts and np.isnan(mean)
    lead = alpha * sd if inputs.timing == "mean-sigma" and not failed else lead
    if inputs.outlook:
        outlook = Outlook(*map(np.array, inputs.outlook))
        plan = outlook.plan(usual if failed else centre, lead)
    else:
        mass = np.array(inputs.mass) / 10**MASS_DIGITS if inputs.mass else None
        trial = TrialInputs(
            usual, centre, lead, unreminded_hour, np.array(inputs.withholds), mass, inputs.terms
        )
        plan = trial.plan(inputs.timing, inputs.tolerance_h)
    probability, may_follow_up = _chance(inputs)
    reason = Reason.FORECAST if adapts else Reason.USUAL_TIME
    if failed:
        reason = Reason.FORECASTER_FAILED
    elif inputs.withholds and probability == 1:
        reason, probability = Reason.WITHHELD, 0.0
    elif inputs.outlook and inputs.outlook.probing:
        reason = Reason.PROBE
    follows_up = may_follow_up and not np.isnan(plan.follow_up)
    return Decision(
        window,
        now,
        hour=inputs.in_log(plan.hour),
        follow_up_hour=inputs.in_log(plan.follow_up) if follows_up else None,
        probability=probability,
        draw=_draw(seed, window, inputs),
        reason=reason,
        model_version=model_version,
        inputs=replace(inputs, expected=float(plan.expected)),
    )


def differences(logged: Decision, seed: str) -> Iterator[Difference]:
    window = logged.window
    try:
        made = make_decision(window, logged.decided_at, logged.inputs, seed, logged.model_version)
        round(made.hour)  # NaN, if a figure is missing
    except (KeyError, TypeError, ValueError) as error:
        yield Difference(window, "inputs", "unusable", repr(error))
        return
    again = {field: getattr(made, field) for field in _AUDITED}
    drawn = made.draw < made.probability
    if logged.result in ((Result.NOT_DRAWN,) if drawn else (Result.SENT, Result.FAILED)):
        again["result"] = Result.SENT if drawn else Result.NOT_DRAWN
    for field, value in again.items():
        if (was := getattr(logged, field)) != value:
            yield Difference(window, field, was, value)


def _chance(inputs: DecisionInputs) -> tuple[float, bool]:
    """Of the reminder, and whether the daily cap leaves room for a follow-up."""
    if inputs.not_enrolled:
        return 0.0, False
    if not (inputs.send_rule and inputs.gain):
        return inputs.probability or 0.0, True
    gain, sent_today = Gain(*np.array(inputs.gain[:2])), np.array(inputs.sent_today)
    chance = round(float(inputs.send_rule.probability(gain, sent_today)), _PROBABILITY_DIGITS)
    return chance, bool(inputs.send_rule.allows_follow_up(sent_today))


def _draw(seed: str, window: int, inputs: DecisionInputs) -> float:
    """Seeded by text, which goes through SHA-512, and gives the same on every Python."""
    return random.Random(f"{seed}{inputs.salt}/{window}").random()
