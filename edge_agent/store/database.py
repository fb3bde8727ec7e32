"""Opening the database, and changing it safely beside other processes."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlite_utils import Database

from edge_agent.errors import StoreError
from edge_agent.store.migrations import migrations

_WAIT_FOR_WRITER_S = 30


class Connection:
    """With no path, the database lives in memory."""

    def __init__(self, path: Path | None) -> None:
        self._name = str(path or ":memory:")
        with self._clear_errors():
            if path and not path.exists():
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                path.touch(mode=0o600)
            self.db = Database(
                sqlite3.connect(self._name, timeout=_WAIT_FOR_WRITER_S), execute_plugins=False
            )
            # With a rollback journal, only EXTRA keeps a commit through a power cut.
            self.db.execute("pragma synchronous = extra")
            self.db.execute("pragma foreign_keys = on")
        try:
            self._migrate()
        except BaseException:
            self.db.close()
            raise

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        """All or nothing. A writer takes its lock first: one that upgrades later cannot wait."""
        with self._clear_errors():
            self.db.conn.execute("begin immediate" if write else "begin")
            try:
                yield
                self.db.commit()
            finally:
                self.db.rollback()

    def _migrate(self) -> None:
        with self.transaction():
            migrations.apply(self.db)
            with Database(memory=True, execute_plugins=False) as empty:
                known = migrations.pending(empty)
            if len(migrations.applied(self.db)) > len(known):
                raise StoreError(f"{self._name} was written by a newer edge-agent; upgrade it")

    @contextmanager
    def _clear_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise  # our mistake or the host's, not the user's
        except (sqlite3.DatabaseError, OSError) as error:
            raise StoreError(
                f"cannot use {self._name}: {error}; check the disk, the file and its permissions"
            ) from error
