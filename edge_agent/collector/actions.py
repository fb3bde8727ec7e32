"""The log of what coordinators did, and the enrolment that one participant's actions add up to."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum
from typing import Any, NamedTuple

import sqlalchemy as sql

from edge_agent.collector.schema import actions
from edge_agent.routine.periods import day_windows, window_name

RECEIVER = "the receiver"  # who did what no person did


class Kind(StrEnum):
    """Each with its details. A day is ISO text."""

    ENROL = "enrol"  # any of consent, start and end
    WITHDRAW = "withdraw"  # on, which is None to undo it
    TOKEN = "token"  # token, its tag; or researcher, a name
    REVOKE = "revoke"  # nothing; or researcher
    SWAP = "swap"  # on, which is None to undo the last; and a new token's tag, or a known kit
    MISSING = "missing"  # first, last and reason, which is None to undo it
    SETTLE = "settle"  # window, and the kit to believe or None
    IMPORT = "import"  # kit
    REUSED = "reused"  # kit, and the first window that was not somebody else's
    ERASE = "erase"


class Action(NamedTuple):
    id: int
    at: int
    by: str
    participant: str | None
    kind: str
    details: dict[str, Any]

    def describe(self) -> str:
        """What was done, to follow the name of who did it."""
        said, who = self.details, self.participant or self.details.get("researcher")
        match self.kind:
            case Kind.ENROL:
                dates = ", ".join(f"{name} {day or 'removed'}" for name, day in said.items())
                return f"enrolled {who}" + f" ({dates})" * bool(dates)
            case Kind.WITHDRAW:
                return f"withdrew {who} from {said['on']}" if said["on"] else f"reinstated {who}"
            case Kind.TOKEN:
                return f"issued a token to {who}"
            case Kind.REVOKE:
                return f"revoked the token of {who}"
            case Kind.SWAP if said["on"] is None:
                return f"undid the last swap of {who}"
            case Kind.SWAP:
                return f"swapped the kit of {who} on {said['on']}"
            case Kind.MISSING:
                mark = f"missing ({said['reason']})" if said["reason"] else "not missing"
                return f"marked {who} as {mark} from {said['first']} to {said['last']}"
            case Kind.SETTLE:
                winner = f"the kit {said['kit']}" if said["kit"] else "neither kit"
                return f"settled {window_name(said['window'])} of {who} for {winner}"
            case Kind.IMPORT:
                return f"imported a file for {who}"
            case Kind.REUSED:
                until = window_name(said["window"])
                return f"found that a kit of {who} was somebody else's before {until}"
        return "erased a participant"


class Token(NamedTuple):
    order: int
    issued_at: int | None  # a released receiver did not record it


class Swap(NamedTuple):
    order: int
    on: date
    token: str | None
    kit: str | None


@dataclass
class Enrolment:
    consent: date | None = None
    start: date | None = None
    end: date | None = None  # the last day in the study
    withdrawn: date | None = None  # the first day out of it
    revoked: bool = False
    tokens: dict[str, Token] = field(default_factory=dict)  # by tag, oldest first
    swaps: list[Swap] = field(default_factory=list)
    reused: dict[str, int] = field(default_factory=dict)  # by kit
    marked: list[tuple[range, str | None]] = field(default_factory=list)
    settled: dict[int, str | None] = field(default_factory=dict)  # by window

    @classmethod
    def of(cls, own: Iterable[Action]) -> "Enrolment":
        enrolment = cls()
        for action in sorted(own, key=lambda it: it.id):
            enrolment._apply(action)
        return enrolment

    @property
    def first_day(self) -> date | None:
        return self.start or self.consent

    @property
    def windows(self) -> range:
        return day_windows(self.first_day, self.end, before=self.withdrawn)

    def why_missing(self, window: int) -> str | None:
        return next((reason for span, reason in reversed(self.marked) if window in span), None)

    def last_day_of(self, token: str | None) -> date | None:
        """For the kit with that token, which a swap may have replaced."""
        own = self.tokens.get(token or "")
        swapped = (it.on for it in self.swaps if own and it.token and it.order > own.order)
        return min(filter(None, (self.end, *swapped)), default=None)

    def _apply(self, action: Action) -> None:
        details = action.details
        if tag := details.get("token"):
            self.tokens[tag] = Token(action.id, None if action.by == RECEIVER else action.at)
            self.revoked = False
        match action.kind:
            case Kind.ENROL:
                for name, day in details.items():
                    setattr(self, name, _day(day))
            case Kind.WITHDRAW:
                self.withdrawn = _day(details["on"])
            case Kind.REVOKE:
                self.revoked = True
            case Kind.SWAP if details["on"] is None:
                del self.tokens[self.swaps.pop().token or ""]
            case Kind.SWAP:
                on = date.fromisoformat(details["on"])
                self.swaps.append(Swap(action.id, on, tag, details.get("kit")))
            case Kind.MISSING:
                span = day_windows(_day(details["first"]), _day(details["last"]))
                self.marked.append((span, details["reason"]))
            case Kind.SETTLE:
                self.settled[details["window"]] = details["kit"]
            case Kind.REUSED:
                self.reused[details["kit"]] = details["window"]


def record(
    db: sql.Connection,
    by: str,
    now: float,
    done: Iterable[tuple[str | None, Kind, dict[str, Any]]],
) -> None:
    """Each is a participant, what was done, and its details."""
    shared = {"at": int(now), "done_by": by}
    rows = [
        shared | {"participant": name, "kind": kind.value, "details": json.dumps(it, default=str)}
        for name, kind, it in done
    ]
    if rows:
        db.execute(actions.insert(), rows)


_OF = actions.select().where(actions.c.participant.in_(sql.bindparam("names", expanding=True)))


def enrolments(db: sql.Connection, names: Collection[str]) -> dict[str, Enrolment]:
    own = defaultdict(list)
    for row in db.execute(_OF, {"names": list(names)}):
        own[row.participant].append(_action(row))
    return {name: Enrolment.of(own[name]) for name in names}


def logged(db: sql.Connection, name: str | None) -> list[Action]:
    """Oldest first: one participant's, or all."""
    query = actions.select().order_by(actions.c.id)
    rows = db.execute(query.where(actions.c.participant == name) if name else query)
    return list(map(_action, rows))


def _action(row: Any) -> Action:
    *plain, details = row
    return Action._make([*plain, json.loads(details)])


def _day(text: str | None) -> date | None:
    return date.fromisoformat(text) if text else None
