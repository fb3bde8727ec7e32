"""The person's own page. docs/report.md says how each figure is worked out."""

import shlex
from collections import Counter
from datetime import datetime
from pathlib import Path
from statistics import median
from typing import Any

from edge_agent.agent import Agent
from edge_agent.config import Config
from edge_agent.report import fates, figures, habits
from edge_agent.report.chart import Axis
from edge_agent.report.pages import render
from edge_agent.report.period import Period, read_period
from edge_agent.report.what_if import what_if_best
from edge_agent.routine.brushing import BUZZ_S
from edge_agent.routine.windows import Outcome
from edge_agent.system.text import replace_text


def write_report(agent: Agent, now: datetime, out: Path, title: str, days: int) -> None:
    """Of the `days` before today or, if those are empty, of the last that were logged."""
    period, config = read_period(agent, now, days), agent.config
    values = _doubts(period)
    if period.windows:
        values |= _habit(period, config) | _reminders(period, config) | _figures(period)
    person = f" --person {shlex.quote(config.name)}" if config.name else ""
    page = render("person", title=title, period=period, config=config, person=person, **values)
    replace_text(out, page)


def _doubts(period: Period) -> dict[str, Any]:
    windows = period.windows + period.today
    brushings = [(window, it) for window in windows for it in window.brushings]
    unchecked = [window for window, it in brushings if it.clock_unchecked]
    doubtful_misses = [it for it in windows if it.clock_unchecked and it.outcome is Outcome.MISSED]
    return {
        "unchecked": len(unchecked),
        "doubtful_misses": len(doubtful_misses),
        "unchecked_since": min((it.day for it in unchecked + doubtful_misses), default=None),
        "guessed": [window.day for window, it in brushings if it.hour is None],
    }


def _habit(period: Period, config: Config) -> dict[str, Any]:
    windows = period.windows
    brushings = [it for window in windows for it in window.brushings]
    durations = [seconds for window in windows for seconds in window.durations]
    pressures = [it.high_pressure_s for it in brushings if it.high_pressure_s is not None]
    return {
        "outcomes": Counter(it.outcome for it in windows),
        "gaps": Counter(it.gap for it in windows if it.gap),
        "missed": [[it for it in windows[n::2] if it.outcome is Outcome.MISSED] for n in (0, 1)],
        "usual": habits.usual_times(period, config),
        "streak": habits.streak(period),
        "trend": habits.trend(period, config),
        "trend_days": habits.TREND_DAYS,
        "day_shifts": {config.routine(it.number).shift for it in windows[::2]},
        "brushings": len(brushings),
        "timed": len(durations),
        "typical_s": median(durations) if durations else None,
        "long_enough": sum(seconds >= figures.RECOMMENDED_S for seconds in durations),
        "recommended_s": figures.RECOMMENDED_S,
        "pressure_known": len(pressures),
        "too_hard": sum(seconds > 0 for seconds in pressures),
        "buzzes": sum(it.buzzes for it in windows),
        "buzz_s": BUZZ_S,
    }


def _reminders(period: Period, config: Config) -> dict[str, Any]:
    reminders, follow_ups = fates.count_fates(period.windows, config.tolerance_h)
    return {
        "reminders": reminders,
        "follow_ups": follow_ups,
        "delivered": sum(reminders[it] + follow_ups[it] for it in fates.DELIVERED),
        "timeliness": fates.timeliness(period.windows, config.tolerance_h),
        "what_if": what_if_best(period.windows, config),
    }


def _figures(period: Period) -> dict[str, Any]:
    axis = Axis(period.windows)
    return {
        "axis": axis,
        "months": (months := figures.months(period)),
        "in_calendar": [it for it in period.windows if it.day >= months[0].first],
        "time_charts": [figures.time_chart(axis, part) for part in (0, 1)],
        "length_chart": figures.length_chart(axis),
    }
