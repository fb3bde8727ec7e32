"""Takes uploads into the record, whether they came by HTTP or in a file."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sql
from pydantic_core import from_json

from edge_agent.collector import formats
from edge_agent.collector.accounts import Account, digest_of
from edge_agent.collector.actions import RECEIVER, Enrolment, Kind, enrolments, record
from edge_agent.collector.derive import derive
from edge_agent.collector.kits import token_of
from edge_agent.collector.records import Changes, accounts_of, latest_window, put, standings_of
from edge_agent.collector.schema import accounts, erased
from edge_agent.collector.serving import always_served
from edge_agent.collector.standing import Standing
from edge_agent.sync.protocol import NOT_ENROLLED, SOMEBODY_ELSES

_A_DAY_S = 86400


class Arrival(NamedTuple):
    participant: str
    token: str | None  # its tag
    upload: formats.Upload
    heard_at: float

    @property
    def kit(self) -> str:
        """Cards cloned from one image share a log's id, but not a token or a first window."""
        return f"{self.upload.log}.{self.token or self.upload.kit.since or ''}"


class _Offered(NamedTuple):
    account: Account
    text: str


def receive(db: sql.Connection, arrivals: Sequence[Arrival], now: float) -> list[dict[str, Any]]:
    """The reply to each, as `formats.Reply`."""
    names = {it.participant for it in arrivals}
    standings = standings_of(db, names, lock=True)  # so that one person's uploads take turns
    enrolled, offers = enrolments(db, names), [list(_offers(it, now)) for it in arrivals]
    _note_reused_kits(db, arrivals, offers, standings, enrolled, now)
    taken: dict[str, list[_Offered]] = defaultdict(list)
    for arrival, own in zip(arrivals, offers, strict=True):
        name = arrival.participant
        own[:] = _if_enrolled(own, enrolled[name], arrival.kit)
        taken[name] += [it for it in own if isinstance(it, _Offered)]
        standings[name] = _heard(standings[name], arrival, enrolled[name])
    held = _store(db, taken, standings, enrolled, now)
    return [
        {
            "answers": [it if isinstance(it, str) else held[name, *it.account[:2]] for it in own],
            "enrolment": _terms(enrolled[name], token),
        }
        for (name, token, *_), own in zip(arrivals, offers, strict=True)
    ]


def digests(upload: formats.Upload) -> list[int]:
    """Of its summaries with a brushing, which no other person's kit could have made."""
    sound = (it for it in upload.summaries if not isinstance(it, str))
    return [digest_of(upload.log, it.text()) for it in sound if it.brushings]


def _offers(arrival: Arrival, now: float) -> Iterator[_Offered | str]:
    upload, kit, latest = arrival.upload, arrival.kit, latest_window(int(now))
    for it in upload.summaries:
        if isinstance(it, str):
            yield it
        elif it.window > latest or any(
            each.start.timestamp() > now + _A_DAY_S for each in it.brushings or ()
        ):
            yield "it is dated in the future; check the kit's clock"
        else:
            digest = digest_of(upload.log, text := it.text())
            joined = upload.kit.first_token, upload.kit.since
            account = Account(it.window, kit, it.revision, digest, *joined, from_json(text))
            yield _Offered(account, text)


def _if_enrolled(
    offers: Sequence[_Offered | str], enrolment: Enrolment, kit: str
) -> Iterator[_Offered | str]:
    enrolled, first_own = enrolment.windows, enrolment.reused.get(kit, 0)
    for it in offers:
        if isinstance(it, str):
            yield it
        elif it.account.window < first_own:
            yield SOMEBODY_ELSES
        else:
            yield it if it.account.window in enrolled else NOT_ENROLLED


