"""Everyone with their concerns, and the part of them that a coordinator asks to see."""

import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from edge_agent.collector import RUN_IN_DAYS
from edge_agent.collector.archive import Archive
from edge_agent.collector.concerns import CONCERNS, Finding, Urgency, findings
from edge_agent.collector.reading import standings
from edge_agent.collector.recent import DAY_S, Recent
from edge_agent.collector.standing import Standing, Status

PAGE_SIZE = 50
_RANKS = {it.code: rank for rank, it in enumerate(CONCERNS)}


class Assessed(NamedTuple):
    recent: Recent
    findings: list[Finding]

    @classmethod
    def of(cls, standing: Standing, now: float, run_in_days: int = RUN_IN_DAYS) -> "Assessed":
        return cls(recent := Recent(standing, now, run_in_days), findings(recent))

    @property
    def name(self) -> str:
        return self.recent.standing.participant

    @property
    def urgency(self) -> Urgency | None:
        return self.findings[0].concern.urgency if self.findings else None

    def groups(self) -> list[str]:
        """The filters that show them."""
        if not self.findings:
            return [self.recent.status]
        codes = [it.concern.code for it in self.findings]
        return [self.recent.status, self.findings[0].concern.urgency, *codes]

    def to_json(self) -> dict[str, Any]:
        recent, heard_at = self.recent, self.recent.standing.heard_at
        observed, expected = recent.completeness()
        return {
            "participant": self.name,
            "days_since_heard": heard_at and round(max(recent.now - heard_at, 0) / DAY_S, 1),
            "battery": recent.battery,
            "observed": observed,
            "expected": expected,
            "concerns": [it.concern.code for it in self.findings],
            "status": recent.status,
            "brushed_share": _brushed_share(self),
            "urgency": self.urgency,
            "details": [
                {"code": it.code, "urgency": it.urgency, "evidence": evidence, "advice": it.advice}
                for it, evidence in self.findings
            ],
        }


def overview(archive: Archive, now: float, run_in_days: int = RUN_IN_DAYS) -> list[Assessed]:
    """By name."""
    return [Assessed.of(it, now, run_in_days) for it in standings(archive)]


def group_sizes(everyone: Sequence[Assessed]) -> Counter[str]:
    return Counter(group for it in everyone for group in it.groups())


def by_urgency(it: Assessed) -> int:
    if it.findings:
        return _RANKS[it.findings[0].concern.code]
    return len(_RANKS) + (it.recent.status is not Status.ACTIVE)


def _brushed_share(it: Assessed) -> float | None:
    brushed, observed = it.recent.brushing()
    return round(brushed / observed, 3) if observed else None


ORDERS: dict[str, Callable[[Assessed], Any]] = {
    "urgency": by_urgency,
    "name": lambda it: it.name.casefold(),
    "brushing": lambda it: math.inf if (share := _brushed_share(it)) is None else share,
    "heard": lambda it: it.recent.standing.heard_at or 0,
}


class Listing(NamedTuple):
    rows: list[Assessed]
    total: int
    page: int
    pages: int


def listing(
    everyone: Sequence[Assessed], search: str, group: str, order: str, page: int
) -> Listing:
    """A page past the end is the last, since the list may have shrunk."""
    if group:
        everyone = [it for it in everyone if group in it.groups()]
    if wanted := _folded(search):
        everyone = [it for it in everyone if wanted in _folded(it.name)]
    pages = max(math.ceil(len(everyone) / PAGE_SIZE), 1)
    page = min(max(page, 1), pages)
    rows = sorted(everyone, key=ORDERS[order])[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
    return Listing(rows, len(everyone), page, pages)


def _folded(text: str) -> str:
    """So that "zoe" finds Zoë."""
    text = " ".join(unicodedata.normalize("NFKD", text.casefold()).split())
    return text if text.isascii() else "".join(it for it in text if not unicodedata.combining(it))
