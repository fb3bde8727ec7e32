"""A researcher's sign-in. It is kept in the database, so every receiver knows it."""

import secrets

import sqlalchemy as sql

from edge_agent.collector.access import RefusedError, Role, admit, admit_hash
from edge_agent.collector.schema import sessions
from edge_agent.system.tokens import token_hash

SESSION_S = 12 * 3600


def start_session(db: sql.Connection, token: str, now: float) -> str:
    """The secret for their browser to hold, in place of the token."""
    admit(db, token, Role.RESEARCHER, now)
    db.execute(sessions.delete().where(sessions.c.ends_at <= now))
    secret = secrets.token_hex(24)
    row = {"hash": token_hash(secret), "token": token_hash(token), "ends_at": int(now) + SESSION_S}
    db.execute(sessions.insert().values(row))
    return secret


def admit_session(db: sql.Connection, secret: str, now: float) -> str:
    """As `admit` does for the token that began it, so it shares that token's fate and rate."""
    live = sessions.c.hash == token_hash(secret), sessions.c.ends_at > now
    if (hashed := db.scalar(sql.select(sessions.c.token).where(*live))) is None:
        raise RefusedError(401, "the session has ended")
    return admit_hash(db, hashed, Role.RESEARCHER, now)


def end_session(db: sql.Connection, secret: str) -> None:
    db.execute(sessions.delete().where(sessions.c.hash == token_hash(secret)))
