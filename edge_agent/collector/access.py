"""Tokens. Only their hashes are kept, and their rates are counted where all receivers see them."""

import secrets
from collections.abc import Sequence
from enum import StrEnum
from typing import Any

import sqlalchemy as sql

from edge_agent.agent.study import Ended
from edge_agent.collector.archive import Archive
from edge_agent.collector.records import batches
from edge_agent.collector.schema import tokens
from edge_agent.system.tokens import token_hash

CALLS_A_MINUTE = 120


class Role(StrEnum):
    DEVICE = "device"
    RESEARCHER = "researcher"


class RefusedError(Exception):
    """`ended` tells a kit that it is no longer in the study."""

    def __init__(self, status: int, detail: str, ended: Ended | None = None) -> None:
        self.status, self.detail, self.ended = status, detail, ended


_GIVEN = tokens.c.hash == sql.bindparam("given")
_COUNT_CALL = (
    tokens.update()
    .where(_GIVEN, ~tokens.c.revoked)
    .values(
        minute=sql.bindparam("now"),
        calls=sql.case((tokens.c.minute == sql.bindparam("now"), tokens.c.calls + 1), else_=1),
        log=sql.func.coalesce(tokens.c.log, sql.bindparam("own_log")),
    )
    .returning(tokens.c.name, tokens.c.role, tokens.c.log, tokens.c.calls)
)


def add_tokens(db: sql.Connection, names: Sequence[str], role: Role) -> dict[str, str]:
    issued = {name: secrets.token_hex(24) for name in names}
    rows = [
        {"hash": token_hash(it), "name": name, "role": role.value} for name, it in issued.items()
    ]
    if rows:
        db.execute(tokens.insert(), rows)
    return issued


def end_tokens(db: sql.Connection, names: Sequence[str], role: Role) -> dict[str, bool]:
    """Those who had a working one, and whether a kit had used it."""
    ended: dict[str, bool] = {}
    for some in batches(names):
        theirs = tokens.c.name.in_(some), tokens.c.role == role.value, ~tokens.c.revoked
        statement = tokens.update().where(*theirs).values(revoked=True)
        for name, log in db.execute(statement.returning(tokens.c.name, tokens.c.log)):
            ended[name] = ended.get(name) or bool(log)
    return ended


def holders(archive: Archive) -> list[dict[str, Any]]:
    query = sql.select(tokens.c.name, tokens.c.role).where(~tokens.c.revoked).distinct()
    with archive.transaction(write=False) as db:
        return [row._asdict() for row in sorted(db.execute(query))]


def admit(db: sql.Connection, token: str, role: Role, now: float, log: str | None = None) -> str:
    """The holder's name. Or else it raises `RefusedError`."""
    return admit_hash(db, token_hash(token), role, now, log)


def admit_hash(
    db: sql.Connection, hashed: str, role: Role, now: float, log: str | None = None
) -> str:
    asked = {"given": hashed, "now": int(now // 60), "own_log": log}
    holder = db.execute(_COUNT_CALL, asked).first()
    if holder is None:
        name = db.scalar(sql.select(tokens.c.name).where(_GIVEN), {"given": hashed})
        ended = None if name is None else Ended.REVOKED if name else Ended.ERASED
        raise RefusedError(401, "the token is unknown or revoked", ended)
    if holder.role != role:
        raise RefusedError(403, f"this needs a {role}'s token")
    if holder.calls > CALLS_A_MINUTE:
        raise RefusedError(429, f"over {CALLS_A_MINUTE} requests in a minute")
    if role is Role.DEVICE and holder.log != log:
        raise RefusedError(409, "another log uses this token")
    return holder.name
