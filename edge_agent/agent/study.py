"""Which windows belong to a study: only those may leave the device, or be randomised."""

from datetime import date
from enum import StrEnum
from itertools import pairwise
from typing import Any, NamedTuple

from edge_agent.agent.log import Log
from edge_agent.config import Config
from edge_agent.routine.periods import ALL_WINDOWS, day_windows, overlap
from edge_agent.store.memberships import Membership
from edge_agent.system.tokens import tag_of

_A_DAY = 2  # windows


class Ended(StrEnum):
    REVOKED = "revoked"
    ERASED = "erased"


class Terms(NamedTuple):
    """What the receiver last said to the kit's present token."""

    start: date | None = None
    end: date | None = None
    withdrawn: date | None = None
    tokens: tuple[str, ...] = ()  # the tags of all this participant's
    ended: Ended | None = None

    @classmethod
    def from_json(cls, said: Any) -> "Terms":
        """Raises `ValueError`, `TypeError` or `AttributeError` if it is something else."""
        start, end, withdrawn = (
            date.fromisoformat(said[name]) if said.get(name) else None
            for name in ("start", "end", "withdrawn")
        )
        ended = Ended(said["ended"]) if said.get("ended") else None
        return cls(start, end, withdrawn, tuple(map(str, said.get("tokens", ()))), ended)

    def to_json(self) -> dict[str, Any]:
        named = self._asdict().items()
        return {name: it.isoformat() if isinstance(it, date) else it for name, it in named if it}


class Study:
    """Call it inside a transaction."""

    def __init__(self, log: Log) -> None:
        self._log, self._table, self.outbox = log, log.store.memberships, log.store.outbox

    def follow_settings(self) -> None:
        """A change of participant or token applies from the first window that is not yet used."""
        known, new = self._table.all(), _membership(self._log.config, self._table.first_unused())
        if not known and new.in_trial and new.first:
            new = new._replace(first=self._first_in_trial(new.first), inferred=True)
        if not known or known[-1][1:4] != new[1:4]:
            self._table.put(new)

    def note_sync(self, window: int) -> None:
        """A host that never asks for reminders makes no decision to show when it joined."""
        if (current := self._table.all()[-1]).synced_in is None and current.in_trial:
            self._table.put(current._replace(synced_in=window))

    def terms(self) -> Terms | None:
        """None until the receiver has answered to this token."""
        said, token = self._table.terms(), self._log.config.upstream_token
        return Terms.from_json(said) if token and said.get("to") == tag_of(token) else None

    def learn(self, terms: Terms) -> None:
        self._table.save_terms(terms.to_json() | {"to": self._table.all()[-1].token})

    def may_randomise(self, window: int) -> bool:
        terms = self.terms() or Terms()
        return not terms.ended and window in self._enrolled(terms)

    def windows(self, *, before_joining: bool = False) -> list[range]:
        """Those that the study may have. With no start date, they begin when the kit joined it."""
        terms, config = self.terms() or Terms(), self._log.config
        if terms.ended is Ended.ERASED:
            return []
        has_start, spans = before_joining or config.study_start or terms.start, list[range]()
        last = None  # the membership before, if its windows count
        for membership, span, is_own in self._spans():
            if not (is_own and (has_start or membership.in_trial)):
                last = None
                continue
            if not (has_start or (last and last.is_named)):
                # A kit may lie on a shelf between a test and its first participant.
                spans += [span[:_A_DAY]] if last else []
                span = range(self._joined(membership), span.stop)
            spans.append(span)
            last = membership if span else None
        return [it for span in spans if (it := overlap(span, self._enrolled(terms)))]

    def held_back(self) -> list[range]:
        """Those lived under another token or participant, who may have been somebody else."""
        return [span for it, span, is_own in self._spans() if it.in_trial and not is_own]

    def claim_all(self) -> None:
        """Every earlier token and participant was this person's."""
        current = (known := self._table.all())[-1]
        for it in known:
            claimed = it._replace(participant=current.participant, token=current.token)
            self._table.put(claimed if it.is_named else it)

    def kit(self) -> dict[str, Any]:
        """What lets a receiver tell this kit from its clones, and when it came to this person."""
        own = [it for it, _, is_own in self._spans() if is_own]
        named = [it for it in own if it.token] or [it for it in own if it.participant]
        if not named:
            return {}
        first, joined = named[0], self._joined(named[0])
        since = joined if joined in ALL_WINDOWS and not first.inferred else None
        said = {"token": own[-1].token, "first_token": first.token, "since": since}
        return {name: it for name, it in said.items() if it}

    def rings_alarms(self) -> bool:
        return self._table.has_alarms()

    def _enrolled(self, terms: Terms) -> range:
        config = self._log.config
        own = day_windows(config.study_start, config.study_end)
        return overlap(own, day_windows(terms.start, terms.end, before=terms.withdrawn))

    def _spans(self) -> list[tuple[Membership, range, bool]]:
        """Each membership, its windows, and whether it was the present person's."""
        known, vouched = self._table.all(), (self.terms() or Terms()).tokens
        current, bounds = (
            known[-1],
            pairwise([0, *(it.first for it in known[1:]), ALL_WINDOWS.stop]),
        )
        spans, is_own = [], True
        for it, (first, stop) in reversed(list(zip(known, bounds, strict=True))):
            if it.token and current.token:
                is_own = it.token == current.token or it.token in vouched
            elif it.token or (it.participant and current.participant):
                # A token outranks a participant, which may have been left as it was.
                is_own = it.participant == current.participant and (is_own or not current.token)
            spans.append((it, range(first, stop), is_own))
        return spans[::-1]

    def _joined(self, membership: Membership) -> int:
        signs = self._table.first_decided(membership.first), membership.synced_in
        return max(membership.first, min(filter(None, signs), default=ALL_WINDOWS.stop))

    def _first_in_trial(self, otherwise: int) -> int:
        """In a log from before memberships. A study's id or token is part of a decision's salt."""
        brushes = [brush.address for brush in self._log.store.brushes.all()]
        plain = ("", self._log.digest(*brushes))
        for decision in self._log.store.decisions.all():
            chance = decision.inputs.probability
            if decision.inputs.salt not in plain or (chance is not None and chance < 1):
                return decision.window
        return otherwise


def _membership(config: Config, first: int) -> Membership:
    token = config.upstream_token and tag_of(config.upstream_token)
    return Membership(first, config.in_trial, config.participant, token)
