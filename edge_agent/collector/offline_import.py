"""Taking in what `sync --out` wrote, from a device with no network."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sql
from pydantic import ValidationError

from edge_agent.collector.archive import Archive, devices
from edge_agent.collector.formats import Upload, first_problem
from edge_agent.config.checks import check_setting
from edge_agent.errors import InputError
from edge_agent.system.text import open_text


class Imported(NamedTuple):
    participant: str
    summaries: int
    refused: list[str]


def import_file(archive: Archive, path: Path, participant: str | None) -> Imported:
    """All in one transaction. Doing it again, or out of order, is harmless."""
    uploads, answers = list(_uploads(path)), []
    if len({upload.log for upload in uploads}) != 1:
        raise InputError(f"{path} must hold one person's summaries, as `sync --out` writes them")
    with archive.transaction() as db:
        if not (name := participant or uploads[0].participant):
            raise InputError(f"{path} does not say whose it is; pass --participant")
        name = check_setting("participant", name)
        theirs = db.scalar(sql.select(devices.c.log).where(devices.c.participant == name))
        if not participant and theirs not in (None, uploads[0].log):
            raise InputError(
                f"{name!r} has summaries from another log; to add these, pass --participant"
            )
        for upload in uploads:
            answers += archive.store(db, name, upload, min(upload.health.at, time.time()))
    refused = [answer for answer in answers if isinstance(answer, str)]
    return Imported(name, len(answers) - len(refused), refused)


def _uploads(path: Path) -> Iterator[Upload]:
    with open_text(path) as lines:
        for number, line in enumerate(lines, start=1):
            try:
                if line.strip():
                    yield Upload.model_validate_json(line)
            except ValidationError as error:
                problem = f"is not from `sync --out` ({first_problem(error.errors())})"
                raise InputError(f"{path}, line {number} {problem}") from None
