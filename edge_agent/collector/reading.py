"""What a coordinator or an analyst can read. No transaction stays open while it is used."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import sqlalchemy as sql

from edge_agent.agent.summary import Summary
from edge_agent.collector import names
from edge_agent.collector.accounts import conflict_in
from edge_agent.collector.actions import Action, Enrolment, enrolments, logged
from edge_agent.collector.archive import Archive
from edge_agent.collector.derive import derive, speakers
from edge_agent.collector.kits import Kit
from edge_agent.collector.records import accounts_of, batches, standings_of
from edge_agent.collector.schema import participants, windows
from edge_agent.collector.serving import kits_of
from edge_agent.collector.standing import Standing, UseMark
from edge_agent.report.trial_table import table_from_texts


class Disputed(NamedTuple):
    participant: str
    window: int
    conflict: str
    accounts: dict[int, Summary]  # what each kit says, by its number


class Participant(NamedTuple):
    standing: Standing
    enrolment: Enrolment
    windows: list[Summary]  # as `derive` gives them
    kits: list[Kit]  # the first is kit 1
    conflicts: list[Disputed]  # the open ones
    actions: list[Action]


def standings(archive: Archive) -> list[Standing]:
    """Everyone's, by name. It reads no summaries."""
    with archive.transaction(write=False) as db:
        return sorted(map(Standing._make, db.execute(participants.select()).all()))


def participant(archive: Archive, typed: str) -> Participant:
    with archive.transaction(write=False) as db:
        name = names.known(db, typed)
        own, enrolment = accounts_of(db, [name])[name], enrolments(db, [name])[name]
        return Participant(
            standings_of(db, [name])[name],
            enrolment,
            derive(own, enrolment),
            kits_of(own, enrolment),
            conflicts_of(db, name),
            logged(db, name),
        )


def conflicts(archive: Archive) -> list[Disputed]:
    """Everyone's open ones."""
    query = sql.select(participants.c.participant)
    query = query.where(participants.c.uses.contains(UseMark.CONFLICT.value))
    with archive.transaction(write=False) as db:
        return [it for name in sorted(db.scalars(query)) for it in conflicts_of(db, name)]


def action_log(archive: Archive) -> list[Action]:
    with archive.transaction(write=False) as db:
        return logged(db, None)


def export(archive: Archive, kind: str) -> Iterator[str]:
    """The trial table or the events table, as CSV."""
    return table_from_texts(kind, _texts(archive, kind))


def kits_known(db: sql.Connection, name: str) -> list[Kit]:
    return kits_of(accounts_of(db, [name])[name], enrolments(db, [name])[name])


def conflicts_of(db: sql.Connection, name: str, *, settled_too: bool = False) -> list[Disputed]:
    kits, enrolment, found = kits_known(db, name), enrolments(db, [name])[name], []
    for window, speaking in speakers(kits, enrolment).items():
        said = {kits.index(kit) + 1: kit.summaries[window] for kit in speaking}
        conflict = conflict_in(list(said.values()))
        if conflict and (settled_too or window not in enrolment.settled):
            found.append(Disputed(name, window, conflict, said))
    return found


def _texts(archive: Archive, kind: str) -> Iterator[tuple[str, list[Any]]]:
    with archive.transaction(write=False) as db:
        everyone = names.everyone(db)
    query = sql.select(windows.c.participant, windows.c.window_id, windows.c.facts, windows.c[kind])
    for some in batches(everyone):
        with archive.transaction(write=False) as db:
            rows = db.execute(query.where(windows.c.participant.in_(some))).all()
        for name, own in groupby(sorted(map(tuple, rows)), key=itemgetter(0)):
            yield name, [row[1:] for row in own]
