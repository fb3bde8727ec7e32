"""Opening the database, and changing it safely beside other processes."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlite_utils import Database

from edge_agent.errors import StoreError, one_line
from edge_agent.store.schema import migrations

_WAIT_FOR_WRITER_S = 30
_DAMAGED = "it is damaged, and was left as it is; `edge-agent restore` brings back a backup"
_REMEDIES = {
    "SQLITE_FULL": "the disk is full; free some space",
    "SQLITE_CORRUPT": _DAMAGED,
    "SQLITE_NOTADB": _DAMAGED,
    "SQLITE_IOERR": "the disk may be full, or failing",
    "SQLITE_BUSY": "another program is holding it; close that",
}


class Connection:
    """With no path, the database lives in memory. Errors call it `name`, or else its path."""

    def __init__(
        self, path: Path | None, *, name: Path | None = None, must_hold_a_log: bool = False
    ) -> None:
        self._lock = threading.RLock()
        self._name = str(name or path or ":memory:")
        with self._clear_errors():
            if path and not path.exists():
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                path.touch(mode=0o600)
            place = path or ":memory:"
            sqlite = sqlite3.connect(place, timeout=_WAIT_FOR_WRITER_S, check_same_thread=False)
            self.db = Database(sqlite, execute_plugins=False)
            # A change touches a row or two in many tables, so small pages spare an SD card.
            self.db.execute("pragma page_size = 1024")
            self.db.execute("pragma cache_size = -200")  # kB; the system has its own cache
            # With a rollback journal, only EXTRA keeps a commit through a power cut.
            self.db.execute("pragma synchronous = extra")
            self.db.execute("pragma foreign_keys = on")
            self.db.execute("pragma temp_store = memory")  # Android has no temporary folder
        try:
            self._migrate(must_hold_a_log)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        """All or nothing. A writer takes its lock first: one that upgrades later cannot wait."""
        with self._lock, self._clear_errors():
            self.db.conn.execute("begin immediate" if write else "begin")
            try:
                yield
                self.db.commit()
            finally:
                self.db.rollback()

    def check(self) -> None:
        """Read the whole file, and raise if it is damaged."""
        with self._clear_errors():
            [verdict] = self.db.execute("pragma integrity_check(1)").fetchone()
        if verdict != "ok":
            raise StoreError(f"cannot use {self._name}: {' '.join(verdict.split())}; {_DAMAGED}")

    def copy_to(self, path: Path) -> None:
        with self._clear_errors(), closing(sqlite3.connect(path)) as copy:
            self.db.conn.backup(copy)

    def close(self) -> None:
        self.db.close()

    def _migrate(self, must_hold_a_log: bool) -> None:
        with self.transaction():
            if must_hold_a_log and not self.db["decisions"].exists():
                raise StoreError(f"{self._name} holds no log")
            migrations.apply(self.db)
            with Database(memory=True, execute_plugins=False) as empty:
                newest = migrations.pending(empty)[-1]
            if migrations.applied(self.db)[-1].name != newest.name:
                raise StoreError(f"{self._name} was written by a newer edge-agent; upgrade it")

    @contextmanager
    def _clear_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise  # our mistake or the host's, not the user's
        except (sqlite3.DatabaseError, OSError) as error:
            code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
            remedy = _REMEDIES.get(code, "check the disk, the file and its permissions")
            raise StoreError(f"cannot use {self._name}: {one_line(error)}; {remedy}") from error
