"""Participants' names. A slip of the hand must not make a new person."""

import re
from collections.abc import Iterable

import sqlalchemy as sql

from edge_agent.collector.schema import participants
from edge_agent.config.checks import check_setting
from edge_agent.errors import InputError

_SEVERAL = re.compile(r".*[,;].*|([^\W\d]+\d+ )+[^\W\d]+\d+")


def likeness(name: str) -> str:
    """The same for P002, p002, P-002 and P2."""
    parts = re.findall(r"\d+|[^\W\d_]+", name.casefold())
    return " ".join(it.lstrip("0") if it.isdecimal() else it for it in parts) if parts else name


def everyone(db: sql.Connection) -> list[str]:
    return sorted(db.scalars(sql.select(participants.c.participant)))


def known_or_new(db: sql.Connection, typed: Iterable[str]) -> list[str]:
    """In their standard spelling, without repeats."""
    names = list(dict.fromkeys(check_setting("participant", it) for it in typed))
    known = set(everyone(db))
    like = {likeness(name): name for name in known}
    for name in (it for it in names if it not in known):
        if _SEVERAL.fullmatch(name):
            raise InputError(f"{name!r} looks like several participants; give each one separately")
        if (other := like.setdefault(likeness(name), name)) != name:
            raise InputError(f"{name!r} is too like {other!r}; use that name, or a distinct one")
    return names


def known(db: sql.Connection, typed: str) -> str:
    name = check_setting("participant", typed)
    if db.scalar(sql.select(participants.c.participant).where(participants.c.participant == name)):
        return name
    near = next((it for it in everyone(db) if likeness(it) == likeness(name)), None)
    advice = f"did you mean {near!r}?" if near else "`collect participants` lists them"
    raise InputError(f"there is no participant {name!r}; {advice}")
