"""Opening the database, and changing it safely beside other processes."""

import os
import shutil
import sqlite3
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from sqlite_utils import Database

from edge_agent.errors import StoreError, one_line
from edge_agent.store.schema import migrations
from edge_agent.system.text import replacing

_WAIT_FOR_WRITER_S, _WAIT_AGAIN_S = 30, 0.1
_SPARE_BYTES = 100_000  # with the size of the log, room for a migration and its journal
_busy_logs: set[str] = set()  # those for which the last wait ran out
_DAMAGED = "it is damaged, and was left as it is; `edge-agent restore` brings back a backup"
_REMEDIES = {
    "SQLITE_FULL": "the disk is full; free some space",
    "SQLITE_CORRUPT": _DAMAGED,
    "SQLITE_NOTADB": _DAMAGED,
    "SQLITE_IOERR": "the disk may be full, or failing",
    "SQLITE_BUSY": "another program is holding it; close that",
    "SQLITE_READONLY": "it is read-only, or was just replaced; check the disk, and try again",
}


class Connection:
    """With no path, the database lives in memory. Errors call it `name`, or else its path.

    If the caller is `only_reading`, a log on a read-only or full disk is copied into memory.
    """

    def __init__(
        self,
        path: Path | None,
        *,
        name: Path | None = None,
        must_hold_a_log: bool = False,
        only_reading: bool = False,
    ) -> None:
        self._lock = threading.RLock()
        self._name = str(name or path or ":memory:")
        self._was_busy = self._name in _busy_logs
        with self._clear_errors():
            on_disk = path if path and (not only_reading or _has_room(path)) else None
            if on_disk and not on_disk.exists():
                on_disk.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                on_disk.touch(mode=0o600)
            place = on_disk or ":memory:"
            sqlite = sqlite3.connect(place, timeout=self._wait_s, check_same_thread=False)
            if path and not on_disk and path.exists():
                with read_only(path) as source:
                    source.backup(sqlite)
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
            try:
                self.db.conn.execute("begin immediate" if write else "begin")
                yield
                self.db.commit()
            except sqlite3.OperationalError as error:
                self._note_busy(error.sqlite_errorname == "SQLITE_BUSY")
                raise
            else:
                self._note_busy(self._was_busy and not write)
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

    def _note_busy(self, is_busy: bool) -> None:
        """A log that another program keeps locked must not stall a whole household at each try."""
        if is_busy != self._was_busy:
            self._was_busy = is_busy
            (_busy_logs.add if is_busy else _busy_logs.discard)(self._name)
            self.db.execute(f"pragma busy_timeout = {1000 * self._wait_s:.0f}")

    @property
    def _wait_s(self) -> float:
        return _WAIT_AGAIN_S if self._was_busy else _WAIT_FOR_WRITER_S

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
            cause = f"{one_line(error)}; {_remedy(error)}"
            raise StoreError(f"cannot use {self._name}: {cause}") from error


@contextmanager
def read_only(path: Path) -> Iterator[sqlite3.Connection]:
    """A log as it is, with no migration and no write to it."""
    with ExitStack() as stack:
        if _journal(path).exists() and not os.access(path, os.W_OK):
            # A power cut left a change half made, and only a copy can be rolled back.
            copy = Path(stack.enter_context(tempfile.TemporaryDirectory()), path.name)
            copy_file(path, copy)
            path = copy
        uri = f"{path.absolute().as_uri()}?mode=rw"  # it falls back to reading, and makes no file
        yield stack.enter_context(
            closing(sqlite3.connect(uri, timeout=_WAIT_FOR_WRITER_S, uri=True))
        )


def overwrite(log: Path, new: Path, kept: Path) -> bool:
    """Copies the log to `kept`, and `new` over it, with no other process's change in between.

    To rename a file that others have open could damage it. False if the log is damaged or absent.
    """
    if not (log.exists() and log.stat().st_size):
        return False
    with closing(sqlite3.connect(log, timeout=_WAIT_FOR_WRITER_S)) as db:
        try:
            db.execute("pragma synchronous = extra")
            db.execute("begin exclusive")
            db.execute("pragma locking_mode = exclusive")  # the lock now outlasts the transaction
            db.commit()
            if db.execute("pragma integrity_check(1)").fetchone() != ("ok",):
                return False
            with replacing(kept) as draft, closing(sqlite3.connect(draft)) as copy:
                db.backup(copy)
            with closing(sqlite3.connect(new)) as source:
                source.backup(db)
        except sqlite3.DatabaseError as error:
            if _remedy(error) == _DAMAGED:
                return False
            raise OSError(f"cannot replace {log}: {one_line(error)}; {_remedy(error)}") from None
    return True


def copy_file(log: Path, copy: Path) -> None:
    """For one that nobody is writing. Its journal is part of it."""
    shutil.copyfile(log, copy)
    if _journal(log).exists():
        shutil.copyfile(_journal(log), _journal(copy))


def _remedy(error: Exception) -> str:
    code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
    return _REMEDIES.get(code, "check the disk, the file and its permissions")


def _journal(path: Path) -> Path:
    return path.with_name(f"{path.name}-journal")


def _has_room(path: Path) -> bool:
    size = path.stat().st_size if path.exists() else 0
    may_write = os.access(path.parent, os.W_OK) and (not size or os.access(path, os.W_OK))
    return may_write and shutil.disk_usage(path.parent).free > size + _SPARE_BYTES
