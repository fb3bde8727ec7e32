"""What an app shows of a person's log, and the advice that it can ask for."""

from collections.abc import Sequence
from dataclasses import fields
from datetime import date, datetime
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from edge_agent.brush.paired import Brush
from edge_agent.config import SECRETS, Config
from edge_agent.errors import InputError
from edge_agent.recommend.days import DaySeries
from edge_agent.routine.brushing import EARLIEST, LATEST, check_moment
from edge_agent.routine.windows import first_window

Bound: TypeAlias = date | datetime | None  # a date stands for the start of the person's day


class BrushStatus(NamedTuple):
    address: str
    brand: str
    battery: int | None
    battery_low: bool
    last_read: datetime | None
    problem: str | None  # why the latest connection failed


class StepCounts(NamedTuple):
    """A count for each span of `minutes` from `start`, by the wall clock. None is no record."""

    start: datetime
    counts: Sequence[float | None]
    minutes: int = 1


def brush_status(brush: Brush, config: Config) -> BrushStatus:
    read = datetime.fromtimestamp(round(at), config.zone) if (at := brush.reached_at) else None
    return BrushStatus(
        brush.address, brush.brand, brush.battery, brush.battery_is_low, read, brush.problem
    )


def shown_settings(config: Config) -> dict[str, Any]:
    return {it.name: getattr(config, it.name) for it in fields(config) if it.name not in SECRETS}


def window_range(start: Bound, stop: Bound, config: Config) -> range:
    """The windows that overlap the span."""
    first, last = (it.timestamp() for it in span(start, stop, config))
    return range(config.calendar.window_at(first), config.calendar.window_at(last - 0.001) + 1)


def span(start: Bound, stop: Bound, config: Config) -> tuple[datetime, datetime]:
    first, last = _moment(start, config) or EARLIEST, _moment(stop, config) or LATEST
    if last < first:
        raise InputError(f"the stop, {stop}, is before the start, {start}")
    return first, last


def series_of(steps: StepCounts, config: Config) -> DaySeries:
    check_moment(steps.start)
    if not 0 < steps.minutes <= 1440:
        raise InputError(f"each count must cover 1 to 1440 minutes, not {steps.minutes}")
    first = np.datetime64(steps.start.astimezone(config.zone).replace(tzinfo=None), "m")
    times = first + np.arange(len(steps.counts)) * np.timedelta64(steps.minutes, "m")
    return DaySeries.of_steps(times, np.array(steps.counts, float))


def _moment(bound: Bound, config: Config) -> datetime | None:
    if bound is None:
        return None
    if not isinstance(bound, datetime):
        day = min(max(bound, EARLIEST.date()), LATEST.date())
        return config.calendar.start(first_window(day))
    check_moment(bound)
    return bound
