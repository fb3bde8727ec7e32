"""Rotating copies of a person's log. They are numbered, since the clock may be wrong."""

import shutil
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from edge_agent.agent.backup_owner import check_owner, name_mark
from edge_agent.config.home import PersonFolder
from edge_agent.config.own_files import remove_drafts
from edge_agent.errors import InputError, StoreError
from edge_agent.store.database import Connection, copy_file, overwrite
from edge_agent.store.identity import identify, mark
from edge_agent.store.store import Store
from edge_agent.system.text import replacing

KEPT = 5
_BYTES_A_DAY = 100_000  # a larger log is copied less often, to spare an SD card
_LONGEST_DAYS = 14


class Restored(NamedTuple):
    backup: Path | None
    brushings: int
    replaced: Path | None  # where the log that was there is kept
    brushings_before: int | None  # None if that could not be read


class Backups:
    def __init__(self, person: PersonFolder) -> None:
        self._person, self._database = person, person.database_path
        self.folder = person.backups_folder

    def newest_first(self) -> list[Path]:
        return sorted(self.folder.glob(f"agent-{'[0-9]' * 6}.db"), reverse=True)

    def is_due(self) -> bool:
        newest = next(iter(self.newest_first()), None)
        days = min(max(self._database.stat().st_size / _BYTES_A_DAY, 1), _LONGEST_DAYS)
        return newest is None or abs(time.time() - newest.stat().st_mtime) >= days * 86400

    def make(self) -> Path:
        """A damaged or missing log is refused, so that it never pushes out a sound copy."""
        with self._person.editing():
            with self._person.opening_log() as log:
                connection = Connection(log)
            older = self.newest_first()
            path = self.folder / f"agent-{int(older[0].stem[-6:]) + 1 if older else 1:06}.db"
            remove_drafts(self.folder)
            with closing(connection), replacing(path) as draft:
                connection.check()
                connection.copy_to(draft)
                mark(draft, name_mark(self._person))
            for old in older[KEPT - 1 :]:
                old.unlink()
        return path

    def restore(self, backup: Path | None, now: float, *, force: bool = False) -> Restored:
        """From `backup`, or their newest that is sound. Only `force` takes another person's."""
        problem: Exception = StoreError(
            f"{self.folder} has no backup; `edge-agent restore --empty` starts a new log"
        )
        with self._person.editing():
            for candidate in [backup] if backup else self.newest_first():
                try:
                    if not force:
                        check_owner(self._person, candidate)
                    return self._put_in_place(candidate, now)
                except InputError as error:
                    problem = error
                except StoreError as error:
                    problem = StoreError(f"no sound backup was found: {error}")
        raise problem

    def start_empty(self, now: float) -> Restored:
        with self._person.editing():
            return self._put_in_place(None, now)

    def _put_in_place(self, backup: Path | None, now: float) -> Restored:
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=self._person.folder) as folder:
            draft = Path(folder, self._database.name)
            if backup:
                copy_file(backup, draft)
            with closing(
                Connection(draft, name=backup, must_hold_a_log=bool(backup))
            ) as connection:
                connection.check()
                with connection.transaction():
                    # The copy cannot know of this window's reminder, and none may be doubled.
                    Store(connection.db).decisions.assume_reminded(now)
            new, kept = identify(draft), self._place_for_replaced()
            if not overwrite(self._database, draft, kept):
                with replacing(self._database) as copy:
                    shutil.copyfile(draft, copy)
                    self._set_aside(kept)
        old, replaced = identify(kept), kept if kept.exists() else None
        return Restored(backup, new.brushings if new else 0, replaced, old and old.brushings)

    def _place_for_replaced(self) -> Path:
        self.folder.mkdir(mode=0o700, exist_ok=True)
        number = len(list(self.folder.glob("replaced-*.db"))) + 1
        while (path := self.folder / f"replaced-{number}.db").exists():
            number += 1
        return path

    def _set_aside(self, kept: Path) -> None:
        """A damaged log may still be worth recovering. Its journal must not meet the new file."""
        for suffix in ("", "-journal"):
            with suppress(FileNotFoundError):
                shutil.move(f"{self._database}{suffix}", f"{kept}{suffix}")
