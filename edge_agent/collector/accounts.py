"""An account is one summary, as one kit gave it. Several accounts of a window make one reading."""

import hashlib
from collections.abc import Iterable, Sequence
from datetime import datetime
from enum import StrEnum
from operator import attrgetter
from typing import Any, NamedTuple

from edge_agent.agent.summary import WATCH_ORDER, Summary, is_dated
from edge_agent.routine.brushing import Brushing
from edge_agent.routine.merge import are_one
from edge_agent.routine.windows import Outcome, Watch

_Brushings = list[dict[str, Any]]


class Account(NamedTuple):
    window: int
    kit: str  # its log's id, a dot, and what tells it from that log's clones
    revision: int
    digest: int
    first_token: str | None
    since: int | None
    summary: Summary


class Conflict(StrEnum):
    TWO_DRAWS = "two_draws"
    BRUSHED_OR_MISSED = "brushed_or_missed"


def digest_of(first: str, *rest: str) -> int:
    """Those with one `first` lie together, so a kit's backlog touches few pages of an index."""
    place = hashlib.blake2b(first.encode(), digest_size=3).digest()
    whole = hashlib.blake2b(" ".join((first, *rest)).encode(), digest_size=5).digest()
    return int.from_bytes(place + whole, signed=True)


def one_kit(accounts: Iterable[Account]) -> Summary:
    """A kit's last word on a window, with whatever it has forgotten and not taken back.

    So its corrections hold, and a restore from any kind of backup loses nothing.
    """
    first, *later = sorted(accounts, key=attrgetter("revision", "digest"))
    known = first.summary
    for account in later:
        known = _revised(known, account.summary)
    return known


def several_kits(summaries: Sequence[Summary]) -> Summary:
    """Every brushing that any of them saw, and any reminder that any of them sent."""
    known, *others = summaries
    for summary in others:
        known = _joined(known, summary, known.get("brushings", []), summary.get("brushings", []))
    return known


def conflict_in(summaries: Sequence[Summary]) -> Conflict | None:
    """Even two draws that agree are not one draw at the stated probability."""
    if len(summaries) < 2:
        return None
    draws = [it["decision"] for it in summaries if it.get("decision", {}).get("available")]
    if any(it != draws[0] for it in draws):
        return Conflict.TWO_DRAWS
    if {Outcome.BRUSHED, Outcome.MISSED} <= {it["outcome"] for it in summaries}:
        return Conflict.BRUSHED_OR_MISSED
    return None


def _revised(old: Summary, new: Summary) -> Summary:
    had, has = old.get("brushings", []), new.get("brushings", [])
    earlier, taken_back = old.get("retracts", {}), _retractions(old, new)
    gone = set(taken_back.get("brushings", []))
    # A log that knew of a retraction would repeat it, so this one has the brushing from a backup.
    stale = set(earlier.get("brushings", [])) - gone if "format" in new else set()
    kept = [it for it in had if it["start"] not in gone]
    joined = _joined(old, new, kept, [it for it in has if it["start"] not in stale])
    if taken_back.get("watched"):
        joined["watched"] = new["watched"]
        if joined["outcome"] != Outcome.BRUSHED and new["outcome"] != Outcome.BRUSHED:
            joined["outcome"] = new["outcome"]
    if "format" in new:
        joined["retracts"] = {"brushings": sorted(gone | stale)}
    return joined


def _retractions(old: Summary, new: Summary) -> dict[str, Any]:
    """Format 1 does not say. It replaces the last, unless it shows that it has forgotten."""
    if "format" in new:
        return new.get("retracts", {})
    less_watched = new["watched"] != Watch.LOST and _watch_rank(new) < _watch_rank(old)
    if less_watched or _decision_rank(new) < _decision_rank(old):
        return {}
    return {"brushings": [it["start"] for it in old.get("brushings", [])], "watched": True}


def _joined(old: Summary, new: Summary, had: _Brushings, has: _Brushings) -> Summary:
    """`had` and `has` are those of their brushings that still count."""
    brushings, watched = _union(had, has), max(new, old, key=_watch_rank)["watched"]
    said = {it["outcome"] for it, own in ((old, had), (new, has)) if own or "brushings" not in it}
    if Outcome.BRUSHED in said:
        outcome = Outcome.BRUSHED
    elif Outcome.MISSED in said and all(map(is_dated, brushings)):
        outcome = Outcome.MISSED
    else:
        outcome = Outcome.UNOBSERVED
    joined = new | {"outcome": outcome, "watched": watched, "brushings": brushings}
    joined["app_opened"] = old.get("app_opened") or new.get("app_opened")
    joined["decision"] = max(new, old, key=_decision_rank).get("decision")
    return {name: value for name, value in joined.items() if value}


def _union(had: _Brushings, has: _Brushings) -> _Brushings:
    """Each of one list is the same brushing as at most one of the other."""
    left, united = list(had), []
    for each in has:
        exact = (it for it in left if it["start"] == each["start"])
        near = (it for it in left if are_one(_as_brushing(it), _as_brushing(each)))
        if twin := next(exact, None) or next(near, None):
            left.remove(twin)
        united.append(max(each, twin or each, key=_fullness))
    return sorted(united + left, key=lambda it: datetime.fromisoformat(it["start"]))


def _as_brushing(listed: dict[str, Any]) -> Brushing:
    brush = "a brush" if listed.get("source") in ("heard", "stored") else None
    return Brushing(datetime.fromisoformat(listed["start"]), listed.get("duration_s"), brush)


def _fullness(it: dict[str, Any]) -> tuple[float, ...]:
    sure = not it.get("time_uncertain"), not it.get("cut_short"), it.get("source") != "added"
    return bool(it.get("corrected")), *sure, it.get("duration_s", 0), len(it)


def _watch_rank(summary: Summary) -> int:
    return WATCH_ORDER.index(summary["watched"])


def _decision_rank(summary: Summary) -> tuple[bool, ...]:
    """A reminder that was sent cannot be unsent, nor a draw undrawn."""
    decision = summary.get("decision", {})
    return *(bool(decision.get(it)) for it in ("treatment", "available", "result")), bool(decision)
