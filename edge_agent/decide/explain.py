"""A decision in a person's words, derived from what was logged with it."""

from edge_agent.decide.decision import Decision, Reason
from edge_agent.routine.windows import part_of_day, wall_time


def explain(decision: Decision) -> str:
    inputs, part = decision.inputs, part_of_day(decision.window)
    expected = f"{wall_time(decision.window, inputs['expected']):%H:%M}"
    lead = _before(inputs["expected"] - decision.hour)
    if decision.reason is Reason.WITHHELD:
        return (
            f"You have been brushing right after each {part} reminder, so this one is skipped "
            "to see when you brush by yourself."
        )
    if decision.reason is Reason.FORECASTER_FAILED:
        return f"The forecaster failed, so the reminder comes at your stated time, {expected}."
    if decision.reason is Reason.USUAL_TIME:
        return f"Your stated {part} time is {expected}, and the reminder comes {lead} it."
    basis = "your recent brushings" if inputs["has_history"] else "your stated time"
    alpha = f" (alpha = {inputs['alpha']:.2f})" if inputs["timing"] == "mean-sigma" else ""
    return (
        f"From {basis}, you are expected to brush at about {expected}, give or take "
        f"{_span(inputs['sd'])}. The reminder comes {lead} that{alpha}."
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
