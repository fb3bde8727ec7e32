"""Taking in what `sync --out` wrote, from a device with no network."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sql
from pydantic import ValidationError

from edge_agent.collector import names
from edge_agent.collector.accounts import digest_of
from edge_agent.collector.actions import Kind, enrolments, record
from edge_agent.collector.archive import Archive
from edge_agent.collector.formats import Upload, first_problem
from edge_agent.collector.receive import Arrival, digests, receive
from edge_agent.collector.records import refresh, standings_of
from edge_agent.collector.schema import erased, tokens
from edge_agent.config.checks import check_setting
from edge_agent.errors import InputError
from edge_agent.sync.protocol import NOT_ENROLLED, SOMEBODY_ELSES
from edge_agent.system.text import open_text


class Imported(NamedTuple):
    participant: str
    summaries: int
    left_out: int  # from outside their enrolment
    refused: list[str]


def import_file(archive: Archive, path: Path, participant: str | None, by: str) -> Imported:
    """All in one transaction. Doing it again, or out of order, is harmless."""
    uploads, now = list(_uploads(path)), time.time()
    if len({upload.log for upload in uploads}) != 1:
        raise InputError(f"{path} must hold one person's summaries, as `sync --out` writes them")
    with archive.transaction(alone=True) as db:
        name = _owner(db, path, uploads, participant)
        arrivals = [Arrival(name, it.kit.token, it, min(it.health.at, now)) for it in uploads]
        record(db, check_setting("name", by), now, [(name, Kind.IMPORT, {"kit": arrivals[0].kit})])
        if not standings_of(db, [name]):
            refresh(db, [name])
        answers = [it for arrival in arrivals for it in receive(db, [arrival], now)[0]["answers"]]
    reasons = [it for it in answers if isinstance(it, str)]
    refused = [it for it in reasons if it not in (NOT_ENROLLED, SOMEBODY_ELSES)]
    return Imported(name, len(answers) - len(reasons), len(reasons) - len(refused), refused)


def _owner(db: sql.Connection, path: Path, uploads: list[Upload], given: str | None) -> str:
    """Whose the file is, if it may be taken in."""
    first = uploads[0]
    if not (typed := given or first.participant):
        raise InputError(f"{path} does not say whose it is; pass --participant")
    [name] = names.known_or_new(db, [typed])
    standing = standings_of(db, [name]).get(name)
    signs = [digests(it) for it in uploads] + [[digest_of(names.likeness(name))]] * (not standing)
    holders = set(db.scalars(_holders(first.kit.token))) if first.kit.token else set()
    if "" in holders or any(
        db.scalar(erased.select().where(erased.c.digest.in_(it))) for it in signs
    ):
        raise InputError(f"{path} is from a participant who was erased; delete it")
    if not holders and first.participant and standings_of(db, [first.participant]):
        holders = {first.participant}
    if holders and name not in holders:
        raise InputError(f"{path} is from the kit of {min(holders)!r}, not of {name!r}")
    if enrolments(db, [name])[name].revoked:
        raise InputError(f"{name!r} was revoked; to take their files again, issue them a token")
    logs = {kit.partition(".")[0] for kit in standing.kits.split()} if standing else set()
    if not given and logs and first.log not in logs:
        raise InputError(
            f"{name!r} has summaries from another log; to add these, pass --participant"
        )
    return name


def _holders(tag: str) -> sql.Select[str]:
    return sql.select(tokens.c.name).where(tokens.c.hash.startswith(tag))


def _uploads(path: Path) -> Iterator[Upload]:
    with open_text(path) as lines:
        for number, line in enumerate(lines, start=1):
            try:
                if line.strip():
                    yield Upload.model_validate_json(line)
            except ValidationError as error:
                problem = f"is not from `sync --out` ({first_problem(error.errors())})"
                raise InputError(f"{path}, line {number} {problem}") from None
