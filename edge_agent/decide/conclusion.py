"""A decision as a function of its logged inputs: used to make it, and again to audit it."""

import math
import random
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from edge_agent.decide.decision import Decision, Reason, Result
from edge_agent.decide.planner import Grounds
from edge_agent.settings import FIXED_TIMINGS


class Difference(NamedTuple):
    window: int
    field: str
    logged: Any
    recomputed: Any


def conclude(
    window: int, now: datetime, inputs: dict[str, Any], seed: str, model_version: str
) -> Decision:
    usual, adapts = inputs["features"]["usual"], inputs["timing"] not in FIXED_TIMINGS
    mean, sd, alpha, lead, anchor = (
        np.array(inputs[name], float) for name in ("mean", "sd", "alpha", "lead", "anchor")
    )
    plan = Grounds(
        usual,
        mean + inputs["shift"] if adapts else usual,
        alpha * sd if inputs["timing"] == "mean-sigma" else lead,
        anchor,
        np.array(inputs["withholds"]),
    ).plan(inputs["tolerance_h"])
    if not adapts:
        reason = Reason.USUAL_TIME
    elif np.isnan(mean):
        reason = Reason.FORECASTER_FAILED
    elif plan.withheld and inputs["probability"] == 1:  # a trial leaves them alone often enough
        reason = Reason.WITHHELD
    else:
        reason = Reason.FORECAST
    return Decision(
        window,
        now,
        hour=round(float(plan.hour) * 60) / 60,
        probability=0.0 if reason is Reason.WITHHELD else inputs["probability"],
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
            made = conclude(window, logged.decided_at, inputs, seed, logged.model_version)
        except (KeyError, TypeError, ValueError) as error:
            yield Difference(window, "inputs", "unusable", repr(error))
            return
        again |= {"hour": made.hour, "probability": made.probability, "reason": made.reason}
    if logged.result in (Result.SENT, Result.FAILED, Result.NOT_DRAWN):
        drawn = again["draw"] < again.get("probability", logged.probability)
        if drawn == (logged.result is Result.NOT_DRAWN):
            again["result"] = Result.SENT if drawn else Result.NOT_DRAWN
    for field, value in again.items():
        was = getattr(logged, field)
        if not (math.isclose(was, value) if isinstance(value, float) else was == value):
            yield Difference(window, field, was, value)


def _draw(seed: str, window: int, inputs: dict[str, Any]) -> float:
    """Seeded by text, which goes through SHA-512, and gives the same on every Python."""
    return random.Random(f"{seed}{inputs.get('salt', '')}/{window}").random()
