"""Tokens. Only their hashes are kept, and their rates are counted where all receivers see them."""

import hashlib
import secrets
from enum import StrEnum
from typing import Any

import sqlalchemy as sql

from edge_agent.collector.archive import Archive, tokens
from edge_agent.errors import InputError

CALLS_A_MINUTE = 120


class Role(StrEnum):
    DEVICE = "device"
    RESEARCHER = "researcher"


class RefusedError(Exception):
    def __init__(self, status: int, detail: str) -> None:
        self.status, self.detail = status, detail


_COUNT_CALL = (
    tokens.update()
    .where(tokens.c.hash == sql.bindparam("given"), ~tokens.c.revoked)
    .values(
        minute=sql.bindparam("now"),
        calls=sql.case((tokens.c.minute == sql.bindparam("now"), tokens.c.calls + 1), else_=1),
        log=sql.func.coalesce(tokens.c.log, sql.bindparam("own_log")),
    )
    .returning(tokens.c.name, tokens.c.role, tokens.c.log, tokens.c.calls)
)


def issue(archive: Archive, names: list[str], role: Role) -> dict[str, str]:
    """A new token for each, in place of any that they had."""
    issued = {name: secrets.token_hex(24) for name in names}
    with archive.transaction() as db:
        for name, token in issued.items():
            db.execute(_revocation(name, role))
            db.execute(tokens.insert(), {"hash": _hash(token), "name": name, "role": role.value})
    return issued


def revoke(archive: Archive, name: str, role: Role) -> None:
    with archive.transaction() as db:
        if not db.execute(_revocation(name, role)).rowcount:
            raise InputError(f"no {role} called {name!r} has a token; `collect tokens` lists them")


def holders(archive: Archive) -> list[dict[str, Any]]:
    query = sql.select(tokens.c.name, tokens.c.role).where(~tokens.c.revoked)
    with archive.transaction(write=False) as db:
        return [row._asdict() for row in sorted(db.execute(query))]


def admit(db: sql.Connection, token: str, role: Role, now: float, log: str | None = None) -> str:
    """The holder's name. Or else it raises `RefusedError`."""
    asked = {"given": _hash(token), "now": int(now // 60), "own_log": log}
    holder = db.execute(_COUNT_CALL, asked).first()
    if holder is None:
        raise RefusedError(401, "the token is unknown or revoked")
    if holder.role != role:
        raise RefusedError(403, f"this needs a {role}'s token")
    if holder.calls > CALLS_A_MINUTE:
        raise RefusedError(429, f"over {CALLS_A_MINUTE} requests in a minute")
    if role is Role.DEVICE and holder.log != log:
        raise RefusedError(409, "another log uses this token")
    return holder.name


def _revocation(name: str, role: Role) -> sql.Update:
    theirs = tokens.c.name == name, tokens.c.role == role.value, ~tokens.c.revoked
    return tokens.update().where(*theirs).values(revoked=True)


def _hash(token: str) -> str:
    """A token is 192 random bits, so a fast hash is enough."""
    return hashlib.sha256(token.encode()).hexdigest()
