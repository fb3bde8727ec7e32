"""Runs of whole days, as windows."""

from datetime import date

from edge_agent.routine.windows import first_window, part_of_day, wall_time

ALL_WINDOWS = range(2**31 - 1)


def day_windows(first: date | None, last: date | None, *, before: date | None = None) -> range:
    """From the morning of `first` to the evening of `last`. None sets no limit."""
    stop = first_window(last) + 2 if last else ALL_WINDOWS.stop
    stop = min(stop, first_window(before)) if before else stop
    return range(first_window(first) if first else 0, stop)


def overlap(one: range, other: range) -> range:
    return range(max(one.start, other.start), min(one.stop, other.stop))


def window_name(window: int) -> str:
    return f"{wall_time(window):%Y-%m-%d} {part_of_day(window)}"
