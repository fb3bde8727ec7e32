"""What tells one log from another, read without migrating it."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from edge_agent.errors import StoreError
from edge_agent.store.database import read_only


class Identity(NamedTuple):
    seed: str | None  # a log shares it with its backups
    mark: int  # 0 if it was never marked
    brushes: frozenset[str]
    brushings: int


def identify(path: Path) -> Identity | None:
    """None if the file is missing, damaged, or no log."""
    with suppress(sqlite3.Error, OSError), read_only(path) as db:
        brushes = frozenset(address for [address] in db.execute("select address from brushes"))
        seed, mark, brushings = db.execute(
            "select (select seed from device), user_version, (select count(*) from brushings) "
            "from pragma_user_version"
        ).fetchone()
        return Identity(seed, mark, brushes, brushings)
    return None


def mark(path: Path, number: int) -> None:
    try:
        with closing(sqlite3.connect(path)) as db:
            db.execute(f"pragma user_version = {number:d}")
    except sqlite3.Error as error:
        raise StoreError(f"cannot write {path.name}: {error}; the disk may be full") from None
