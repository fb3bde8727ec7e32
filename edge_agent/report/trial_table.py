"""The analyst's tables, the same from a device as from the receiver.

A window's text is made once, from that window alone, so a receiver can keep it. Writing a table
then only fills in what depends on the person's other windows.
`dictionary.csv` explains the columns.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from enum import IntFlag, StrEnum
from importlib.resources import files
from operator import itemgetter
from typing import Any, NamedTuple

from edge_agent.agent.summary import PRINTED, Summary, is_dated
from edge_agent.decide.decision import Result
from edge_agent.files.table import csv_lines
from edge_agent.routine.windows import (
    AWAY_WINDOWS,
    Outcome,
    Watch,
    hour_in,
    is_evening,
    is_weekend,
    wall_time,
)
from edge_agent.store.deliveries import REACHED, Status

EVENT_COLUMNS = ("participant", "timestamp", "duration_s", "clock_unchecked")
_WALL_CLOCK = slice(19)  # of an ISO time
_STAND_IN_PROBABILITY = 0.5  # MRTAnalysis divides by p and by 1 - p, even in an unavailable row
_LATER: Any = None  # a cell that depends on other windows
_UNKNOWN = "unknown"


class Delivered(StrEnum):
    """What is known of a reminder's way to the person."""

    CONFIRMED = "confirmed"
    ASSUMED = "assumed"  # a host app delivers for itself, and says only when that fails
    PRINTED = "printed"
    FAILED = "failed"
    UNKNOWN = "unknown"
    NOT_SENT = "not_sent"


class TrialRow(NamedTuple):
    """MRTAnalysis breaks on a missing number, so an unknown one is 0, and has a flag."""

    participant: str
    decision_point: int
    window_start: str
    available: bool
    unavailable_because: str
    probability: float
    treatment: bool
    delivered: bool
    followed_up: bool
    outcome: str
    observed: bool
    brushed: bool
    brushed_in_time: bool
    timestamp: str
    duration_s: float
    duration_known: bool
    high_pressure_s: float
    day_in_study: int
    evening: bool
    weekend: bool
    usual_h: float
    candidate_h: float
    forecast_mean_h: float
    forecast_sd_h: float
    brushed_last_window: bool
    missed_last_window: bool
    treated_last_window: bool
    app_opened_last_window: bool
    observed_last_window: bool
    eligible: bool
    drawn: bool
    outcome_seen: bool
    watched: str
    dropped_out: bool
    marked_missing: bool
    conflict: str
    decided: bool
    probability_known: bool
    forecast_known: bool
    pressure_known: bool
    clock_unchecked: bool
    delivery: str
    sent_at: str
    silent: bool
    silent_known: bool
    follow_up_sent_at: str
    timing: str
    tolerance_h: float
    bundle: str
    source: str


_LATER_COLUMNS = ("participant", "decision_point", "day_in_study", "_last_window")
_SPELLINGS = {str: "%s", bool: "%d", float: "%.10g"}  # so 120.0 is written as 120
_OWN = {
    name: it for name, it in TrialRow.__annotations__.items() if not name.endswith(_LATER_COLUMNS)
}
_OWN_CELLS = itemgetter(*map(TrialRow._fields.index, _OWN))
_LINE = ",".join(_SPELLINGS[_OWN[it]] if it in _OWN else "%%s" for it in TrialRow._fields) + "\n"


class Fact(IntFlag):
    """What a window means for the person's other rows."""

    BRUSHED = 1
    MISSED = 2
    TREATED = 4
    APP_OPENED = 8
    DECIDED = 16


class WindowText(NamedTuple):
    window: int
    facts: int
    text: str  # its lines of one table


def dictionary() -> str:
    """What each column of each table means, as CSV."""
    return files(__package__).joinpath("dictionary.csv").read_text("utf-8")


def table(kind: str, people: Iterable[tuple[str, Sequence[Summary]]]) -> Iterator[str]:
    """As CSV, by person and then by time. `kind` is trial or events."""
    return table_from_texts(
        kind, ((name, [_window_text(kind, it) for it in own]) for name, own in people)
    )


