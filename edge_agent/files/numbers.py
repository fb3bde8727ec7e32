"""Numbers in cells, as people and spreadsheets spell them. What is ambiguous is refused."""

import math
import re
from pathlib import Path

from edge_agent.files.table import Row, blaming

NO_VALUE = ("", "na", "n/a", "nan", "null", "none", "-")
_MOST_STEPS = 200_000
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_THOUSANDS_SPACE = re.compile(r"(?<=\d)\s(?=\d{3}\b)")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?")


def parse_number(text: str) -> float:
    """NaN for an empty cell. A `ValueError` says what is wrong with it."""
    if (text := _THOUSANDS_SPACE.sub("", text.lower().replace("−", "-"))) in NO_VALUE:
        return math.nan
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        raise ValueError("could have a decimal comma or a thousands comma; write it without")
    if not _NUMBER.fullmatch(text):
        raise ValueError("is not a number, such as 120")
    return float(text.replace(",", "."))


def parse_seconds(text: str) -> float | None:
    if clock := re.fullmatch(r"(?:(\d+):)?(\d+):([0-5]\d)", text):
        return int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + int(clock[3])
    seconds = parse_number(re.sub(r"(?<=\d)\s*(s|sec)$", "", text.lower()))
    if seconds < 0:
        raise ValueError("is not a number of seconds, such as 120")
    return None if math.isnan(seconds) else seconds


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
