"""A decision in a person's words, derived from what was logged with it."""

import numpy as np

from edge_agent.decide.decision import Decision, Reason
from edge_agent.forecast.base import share_before
from edge_agent.routine.windows import WINDOW_H, part_of_day, wall_time


def explain(decision: Decision) -> str:
    return " ".join(filter(None, [_when(decision), _whether(decision)]))


def _whether(decision: Decision) -> str | None:
    if decision.inputs.not_enrolled:
        return (
            "It will not be sent, as it is outside your time in the study. "
            "To get every reminder, choose the policy always."
        )
    if not (gain := decision.inputs.gain) or decision.awaits_follow_up:
        return None
    if not decision.probability:
        return "It will not be sent, as the day's cap is reached."
    points = round(100 * gain.mean)
    effect = f"about {points} percentage points" if points > 1 else "next to nothing"
    return f"Reminders like it seem to add {effect} to your chance of brushing."


def _when(decision: Decision) -> str:
    first, outlook = _first(decision), decision.inputs.outlook
    if decision.inputs.routine:
        first = f"You are on your {decision.inputs.routine} routine. {first}"
    if outlook and outlook.away:
        first += " You seem to be away, so it is silent until you brush again."
    if decision.follow_up_hour is None:
        return first
    second = f"{wall_time(decision.window, decision.follow_up_hour):%H:%M}"
    if decision.awaits_follow_up:
        return f"The first reminder has gone out. This one follows at {second} unless you brush."
    return f"{first} A second can follow at {second} if you have not brushed."


def _first(decision: Decision) -> str:
    inputs, part = decision.inputs, part_of_day(decision.window)
    expected_h = inputs.in_log(inputs.expected or 0)
    expected = f"{wall_time(decision.window, expected_h):%H:%M}"
    lead = _before(expected_h - decision.hour)
    if decision.reason in (Reason.PROBE, Reason.WITHHELD):
        change = "comes late" if decision.reason is Reason.PROBE else "is skipped"
        return (
            f"You have been brushing right after each {part} reminder, so this one {change} "
            "to see when you brush by yourself."
        )
    if inputs.outlook and inputs.outlook.only_if_late:
        return (
            f"You are expected to brush at about {expected}. It comes {lead} that, if you have not."
        )
    if decision.reason is Reason.FORECASTER_FAILED:
        return f"The forecaster failed, so the reminder comes at your usual time, {expected}."
    if decision.reason is Reason.USUAL_TIME:
        return f"Your usual {part} time is {expected}, and the reminder comes {lead} it."
    basis = "your recent brushings" if inputs.has_history else "your usual time"
    if inputs.timing == "best-window":
        shift = inputs.in_log(0)
        hours = decision.hour, min(decision.hour + inputs.tolerance_h, WINDOW_H + shift)
        start, stop = (f"{wall_time(decision.window, hour):%H:%M}" for hour in hours)
        mass = np.array(inputs.mass)
        [chance] = np.diff(share_before(mass / mass.sum(), np.array(hours) - shift))
        return (
            f"From {basis}, a brushing this {part} is {chance:.0%} likely to fall between "
            f"{start} and {stop}."
        )
    alpha = f" (alpha = {inputs.alpha:.2f})" if inputs.timing == "mean-sigma" else ""
    return (
        f"From {basis}, you are expected to brush at about {expected}, give or take "
        f"{_span(inputs.sd or 0)}. The reminder comes {lead} that{alpha}."
    )


def _before(hours: float) -> str:
    if round(hours * 60) == 0:
        return "at"
    return f"{_span(abs(hours))} {'before' if hours > 0 else 'after'}"


def _span(hours: float) -> str:
    whole, minutes = divmod(round(hours * 60), 60)
    if not whole:
        return f"{minutes} min"
    return f"{whole} h {minutes} min" if minutes else f"{whole} h"
