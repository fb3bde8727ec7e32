"""Rotating copies of a database. They are numbered, since the clock may be wrong."""

import shutil
import time
from contextlib import closing
from pathlib import Path

from edge_agent.errors import StoreError
from edge_agent.store.database import Connection
from edge_agent.store.store import Store
from edge_agent.system.text import replacing

KEPT = 5
_BYTES_A_DAY = 100_000  # a larger log is copied less often, to spare an SD card
_LONGEST_DAYS = 14


class Backups:
    def __init__(self, database: Path, folder: Path) -> None:
        self._database, self.folder = database, folder

    def newest_first(self) -> list[Path]:
        return sorted(self.folder.glob(f"agent-{'[0-9]' * 6}.db"), reverse=True)

    def is_due(self) -> bool:
        newest = next(iter(self.newest_first()), None)
        days = min(max(self._database.stat().st_size / _BYTES_A_DAY, 1), _LONGEST_DAYS)
        return newest is None or abs(time.time() - newest.stat().st_mtime) >= days * 86400

    def make(self) -> Path:
        """A damaged database is refused, so that it never pushes out a sound copy."""
        older = self.newest_first()
        path = self.folder / f"agent-{int(older[0].stem[-6:]) + 1 if older else 1:06}.db"
        for draft in self.folder.glob(".draft-*"):  # left by a crash
            shutil.rmtree(draft, ignore_errors=True)
        with closing(Connection(self._database)) as connection, replacing(path) as draft:
            connection.check()
            connection.copy_to(draft)
        for old in older[KEPT - 1 :]:
            old.unlink()
        return path

    def restore(self, backup: Path | None, now: float) -> Path:
        """From `backup`, or the newest that is sound. Returns the one used."""
        problem = StoreError(f"{self.folder} has no backup; `restore --empty` starts a new log")
        for candidate in [backup] if backup else self.newest_first():
            try:
                self._put_in_place(candidate, now)
            except StoreError as error:
                problem = StoreError(f"no sound backup was found: {error}")
            else:
                return candidate
        raise problem

    def start_empty(self, now: float) -> None:
        self._put_in_place(None, now)

    def _put_in_place(self, backup: Path | None, now: float) -> None:
        with replacing(self._database) as draft:
            if backup:
                shutil.copyfile(backup, draft)
            with closing(
                Connection(draft, name=backup, must_hold_a_log=bool(backup))
            ) as connection:
                connection.check()
                with connection.transaction():
                    # The copy cannot know of this window's reminder, and none may be doubled.
                    Store(connection.db).decisions.assume_reminded(now)
            self._set_aside()

    def _set_aside(self) -> None:
        """What was there may still be worth recovering. Its journal must not meet the new file."""
        name = self._database.name
        number = len(list(self.folder.glob("replaced-*.db"))) + 1
        while (self.folder / f"replaced-{number}.db").exists():
            number += 1
        self.folder.mkdir(mode=0o700, exist_ok=True)
        for suffix in ("", "-journal"):
            if (old := self._database.with_name(name + suffix)).exists():
                old.replace(self.folder / f"replaced-{number}.db{suffix}")
