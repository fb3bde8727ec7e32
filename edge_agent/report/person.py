"""The person's own page."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import groupby
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from edge_agent.agent import Agent
from edge_agent.agent.summary import Summary
from edge_agent.config import Config
from edge_agent.decide.decision import Result
from edge_agent.report.chart import Chart
from edge_agent.report.pages import render
from edge_agent.report.timeline import Window, timeline
from edge_agent.report.what_if import what_if_best
from edge_agent.routine.coverage import CLOSE_H, is_caught
from edge_agent.routine.windows import (
    Outcome,
    Watch,
    part_of_day,
    wall_time,
)
from edge_agent.system.text import replace_text

_RECOMMENDED_S = 120
_RESULTS = ("result", "follow_up_result")


class Gap(NamedTuple):
    first: str
    last: str
    windows: int
    cause: str


def write_report(agent: Agent, now: datetime, out: Path, title: str, days: int) -> None:
    """Of the last `days` days or, if those are empty, of the last that were logged."""
    current, _ = agent.config.calendar.locate(now.astimezone(agent.config.zone))
    summaries = agent.summaries(agent.config.calendar.start(current + 1), days)
    over = [it for it in summaries if it["window"] < current or it["outcome"] == Outcome.BRUSHED]
    first, stop = (over[0]["window"], over[-1]["window"] + 1) if over else (current, current)
    if current - stop < 2 * days:
        first, stop = max(first, current - 2 * days), max(stop, current)
    replace_text(out, _page(over, first, stop, title, agent.config))


def _page(summaries: Sequence[Summary], first: int, stop: int, title: str, config: Config) -> str:
    windows = list(timeline(summaries, first, stop))
    if not windows:
        return render("person", title=title, windows=windows)
    span = range(first // 2, (stop - 1) // 2 + 1)
    brushings = [(window.number, each) for window in windows for each in window.brushings]
    durations = [each["duration_s"] for _, each in brushings if "duration_s" in each]
    pressures = [each["high_pressure_s"] for _, each in brushings if "high_pressure_s" in each]
    return render(
        "person",
        title=title,
        windows=windows,
        period=f"{wall_time(first):%d %b %Y} to {wall_time(stop - 1):%d %b %Y}",
        count={outcome: sum(it.outcome == outcome for it in windows) for outcome in Outcome},
        sent=sum(it.decision.get(key) == Result.SENT for it in windows for key in _RESULTS),
        coverage=_coverage(windows),
        lapses=_lapses(windows, config),
        what_if=what_if_best(windows, config),
        parts=[_part(windows, span, part) for part in (0, 1)],
        brushings=brushings,
        median_duration=_minutes(median(durations)) if durations else None,
        long_enough=_share([seconds >= _RECOMMENDED_S for seconds in durations]),
        too_hard=_share([seconds > 0 for seconds in pressures]),
        recommended_s=_RECOMMENDED_S,
        duration_chart=Chart(span, [0, _RECOMMENDED_S, *durations], 60, _minutes, height=140),
        pressure_chart=Chart(span, [0, *pressures], 5, "{:g} s".format, height=110),
        gaps=list(_gaps(windows))[::-1],
    )


def _part(windows: list[Window], span: range, part: int) -> tuple[str, list[Window], Chart]:
    own = [window for window in windows if window.number % 2 == part]
    hours = [each["hour"] for window in own for each in window.brushings]
    hours += [it.decision[key] for it in own if it.decision for key in ("candidate_h", "usual_h")]
    padded = [hour + pad for hour in hours for pad in (-0.25, 0.25)]
    return part_of_day(part), own, Chart(span, padded, 1, partial(_clock, part))


def _coverage(windows: list[Window]) -> dict[str, Any] | None:
    """By planned time, whether or not the reminder was sent, over windows with a brushing."""
    scored = [window for window in windows if window.brushings and window.decision]
    if not scored:
        return None
    return {
        "windows": len(scored),
        "tolerance_h": scored[-1].decision["tolerance_h"],
        "agent": _share([_was_in_time(it) for it in scored]),
        "close": _share([_was_in_time(it, CLOSE_H) for it in scored]),
        "usual_close": _share([it.follows(it.decision["usual_h"], CLOSE_H) for it in scored]),
        "usual": _share([it.follows(it.decision["usual_h"]) for it in scored]),
        "early": _share(
            [it.follows(it.decision["usual_h"] - it.decision["tolerance_h"] / 2) for it in scored]
        ),
    }


def _was_in_time(window: Window, within_h: float | None = None) -> bool:
    hours = window.decision["candidate_h"], window.sent_hours[1]
    return any(window.follows(hour, within_h) for hour in hours)


def _lapses(windows: list[Window], config: Config) -> list[bool]:
    """For each window that was missed, whether a reminder came just after their normal time."""
    first = np.array([it.brushings[0]["hour"] if it.brushings else np.nan for it in windows])
    usual = np.array([it.decision.get("usual_h", config.usual_hour(it.number)) for it in windows])
    missed = np.array([it.outcome == Outcome.MISSED and bool(it.decision) for it in windows])
    return is_caught(first, usual, np.array([it.sent_hours for it in windows]))[missed].tolist()


def _gaps(windows: list[Window]) -> Iterator[Gap]:
    for cause, group in groupby(windows, key=_cause):
        if cause:
            numbers = [window.number for window in group]
            first, last = (
                f"{wall_time(it):%d %b %Y} {part_of_day(it)}" for it in (numbers[0], numbers[-1])
            )
            yield Gap(first, last, len(numbers), cause)


def _cause(window: Window) -> str | None:
    if window.outcome != Outcome.UNOBSERVED:
        return None
    if window.undated or window.watched == Watch.LOST:
        return "The brush had overwritten its record, or a clock was wrong."
    if not window.decision:
        return "The agent was not running, or was not sure of the time."
    if window.watched == Watch.PART:
        return "The agent or its Bluetooth was off for part of the time."
    return "Nothing was listening, and the brush's memory has not been read."


def _share(hits: list[bool]) -> int | None:
    return round(100 * sum(hits) / len(hits)) if hits else None


def _minutes(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))


def _clock(part: int, hour: float) -> str:
    return f"{wall_time(part, hour):%H:%M}"
