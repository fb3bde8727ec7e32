"""Dates, times and counts as the report writes them."""

from datetime import date

from edge_agent.routine.windows import wall_time


def day(it: date, year: bool = True) -> str:
    return f"{it.day}\N{NO-BREAK SPACE}{it:%b}" + (f" {it.year}" if year else "")


def clock(hour: float, window: int, nearest_minutes: int = 0) -> str:
    if nearest_minutes:
        hour = round(hour * 60 / nearest_minutes) * nearest_minutes / 60
    return f"{wall_time(window, hour):%H:%M}"


def lasting(seconds: float) -> str:
    """Rounded down, so that nothing short of two minutes reads as two."""
    minutes, rest = divmod(int(seconds), 60)
    parts = [f"{minutes} min"] * bool(minutes) + [f"{rest} s"] * bool(rest or not minutes)
    return " ".join(parts).replace(" ", "\N{NO-BREAK SPACE}")


def hours(span_h: float) -> str:
    minutes = round(span_h * 60)
    return f"{minutes} min" if minutes % 60 else counted(minutes // 60, "hour")


def counted(number: int, one: str = "", several: str = "") -> str:
    return f"{number:,} {one if number == 1 else several or (one and f'{one}s')}".strip()


WORDING = {it.__name__: it for it in (day, clock, lasting, hours, counted)}
