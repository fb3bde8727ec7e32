"""Numbers in cells, as people and spreadsheets spell them. What is ambiguous is refused."""

import math
import re
from pathlib import Path

from edge_agent.files.table import Row, blaming

NO_VALUE = ("", "na", "n/a", "nan", "null", "none", "-")
UNITS_S: dict[str, float] = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("ms", "millis", "milliseconds"), 0.001),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
}
_MOST_STEPS = 200_000
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_THOUSANDS_SPACE = re.compile(r"(?<=\d)\s(?=\d{3}\b)")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?")
_CLOCK = re.compile(r"(?:(\d{1,6}):)?(\d{1,6}):([0-5]?\d(?:\.\d+)?)")
_WITH_UNIT = rf"([\d.,]+)\s*({'|'.join(UNITS_S)})(?![a-z])\s*"
_WITH_UNITS = re.compile(f"(?:{_WITH_UNIT})+")


def parse_number(text: str) -> float:
    """NaN for an empty cell. A `ValueError` says what is wrong with it."""
    if (text := _THOUSANDS_SPACE.sub("", text.lower().replace("−", "-"))) in NO_VALUE:
        return math.nan
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        raise ValueError("could have a decimal comma or a thousands comma; write it without")
    if not _NUMBER.fullmatch(text):
        raise ValueError("is not a number, such as 120")
    return float(text.replace(",", "."))


def parse_seconds(text: str, unit_s: float = 1) -> float | None:
    """From 2:10, 0:02:10, 2m 10s, or a bare number of units."""
    if text.isdecimal():
        return float(text) * unit_s
    if clock := _CLOCK.fullmatch(text):
        return int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + parse_number(clock[3])
    parts = [(text, unit_s)]
    if _WITH_UNITS.fullmatch(text := text.lower()):
        parts = [(number, UNITS_S[unit]) for number, unit in re.findall(_WITH_UNIT, text)]
    seconds = sum(parse_number(number) * unit for number, unit in parts)
    if seconds < 0:
        raise ValueError("is not a number of seconds, such as 120")
    return None if math.isnan(seconds) else round(seconds, 6)


def parse_steps(text: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
        raise ValueError("could have a decimal point or a thousands point; write a whole number")
    if (steps := parse_number(text)) < 0 or steps > _MOST_STEPS:
        raise ValueError(f"is not from 0 to {_MOST_STEPS:,}; leave a missing count empty")
    return steps


def steps_in(path: Path, row: Row, column: str) -> float:
    with blaming(path, row, column):
        return parse_steps(row.cells[column])


def flag_in(path: Path, row: Row, column: str) -> bool:
    with blaming(path, row, column):
        if (flag := _FLAGS.get(re.sub(r"[.,]0+$", "", row.cells[column].lower()))) is None:
            raise ValueError("must be 0 or 1")
        return flag
