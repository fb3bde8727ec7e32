"""Taking in what `sync --out` wrote, from a device with no network."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sql
from pydantic import ValidationError

from edge_agent.collector import names
from edge_agent.collector.accounts import digest_of
from edge_agent.collector.actions import Kind, record
from edge_agent.collector.archive import Archive
from edge_agent.collector.formats import Upload, first_problem
from edge_agent.collector.kits import log_of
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
    first, holder = uploads[0], _holder(db, uploads[0].kit.token)
    was_erased = InputError(f"{path} is from a participant who was erased; delete it")
    if holder == "" or any(_is_erased(db, digests(it)) for it in uploads):
        raise was_erased
    if not (typed := given or first.participant or holder):
        raise InputError(f"{path} does not say whose it is; pass --participant")
    [name] = names.known_or_new(db, [typed])
    known = standings_of(db, {name, first.participant or name})
    if name not in known and _is_erased(db, [digest_of(names.likeness(name))]):
        raise was_erased
    owner = holder or (first.participant if first.participant in known else name)
    if owner != name:
        raise InputError(f"{path} is from the kit of {owner!r}, not of {name!r}")
    if name in known and known[name].revoked:
        raise InputError(f"{name!r} was revoked; to take their files again, issue them a token")
    logs = set(map(log_of, known[name].kits.split())) if name in known else set()
    if logs and first.log not in logs and not (given or holder):
        raise InputError(
            f"{name!r} has summaries from another log; to add these, pass --participant"
        )
    return name


def _holder(db: sql.Connection, tag: str | None) -> str | None:
    return tag and db.scalar(sql.select(tokens.c.name).where(tokens.c.hash.startswith(tag)))


def _is_erased(db: sql.Connection, signs: list[int]) -> bool:
    return db.scalar(erased.select().where(erased.c.digest.in_(signs))) is not None


def _uploads(path: Path) -> Iterator[Upload]:
    with open_text(path) as lines:
        for number, line in enumerate(lines, start=1):
            try:
                if line.strip():
                    yield Upload.model_validate_json(line)
            except ValidationError as error:
                problem = f"is not from `sync --out` ({first_problem(error.errors())})"
                raise InputError(f"{path}, line {number} {problem}") from None
