"""What a coordinator can do to a study. Each call is one transaction, and is logged."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, NamedTuple

import sqlalchemy as sql

from edge_agent.collector import names, schema
from edge_agent.collector.access import Role, add_tokens, end_tokens
from edge_agent.collector.accounts import digest_of
from edge_agent.collector.actions import Enrolment, Kind, Swap, enrolments, record
from edge_agent.collector.archive import Archive
from edge_agent.collector.reading import conflicts_of, kits_known
from edge_agent.collector.records import accounts_of, batches, put, refresh
from edge_agent.config.checks import check_setting, check_text
from edge_agent.errors import InputError, StoreError
from edge_agent.routine.periods import window_name
from edge_agent.system.tokens import tag_of

Dates = Mapping[str, date | None]  # any of consent, start, end and withdrawn; None removes one
_Done = list[tuple[str | None, Kind, dict[str, Any]]]


class Issued(NamedTuple):
    tokens: dict[str, str]
    ended: dict[str, bool]  # who had a working token, and whether a kit had used it


class Enrolled(NamedTuple):
    new: list[str]
    changed: list[str]
    unchanged: list[str]


@dataclass(frozen=True)
class Coordinator:
    """`by` is who they are. A mistake raises `InputError` or `ConfigError`, and changes nothing."""

    archive: Archive
    by: str
    clock: Callable[[], float] = time.time

    def issue(self, typed: Sequence[str], role: Role = Role.DEVICE) -> Issued:
        """A new token for each, in place of any that they had."""
        with self._acting() as (db, done):
            if role is Role.DEVICE:
                who = names.known_or_new(db, typed)
            else:
                who = list(dict.fromkeys(check_setting("participant", it) for it in typed))
            ended, issued = end_tokens(db, who, role), add_tokens(db, who, role)
            for name, token in issued.items():
                done.append(_about(name, role, Kind.TOKEN, {"token": tag_of(token)}))
        return Issued(issued, ended)

    def revoke(self, typed: str, role: Role = Role.DEVICE) -> None:
        """A participant's files are refused too, until they have a new token."""
        with self._acting() as (db, done):
            name = check_setting("participant", typed)
            if not end_tokens(db, [name], role):
                raise InputError(
                    f"no {role} called {name!r} has a token; `collect tokens` lists them"
                )
            done.append(_about(name, role, Kind.REVOKE, {}))

    def enrol(self, people: Mapping[str, Dates]) -> Enrolled:
        """Add them, or change their dates. A date that is not given stays as it is."""
        given = {check_setting("participant", name): dates for name, dates in people.items()}
        result = Enrolled([], [], [])
        with self._acting() as (db, done):
            known = set(names.everyone(db))
            for some in batches(names.known_or_new(db, given)):
                for name, old in enrolments(db, some).items():
                    changed: dict[str, Any] = {
                        key: day for key, day in given[name].items() if getattr(old, key) != day
                    }
                    _check_dates(name, replace(old, **changed))
                    listed = result.changed if changed else result.unchanged
                    (listed if name in known else result.new).append(name)
                    dates = {key: day for key, day in changed.items() if key != "withdrawn"}
                    if dates or name not in known:
                        done.append((name, Kind.ENROL, dates))
                    if "withdrawn" in changed:
                        done.append((name, Kind.WITHDRAW, {"on": changed["withdrawn"]}))
        return result

    def withdraw(self, typed: str, on: date | None = None) -> date:
        """Nothing from that day on is taken in or exported. Returns the day.

        With none, it is today, unless they were withdrawn earlier.
        """
        with self._acting() as (db, done):
            name, today = names.known(db, typed), date.fromtimestamp(self.clock())
            before = enrolments(db, [name])[name].withdrawn
            if (day := on or min(before or today, today)) != before:
                done.append((name, Kind.WITHDRAW, {"on": day}))
        return day

    def reinstate(self, typed: str) -> None:
        """Undo a withdrawal."""
        with self._acting() as (db, done):
            name = names.known(db, typed)
            if enrolments(db, [name])[name].withdrawn:
                done.append((name, Kind.WITHDRAW, {"on": None}))

    def swap(self, typed: str, on: date) -> str:
        """A token for the kit that takes over on that day. The old kit can still send its past."""
        with self._acting() as (db, done):
            name = names.known(db, typed)
            if waiting := _unheard_swap(db, name):
                raise InputError(
                    f"the kit that was to serve {name!r} from {waiting.on} has not been heard yet; "
                    "`collect swap --undo` cancels that swap"
                )
            token = add_tokens(db, [name], Role.DEVICE)[name]
            done.append((name, Kind.SWAP, {"on": on, "token": tag_of(token)}))
        return token

    def undo_swap(self, typed: str) -> None:
        """Cancel the last swap and end its token, if its kit has not been heard."""
        with self._acting() as (db, done):
            name, tokens = names.known(db, typed), schema.tokens
            if not (waiting := _unheard_swap(db, name)):
                raise InputError(f"{name!r} has no swap that waits for its kit; see `collect kits`")
            theirs = tokens.c.name == name, tokens.c.hash.startswith(waiting.token)
            db.execute(tokens.update().where(*theirs).values(revoked=True))
            done.append((name, Kind.SWAP, {"on": None}))

    def date_swap(self, typed: str, kit: int, on: date) -> None:
        """Say on which day a kit that has been heard took over. `kit` is its number, from 1."""
        with self._acting() as (db, done):
            name = names.known(db, typed)
            done.append((name, Kind.SWAP, {"on": on, "kit": _kit_id(db, name, kit)}))

    def mark_missing(self, typed: str, first: date, last: date, reason: str | None) -> None:
        """Those days' outcomes cannot be trusted. With no reason, they can again."""
        if last < first:
            raise InputError(f"the period ends on {last}, before it begins on {first}")
        reason = None if reason is None else check_text("the reason", reason)
        with self._acting() as (db, done):
            details = {"first": first, "last": last, "reason": reason}
            done.append((names.known(db, typed), Kind.MISSING, details))

    def settle(self, typed: str, windows: range | None, kit: int | None) -> int:
        """Believe that kit or, with None, neither. Returns how many conflicts that settles.

        They are all those in the windows or, with None, all that are open.
        """
        with self._acting() as (db, done):
            name = names.known(db, typed)
            believed = None if kit is None else _kit_id(db, name, kit)
            for it in conflicts_of(db, name, settled_too=windows is not None):
                if windows is None or it.window in windows:
                    if kit is not None and kit not in it.accounts:
                        raise InputError(f"kit {kit} says nothing of {window_name(it.window)}")
                    done.append((name, Kind.SETTLE, {"window": it.window, "kit": believed}))
            if not done:
                raise InputError(f"{name!r} has no such conflict; `collect conflicts` lists them")
        return len(done)

    def erase(self, typed: str) -> None:
        """Leaves only that somebody was erased, and digests by which to refuse their old files."""
        with self._acting() as (db, done):
            name = names.known(db, typed)
            own = accounts_of(db, [name])[name]
            digests = {it.digest for it in own if "brushings" in it.summary}
            digests.add(digest_of(names.likeness(name)))
            put(db, schema.erased, [(it,) for it in sorted(digests)], replacing=False)
            for table in (schema.accounts, schema.actions, schema.windows, schema.participants):
                db.execute(table.delete().where(table.c.participant == name))
            tokens = schema.tokens
            theirs = tokens.c.name == name, tokens.c.role == Role.DEVICE.value
            blank = {"name": "", "revoked": True, "log": None, "minute": 0, "calls": 0}
            db.execute(tokens.update().where(*theirs).values(blank))
            done.append((None, Kind.ERASE, {}))
        try:
            self.archive.scrub()
        except StoreError as error:
            problem = f"{name!r} is erased, but the database's free space may hold traces ({error})"
            raise StoreError(f"{problem}; run VACUUM on it") from None

    @contextmanager
    def _acting(self) -> Iterator[tuple[sql.Connection, _Done]]:
        done: _Done = []
        with self.archive.transaction(alone=True) as db:
            yield db, done
            record(db, check_setting("name", self.by), self.clock(), done)
            refresh(db, (name for name, *_ in done if name))