def table_from_texts(
    kind: str, people: Iterable[tuple[str, Sequence[tuple[int, int, str]]]]
) -> Iterator[str]:
    yield from csv_lines(TrialRow._fields if kind == "trial" else EVENT_COLUMNS, [])
    for name, windows in people:
        cell = "".join(csv_lines([name], [])).removesuffix("\n")
        if kind == "trial":
            yield "".join(_trial_lines(cell, windows))
        else:
            yield "".join(f"{cell},{line}\n" for *_, text in windows for line in text.split())


def trial_row(summary: Summary) -> TrialRow:
    """The receiver may have added `conflict`, `excluded` and `missing` to the summary."""
    window, outcome, decision = summary["window"], summary["outcome"], summary.get("decision", {})
    listed, observed = summary.get("brushings", []), outcome != Outcome.UNOBSERVED
    brushings = list(filter(is_dated, listed)) if outcome == Outcome.BRUSHED else []
    all_counted = observed and not any(it.get("cut_short") or not is_dated(it) for it in listed)
    randomised = 0 < decision.get("probability", 0) < 1
    eligible = randomised and decision["available"]
    # Even with a brushing: to keep only the gaps that caught one would bias the outcome upward.
    seen = observed and summary["watched"] == Watch.WHOLE and not summary.get("missing")
    why_not, delivery = _why_unavailable(summary, eligible, seen), _delivery(decision)
    delivered = delivery in (Delivered.CONFIRMED, Delivered.ASSUMED)
    followed_up = decision.get("follow_up_result") == Result.SENT
    return TrialRow(
        participant=_LATER,
        decision_point=_LATER,
        window_start=wall_time(window).isoformat(),
        available=not why_not,
        unavailable_because=why_not,
        probability=decision["probability"] if randomised else _STAND_IN_PROBABILITY,
        treatment=not why_not and decision["treatment"],
        delivered=delivered,
        followed_up=followed_up,
        outcome=outcome,
        observed=observed,
        brushed=bool(brushings),
        brushed_in_time=bool(decision) and any(_in_time(window, it, decision) for it in brushings),
        timestamp=brushings[0]["start"][_WALL_CLOCK] if brushings else "",
        duration_s=sum(it.get("duration_s", 0) for it in brushings),
        duration_known=all_counted and all("duration_s" in it for it in brushings),
        high_pressure_s=sum(it.get("high_pressure_s", 0) for it in brushings),
        day_in_study=_LATER,
        evening=is_evening(window),
        weekend=is_weekend(window),
        usual_h=decision.get("usual_h", 0),
        candidate_h=decision.get("candidate_h", 0),
        forecast_mean_h=decision.get("mean_h", 0),
        forecast_sd_h=decision.get("sd_h", 0),
        brushed_last_window=_LATER,
        missed_last_window=_LATER,
        treated_last_window=_LATER,
        app_opened_last_window=_LATER,
        observed_last_window=_LATER,
        eligible=eligible,
        drawn=eligible and decision["treatment"],
        outcome_seen=seen,
        watched=summary["watched"],
        dropped_out=False,
        marked_missing=bool(summary.get("missing")),
        conflict=summary.get("conflict", "none"),
        decided=bool(decision),
        probability_known=randomised,
        forecast_known="mean_h" in decision and "sd_h" in decision,
        pressure_known=all_counted and all("high_pressure_s" in it for it in brushings),
        clock_unchecked=any(it.get("clock_unchecked") for it in (summary, *brushings)),
        delivery=delivery,
        sent_at=decision.get("sent_at", "")[_WALL_CLOCK] if delivered else "",
        silent=delivered and decision.get("silent", False),
        silent_known=delivered and "silent" in decision,
        follow_up_sent_at=decision.get("follow_up_sent_at", "")[_WALL_CLOCK],
        timing=decision.get("timing", _UNKNOWN),
        tolerance_h=decision.get("tolerance_h", 0),
        bundle=decision.get("bundle", _UNKNOWN),
        source=brushings[0].get("source", _UNKNOWN) if brushings else "none",
    )


def trial_text(row: TrialRow) -> str:
    """No cell needs quotes: a summary's words hold no comma, quote or percent sign."""
    return _LINE % _OWN_CELLS(row)


