"""Brushings and counts, as the commands print them."""

from typing import Any

from edge_agent.routine.brushing import Brushing

_FIGURES = ("duration_s", "mode", "raw_mode", "high_pressure_s", "observed_s", "end_seen", "score")
_FLAGS = ("stored", "time_uncertain", "clock_unchecked", "corrected")


def brushing_record(brushing: Brushing) -> dict[str, Any]:
    """Everything but the time and the brush's address."""
    return {name: getattr(brushing, name) for name in _FIGURES + _FLAGS}


def describe(brushing: Brushing) -> str:
    minutes, seconds = divmod(round(brushing.duration_s or 0), 60)
    notes = [
        "duration unknown" if brushing.duration_s is None else f"{minutes}:{seconds:02}",
        brushing.mode and f"{brushing.mode} mode",
        "pressed too hard" if brushing.high_pressure_s else None,
        "end not heard" if brushing.end_seen is False else None,
        None if brushing.score is None else f"score {brushing.score}",
        "time uncertain" if brushing.time_uncertain else None,
        "as the clock was not checked" if brushing.clock_unchecked else None,
        "corrected" if brushing.corrected else None,
    ]
    return ", ".join(filter(None, notes))


def log_line(brushing: Brushing) -> str:
    return f"{brushing.start:%a %Y-%m-%d %H:%M}  {describe(brushing)}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
