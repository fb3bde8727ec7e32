"""The analyst's tables, the same from a device as from the receiver. See docs/trial.md."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from edge_agent.agent.summary import Summary
from edge_agent.decide.decision import Result
from edge_agent.report.timeline import Window, timeline
from edge_agent.routine.windows import Outcome, Watch, is_evening, is_weekend, wall_time
from edge_agent.store.deliveries import REACHED, Status

_WALL_CLOCK = slice(19)  # of an ISO time


class TrialRow(NamedTuple):
    """MRTAnalysis breaks on a missing number, even in an unavailable row, so those are 0."""

    participant: str
    decision_point: int
    window_start: str
    available: int
    unavailable_because: str
    probability: float
    treatment: int
    delivered: int
    followed_up: int
    outcome: str
    observed: int
    brushed: int
    brushed_in_time: int
    timestamp: str
    duration_s: float
    duration_known: int
    high_pressure_s: float
    day_in_study: int
    evening: int
    weekend: int
    usual_h: float
    candidate_h: float
    forecast_mean_h: float
    forecast_sd_h: float
    brushed_last_window: int
    missed_last_window: int
    treated_last_window: int
    app_opened_last_window: int


def table(
    kind: str, people: Iterable[tuple[str, Sequence[Summary]]]
) -> tuple[Sequence[str], Iterator[Sequence[object]]]:
    """The header and the rows, by person and then by time."""
    if kind == "trial":
        return TrialRow._fields, (
            [*map(_tidy, row)] for person in people for row in _trial_rows(*person)
        )
    return ("participant", "timestamp", "duration_s"), (
        (name, brushing["start"][_WALL_CLOCK], _tidy(brushing.get("duration_s")))
        for name, summaries in people
        for summary in summaries
        for brushing in summary.get("brushings", [])
        if not brushing.get("time_uncertain")
    )


def _trial_rows(name: str, summaries: Sequence[Summary]) -> Iterator[TrialRow]:
    """From the first decision. What the brush held from before then is no part of the trial."""
    decided = [summary["window"] for summary in summaries if "decision" in summary]
    if not decided:
        return
    last, *windows = timeline(summaries, decided[0] - 1, summaries[-1]["window"] + 1)
    for point, window in enumerate(windows, start=1):
        decision, brushings, why_not = window.decision, window.brushings, _why_unavailable(window)
        observed = window.outcome != Outcome.UNOBSERVED
        yield TrialRow(
            participant=name,
            decision_point=point,
            window_start=wall_time(window.number).isoformat(),
            available=not why_not,
            unavailable_because=why_not,
            probability=decision.get("probability", 0),
            treatment=decision.get("treatment", 0),
            delivered=_was_delivered(decision),
            followed_up=decision.get("follow_up_result") == Result.SENT,
            outcome=window.outcome,
            observed=observed,
            brushed=bool(brushings),
            brushed_in_time=bool(decision) and window.follows(decision["candidate_h"]),
            timestamp=brushings[0]["start"][_WALL_CLOCK] if brushings else "",
            duration_s=sum(each.get("duration_s", 0) for each in brushings),
            duration_known=observed and all("duration_s" in each for each in brushings),
            high_pressure_s=sum(each.get("high_pressure_s", 0) for each in brushings),
            day_in_study=window.number // 2 - decided[0] // 2,
            evening=is_evening(window.number),
            weekend=is_weekend(window.number),
            usual_h=decision.get("usual_h", 0),
            candidate_h=decision.get("candidate_h", 0),
            forecast_mean_h=decision.get("mean_h", 0),
            forecast_sd_h=decision.get("sd_h", 0),
            brushed_last_window=last.outcome == Outcome.BRUSHED,
            missed_last_window=last.outcome == Outcome.MISSED,
            treated_last_window=last.decision.get("treatment", 0),
            app_opened_last_window=last.app_opened,
        )
        last = window


def _was_delivered(decision: dict[str, Any]) -> bool:
    """A host app delivers for itself, and says only when that fails."""
    statuses = set(decision.get("deliveries", {}).values())
    unknown = statuses & {Status.WAITING, Status.SENDING} and not statuses & REACHED
    return decision.get("result") == Result.SENT and not unknown


def _why_unavailable(window: Window) -> str:
    decision = window.decision
    if not decision.get("available"):
        return decision.get("result", "not_running")
    if not 0 < decision["probability"] < 1:
        return "not_randomised"
    # Even with a brushing: to keep only the gaps that caught one would bias the outcome upward.
    watched = window.watched == Watch.WHOLE and window.outcome != Outcome.UNOBSERVED
    return "" if watched else "not_watched"


def _tidy(cell: object) -> object:
    """True is written as 1, and 120.0 as 120."""
    return int(cell) if isinstance(cell, int | float) and not cell % 1 else cell