def _about(
    name: str, role: Role, kind: Kind, details: dict[str, Any]
) -> tuple[str | None, Kind, dict[str, Any]]:
    return (name, kind, details) if role is Role.DEVICE else (None, kind, {"researcher": name})


def _check_dates(name: str, enrolment: Enrolment) -> None:
    consent, start, end = enrolment.consent, enrolment.first_day, enrolment.end
    if consent and start and start < consent:
        raise InputError(f"{name!r} would start on {start}, before consenting on {consent}")
    if start and end and end < start:
        raise InputError(f"{name!r} would end on {end}, before starting on {start}")


def _unheard_swap(db: sql.Connection, name: str) -> Swap | None:
    """The last swap, if no token has been issued since and no kit has come in its place."""
    enrolment, kits = enrolments(db, [name])[name], kits_known(db, name)
    if not enrolment.swaps or (last := enrolment.swaps[-1]).token not in [*enrolment.tokens][-1:]:
        return None
    offline = [kit for kit in kits[1:] if not kit.tokens]
    came = any(last.order in kit.tokens for kit in kits) or len(offline) >= len(enrolment.swaps)
    return None if came else last


def _kit_id(db: sql.Connection, name: str, number: int) -> str:
    if not 0 < number <= len(kits := kits_known(db, name)):
        raise InputError(f"{name!r} has no kit {number}; `collect kits` lists theirs")
    return kits[number - 1].ids[0]