def _note_reused_kits(
    db: sql.Connection,
    arrivals: Sequence[Arrival],
    offers: Sequence[Sequence[_Offered | str]],
    standings: dict[str, Standing],
    enrolled: dict[str, Enrolment],
    now: float,
) -> None:
    """A kit of format 1, given another's token, offers all that it logged for its last person."""
    new = defaultdict(set)
    for arrival, own in zip(arrivals, offers, strict=True):
        name, kit = arrival.participant, arrival.kit
        if kit not in standings[name].kits.split() and kit not in enrolled[name].reused:
            for it in own:
                if isinstance(it, _Offered) and "brushings" in it.account.summary:
                    new[it.account.digest].add((name, kit))
    if not new:
        return
    known = sql.union_all(
        sql.select(accounts.c.digest, accounts.c.participant, accounts.c.kit).where(
            accounts.c.digest.in_(new)
        ),
        sql.select(erased.c.digest, sql.null(), sql.null()).where(erased.c.digest.in_(new)),
    )
    shared = {
        (*own, owner, old_kit)
        for digest, owner, old_kit in db.execute(known)
        for own in new[digest]
        if own[0] != owner
    }
    for name, kit, owner, old_kit in sorted(shared, key=str):
        theirs = accounts.c.participant == owner, accounts.c.kit == old_kit
        last = db.scalar(sql.select(sql.func.max(accounts.c.window_id)).where(*theirs))
        first = last + 1 if owner else latest_window(int(now))
        if first > enrolled[name].reused.get(kit, 0):
            enrolled[name].reused[kit] = first
            record(db, RECEIVER, now, [(name, Kind.REUSED, {"kit": kit, "window": first})])


def _heard(standing: Standing, arrival: Arrival, enrolment: Enrolment) -> Standing:
    """A kit that has been replaced says nothing of how the participant is doing."""
    tags = list(enrolment.tokens)
    later = tags[tags.index(arrival.token) + 1 :] if arrival.token in tags else []
    if any(token_of(kit) in later for kit in standing.kits.split()):
        return standing
    if (heard_at := int(arrival.heard_at)) < (standing.heard_at or 0):
        return standing
    health = arrival.upload.health
    if arrival.upload.format == 1 and arrival.kit in standing.kits.split():
        known = standing.latest_health()  # that format drops a reading after three days
        health.last_battery = known.get("battery", known.get("last_battery"))
    return standing._replace(heard_at=heard_at, health=health.model_dump_json(exclude_none=True))


def _store(
    db: sql.Connection,
    taken: dict[str, list[_Offered]],
    standings: dict[str, Standing],
    enrolled: dict[str, Enrolment],
    now: float,
) -> dict[tuple[str, int, str], int]:
    """Returns the highest revision held, by participant, window and kit."""
    afresh, revised = set(), dict[str, int]()
    for name, own in taken.items():
        standing, enrolment = standings[name], enrolled[name]
        kits = {*standing.kits.split(), *(it.account.kit for it in own)}
        standings[name] = standing._replace(kits=" ".join(sorted(kits)))
        first = min((it.account.window for it in own), default=None)
        if own and not always_served(kits, enrolment):
            afresh.add(name)
        elif first is not None and first < standing.windows.stop:
            revised[name] = first
    earlier = {
        **accounts_of(db, afresh),
        **accounts_of(db, revised, min(revised.values(), default=0)),
    }
    changes, held = Changes(), dict[tuple[str, int, str], int]()
    for name, own in taken.items():
        touched = {it.account.window for it in own}
        known = [it for it in earlier.get(name, []) if name in afresh or it.window in touched]
        known += [it.account for it in own]
        for window, kit, revision, *_ in known:
            held[name, window, kit] = max(revision, held.get((name, window, kit), 0))
        changes.add(standings[name], derive(known, enrolled[name]), afresh=name in afresh)
    rows = [(name, *it.account[:-1], int(now), it.text) for name in taken for it in taken[name]]
    put(db, accounts, rows, replacing=False)
    changes.write(db)
    return held


def _terms(enrolment: Enrolment, token: str | None) -> dict[str, Any]:
    days = {
        "start": enrolment.first_day,
        "end": enrolment.last_day_of(token),
        "withdrawn": enrolment.withdrawn,
    }
    given = {name: day.isoformat() for name, day in days.items() if day}
    return given | {"tokens": list(enrolment.tokens)}