def events_text(summary: Summary) -> str:
    lines = []
    for it in filter(is_dated, summary.get("brushings", [])):
        duration_s = f"{it['duration_s']:.10g}" if "duration_s" in it else ""
        lines.append(f"{it['start'][_WALL_CLOCK]},{duration_s},{it.get('clock_unchecked', 0):d}")
    return "\n".join(lines)


def facts_of(summary: Summary) -> int:
    outcome, decision = summary["outcome"], summary.get("decision", {})
    holds = (  # in the order of `Fact`
        outcome == Outcome.BRUSHED,
        outcome == Outcome.MISSED,
        decision.get("treatment"),
        summary.get("app_opened"),
        decision,
    )
    return sum(1 << place for place, it in enumerate(holds) if it)


def _window_text(kind: str, summary: Summary) -> WindowText:
    text = trial_text(trial_row(summary)) if kind == "trial" else events_text(summary)
    return WindowText(summary["window"], facts_of(summary), text)


def _trial_lines(name: str, windows: Sequence[tuple[int, int, str]]) -> Iterator[str]:
    """From the first decision. What the brush held from before then is no part of the trial."""
    first = next((window for window, facts, _ in windows if Fact.DECIDED in Fact(facts)), None)
    if first is None:
        return
    stop, known = windows[-1][0] + 1, {window: (facts, text) for window, facts, text in windows}
    brushed = (window for window, facts, _ in reversed(windows) if Fact.BRUSHED in Fact(facts))
    unused_from = max(next(brushed, 0) + 1, first)
    dropped_from = unused_from if stop - unused_from > AWAY_WINDOWS else stop
    last = known.get(first - 1, (0, ""))[0]
    for window in range(first, stop):
        facts, text = known.get(window) or (0, _unheard(window))
        if window >= dropped_from:
            facts, text = facts & ~Fact.MISSED.value, _dropped_out(text)
        yield text % (name, window - first + 1, window // 2 - first // 2, *_LAST_WINDOW[last])
        last = facts


def _last_window(facts: Fact) -> list[str]:
    own = (Fact.BRUSHED, Fact.MISSED, Fact.TREATED, Fact.APP_OPENED, Fact.BRUSHED | Fact.MISSED)
    return ["1" if facts & it else "0" for it in own]


_LAST_WINDOW = [_last_window(Fact(facts)) for facts in range(2 ** len(Fact))]


def _unheard(window: int) -> str:
    summary = {"window": window, "outcome": Outcome.UNOBSERVED, "watched": Watch.NONE}
    return trial_text(trial_row(summary))


def _dropped_out(text: str) -> str:
    """An unused brush looks missed if it broadcasts and unobserved if not. Neither is known."""
    row = dict(zip(TrialRow._fields, text.split(","), strict=True))
    unknown = ("available", "treatment", "observed", "outcome_seen")
    row |= dict.fromkeys((*unknown, "duration_known", "pressure_known"), "0")
    row |= {"outcome": Outcome.UNOBSERVED, "dropped_out": "1"}
    if row["unavailable_because"] in ("", "not_watched"):
        row["unavailable_because"] = "dropped_out"
    return ",".join(row.values())


def _in_time(window: int, brushing: dict[str, Any], decision: dict[str, Any]) -> bool:
    hour = hour_in(window, datetime.fromisoformat(brushing["start"]))
    return 0 < round((hour - decision["candidate_h"]) * 3600) <= decision["tolerance_h"] * 3600


def _delivery(decision: dict[str, Any]) -> Delivered:
    if (result := decision.get("result")) != Result.SENT:
        return Delivered.FAILED if result == Result.FAILED else Delivered.NOT_SENT
    if not (statuses := decision.get("deliveries")):
        return Delivered.ASSUMED
    if reached := {name for name, status in statuses.items() if status in REACHED}:
        return Delivered.PRINTED if reached == {PRINTED} else Delivered.CONFIRMED
    under_way = {Status.WAITING, Status.SENDING} & set(statuses.values())
    return Delivered.UNKNOWN if under_way else Delivered.FAILED


def _why_unavailable(summary: Summary, eligible: bool, seen: bool) -> str:
    if not (decision := summary.get("decision", {})).get("available"):
        return decision.get("result", "not_running")
    if not eligible:
        return "not_randomised"
    if summary.get("excluded"):
        return "conflict"
    if summary.get("missing"):
        return "marked_missing"
    return "" if seen else "not_watched"
