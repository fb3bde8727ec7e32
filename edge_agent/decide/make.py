"""A decision as a function of its logged inputs: used to make it, and again to audit it."""

import random
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from edge_agent.arrays import Array
from edge_agent.config.checks import FIXED_TIMINGS
from edge_agent.decide.decision import Decision, Reason, Result
from edge_agent.decide.when.best_window import FollowUpTerms
from edge_agent.decide.when.planner import MASS_DIGITS, PlanInputs
from edge_agent.decide.whether.policy import SendRule
from edge_agent.forecast.uplift import Gain

_PROBABILITY_DIGITS = 4  # so that an audit on another processor finds the same


class Difference(NamedTuple):
    window: int
    field: str
    logged: Any
    recomputed: Any


def make_decision(
    window: int, now: datetime, inputs: dict[str, Any], seed: str, model_version: str
) -> Decision:
    usual, adapts = inputs["features"]["usual"], inputs["timing"] not in FIXED_TIMINGS
    mean, sd, alpha, lead, unreminded_hour = (
        np.array(inputs[name], float) for name in ("mean", "sd", "alpha", "lead", "anchor")
    )
    plan = PlanInputs(
        usual,
        mean + inputs["shift"] if adapts else usual,
        alpha * sd if inputs["timing"] == "mean-sigma" else lead,
        unreminded_hour,
        np.array(inputs["withholds"]),
        np.array(inputs["mass"]) / 10**MASS_DIGITS if "mass" in inputs else None,
        FollowUpTerms(**inputs["offer"]) if "offer" in inputs else None,
    ).plan(inputs["timing"], inputs["tolerance_h"])
    probability, may_follow_up = _delivery(inputs)
    if not adapts:
        reason = Reason.USUAL_TIME
    elif np.isnan(mean):
        reason = Reason.FORECASTER_FAILED
    elif plan.withheld and probability == 1:  # a trial leaves them alone often enough
        reason = Reason.WITHHELD
    else:
        reason = Reason.FORECAST
    follows_up = may_follow_up and not np.isnan(plan.follow_up)
    return Decision(
        window,
        now,
        hour=_to_the_minute(plan.hour),
        follow_up_hour=_to_the_minute(plan.follow_up) if follows_up else None,
        probability=0.0 if reason is Reason.WITHHELD else probability,
        draw=_draw(seed, window, inputs),
        reason=reason,
        model_version=model_version,
        inputs=inputs | {"expected": float(plan.expected)},
    )


def differences(logged: Decision, seed: str) -> Iterator[Difference]:
    """Of a decision from before its inputs were logged in full, only the draw can be checked."""
    window, inputs = logged.window, logged.inputs
    again: dict[str, Any] = {"draw": _draw(seed, window, inputs)}
    if "salt" in inputs:
        try:
            made = make_decision(window, logged.decided_at, inputs, seed, logged.model_version)
        except (KeyError, TypeError, ValueError) as error:
            yield Difference(window, "inputs", "unusable", repr(error))
            return
        again |= {
            it: getattr(made, it) for it in ("hour", "follow_up_hour", "probability", "reason")
        }
    if logged.result in (Result.SENT, Result.FAILED, Result.NOT_DRAWN):
        drawn = again["draw"] < again.get("probability", logged.probability)
        if drawn == (logged.result is Result.NOT_DRAWN):
            again["result"] = Result.SENT if drawn else Result.NOT_DRAWN
    for field, value in again.items():
        was = getattr(logged, field)
        if was != value:
            yield Difference(window, field, was, value)


def _delivery(inputs: dict[str, Any]) -> tuple[float, bool]:
    """The chance of the reminder, and whether the daily cap leaves room for a follow-up."""
    if "weighing" not in inputs:
        return inputs["probability"], True
    send_rule, sent_today = SendRule(**inputs["manner"]), inputs["sent_today"]
    gain = Gain(*(np.array(inputs["weighing"][name]) for name in Gain._fields))
    chance = round(float(send_rule.probability(gain, sent_today)), _PROBABILITY_DIGITS)
    return chance, sent_today + 2 <= send_rule.daily_cap


def _to_the_minute(hour: Array) -> float:
    return round(float(hour) * 60) / 60


def _draw(seed: str, window: int, inputs: dict[str, Any]) -> float:
    """Seeded by text, which goes through SHA-512, and gives the same on every Python."""
    return random.Random(f"{seed}{inputs.get('salt', '')}/{window}").random()
