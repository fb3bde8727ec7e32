"""A trial's table: who had which arm, and how much they improved."""

import math
import unicodedata
from collections import Counter
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edge_agent.config.home import read_settings, standard_names
from edge_agent.errors import ConfigError, InputError
from edge_agent.files.events import PARTICIPANT_TITLES
from edge_agent.files.numbers import NO_VALUE, parse_number
from edge_agent.files.table import Row, blaming, read_table
from edge_agent.files.timestamps import infer_date_order, parse_date
from edge_agent.recommend.arms import check_arm_settings
from edge_agent.recommend.days import DaySeries

FEWEST_IN_AN_ARM, MOST_ARMS, MOST_PEOPLE = 5, 50, 5000
_COLUMNS = {
    "participant": (*PARTICIPANT_TITLES, "id"),
    "arm": ("arm", "group", "intervention"),
    "improvement": ("improvement", "relativeimprovement"),
    "start_date": ("startdate", "start"),
    "note": ("datanote",),
}


class Entry(NamedTuple):
    arm: str
    improvement: float | None
    start: date | None


class Trial(NamedTuple):
    baselines: dict[str, DaySeries]  # everyone's days before any intervention, in the trial or not
    arms: dict[str, dict[str, float]]  # each arm's people and their improvements
    left_out: dict[str, str]  # and why
    note: str = ""


def read_trial(path: Path, series: Mapping[str, DaySeries], date_order: str | None) -> Trial:
    rows = list(read_table(path, _COLUMNS, ["participant", "arm"], 2 * MOST_PEOPLE))
    if not rows or not {"improvement", "start_date"} & rows[0].cells.keys():
        raise InputError(f"{path} needs rows of participant, arm, and improvement or start_date")
    date_order = date_order or infer_date_order(row.cells.get("start_date", "") for row in rows)
    known = {_key(name): name for name in series}
    arms = {_key(arm): arm for arm in sorted(row.cells["arm"] for row in rows)}
    entries: dict[str, Entry] = {}
    for row in rows:
        name, entry = row.cells["participant"], _entry(path, row, arms, date_order)
        name = name if name in series else known.get(_key(name), name)
        if entries.setdefault(name, entry) != entry:
            raise InputError(f"{path}, line {row.line}: {name!r} has another row above; keep one")
    if len(entries) > MOST_PEOPLE or len(arms) > MOST_ARMS:
        raise InputError(f"{path} is over the limit of {MOST_PEOPLE:,} people or {MOST_ARMS} arms")
    if not entries.keys() & series.keys():
        raise InputError(f"{path} names nobody who is in the other file; check the ids")
    note = "; ".join(sorted({row.cells.get("note", "") for row in rows} - {""})[:3])
    return enrolled(entries, series)._replace(note=note)


def enrolled(entries: Mapping[str, Entry], series: Mapping[str, DaySeries]) -> Trial:
    """The paper's filter: every weekday, before and after, and no wild improvement."""
    baselines, left_out = dict(series), {}
    improvements: dict[str, float] = {}
    for name, (_, improvement, start) in sorted(entries.items()):
        if name not in series:
            left_out[name] = "no days"
            continue
        if start:
            baselines[name], after = series[name].split(start)
        if baselines[name].missing_weekdays() or not baselines[name].minutes.any():
            left_out[name] = "no full week of valid days at baseline"
        elif improvement is not None:
            improvements[name] = improvement
        elif not start:
            left_out[name] = "no outcome"
        elif after.missing_weekdays():
            left_out[name] = "no full week of valid days after the start"
        else:
            improvements[name] = after.daily_mean() / baselines[name].daily_mean() - 1
    low, high = np.percentile(list(improvements.values()) or 0, [25, 75])
    arms: dict[str, dict[str, float]] = {
        arm: {} for arm in sorted(it.arm for it in entries.values())
    }
    for name, improvement in improvements.items():
        if entries[name].improvement is None and improvement > max(1, high + 3 * (high - low)):
            left_out[name] = f"an outlier, up {improvement:.0%}"
        else:
            arms[entries[name].arm][name] = improvement
    for arm, people in arms.items():
        if len(people) < FEWEST_IN_AN_ARM:
            causes = "".join(f"; {n} had {why}" for why, n in Counter(left_out.values()).items())
            raise InputError(
                f"the arm {arm!r} has {len(people)} usable people, and needs "
                f"{FEWEST_IN_AN_ARM}{causes}"
            )
    return Trial(baselines, arms, left_out)


def read_arm_settings(path: Path, trial: Trial) -> dict[str, dict[str, Any]]:
    known, settings = {_key(arm): arm for arm in trial.arms}, {}
    for arm, table in read_settings(path).items():
        if _key(arm) not in known or not isinstance(table, dict):
            raise InputError(f"{path}: {arm!r} is no arm; head each with one of {list(trial.arms)}")
        try:
            settings[known[_key(arm)]] = check_arm_settings(standard_names(table, path))
        except ConfigError as error:
            raise InputError(f"{path}, [{arm}]: {error}") from None
    return settings


def _entry(path: Path, row: Row, arms: Mapping[str, str], date_order: str | None) -> Entry:
    if not (row.cells["participant"] and row.cells["arm"]):
        raise InputError(f"{path}, line {row.line}: the participant or the arm is empty")
    with blaming(path, row, "improvement"):
        number, percent, rest = row.cells.get("improvement", "").partition("%")
        improvement = parse_number(number.strip() + rest) / (100 if percent else 1)
    with blaming(path, row, "start_date"):
        text = row.cells.get("start_date", "")
        start = None if text.lower() in NO_VALUE else parse_date(text, date_order)
    arm = arms[_key(row.cells["arm"])]
    return Entry(arm, None if math.isnan(improvement) else improvement, start)


def _key(name: str) -> str:
    """Letter case, and how an accent is encoded, make no difference to a name."""
    return unicodedata.normalize("NFKC", name).casefold()
