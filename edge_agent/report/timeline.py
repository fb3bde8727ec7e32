"""A person's summaries as an unbroken run of windows."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from edge_agent.agent.summary import Summary
from edge_agent.decide.decision import Result
from edge_agent.routine.coverage import is_covered
from edge_agent.routine.windows import Outcome, hour_in


class Window(NamedTuple):
    number: int
    outcome: str
    watched: str
    brushings: list[dict[str, Any]]  # those whose time is known, each with its `hour`
    undated: int
    app_opened: bool
    decision: dict[str, Any]  # empty if none was made

    def follows(self, hour: float, within_h: float | None = None) -> bool:
        """Whether a brushing comes after that hour, within the tolerance or `within_h`."""
        hours = np.array([each["hour"] for each in self.brushings])
        return bool(is_covered(hours, np.array(hour), within_h or self.decision["tolerance_h"]))

    @property
    def sent_hours(self) -> list[float]:
        """Of the reminder and its follow-up. NaN for one that was not sent."""
        pairs = ("candidate_h", "result"), ("follow_up_h", "follow_up_result")
        return [
            self.decision[hour] if self.decision.get(key) == Result.SENT else np.nan
            for hour, key in pairs
        ]


def timeline(summaries: Sequence[Summary], first: int, stop: int) -> Iterator[Window]:
    """A window with no summary was unobserved."""
    by_window = {summary["window"]: summary for summary in summaries}
    for number in range(first, stop):
        summary = by_window.get(number, {})
        listed = summary.get("brushings", [])
        dated = [
            it | {"hour": hour_in(number, datetime.fromisoformat(it["start"]))}
            for it in listed
            if not it.get("time_uncertain")
        ]
        yield Window(
            number,
            summary.get("outcome", Outcome.UNOBSERVED),
            summary.get("watched", "none"),
            dated,
            len(listed) - len(dated),
            summary.get("app_opened", False),
            summary.get("decision", {}),
        )
