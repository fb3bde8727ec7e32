"""What the report draws: a calendar, and charts of times and lengths."""

from collections.abc import Iterator
from datetime import date
from functools import partial
from itertools import groupby
from typing import NamedTuple, TypeAlias

from edge_agent.report.chart import Axis, Column, Scale
from edge_agent.report.fates import delivered_hours
from edge_agent.report.period import Period, Window

RECOMMENDED_S = 120
_MOST_MONTHS = 4
_FEWEST_COLUMNS = 3
_Day: TypeAlias = tuple[Window, Window]


class Month(NamedTuple):
    first: date
    weeks: list[list[_Day | None]]  # from Monday, with None for a day that is not shown


class Chart(NamedTuple):
    scale: Scale
    dots: list[tuple[Column, float]]
    marks: list[tuple[Column, float]]  # reminders, or brushings with too much pressure
    bands: list[tuple[Column, float, float]]


def months(period: Period) -> list[Month]:
    """The last few, which is all that fits."""
    days = period.days[-31 * _MOST_MONTHS :]
    by_month = groupby(days, lambda day: day[0].day.replace(day=1))
    return [Month(first, list(_weeks(list(own)))) for first, own in by_month][-_MOST_MONTHS:]


def time_chart(axis: Axis, part: int) -> Chart | None:
    """Only the times that can be trusted."""
    dots = axis.points(lambda it: it.checked_hours, part)
    if not _is_enough(dots):
        return None
    reminders = axis.points(lambda it: [] if it.clock_unchecked else delivered_hours(it), part)
    forecasts = [] if axis.weeks else [(it, it.windows[0].decision) for it in axis.columns(part)]
    bands = [
        (column, it["mean_h"] - it["sd_h"], it["mean_h"] + it["sd_h"])
        for column, it in forecasts
        if "mean_h" in it and "sd_h" in it
    ]
    return Chart(Scale((hour for _, hour in dots + reminders), 1), dots, reminders, bands)


def length_chart(axis: Axis) -> Chart | None:
    def lengths(window: Window, marked: bool) -> list[float]:
        return [
            it.duration_s
            for it in window.brushings
            if it.duration_s and marked == bool(it.high_pressure_s and not axis.weeks)
        ]

    dots, marks = (axis.points(partial(lengths, marked=it)) for it in (False, True))
    if not _is_enough(dots + marks):
        return None
    scale = Scale([0, RECOMMENDED_S, *(seconds for _, seconds in dots + marks)], 60)
    return Chart(scale, dots, marks, [])


def _is_enough(points: list[tuple[Column, float]]) -> bool:
    return len({column.left for column, _ in points}) >= _FEWEST_COLUMNS


def _weeks(days: list[_Day]) -> Iterator[list[_Day | None]]:
    cells: list[_Day | None] = [*[None] * days[0][0].day.weekday(), *days]
    cells += [None] * (-len(cells) % 7)
    return (cells[start : start + 7] for start in range(0, len(cells), 7))
