"""A lock between processes and threads. It is SQLite's, which every platform has."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from edge_agent.errors import StoreError

_making = threading.Lock()  # closing a file, as `touch` does, drops the process's locks on it


@contextmanager
def locked(path: Path, wait_s: float, busy: Exception) -> Iterator[None]:
    """Raises `busy` if the wait runs out. The system frees it however the process ends.

    The file stays empty, so a full disk does not matter.
    """
    with _making:
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise StoreError(f"{path.parent} is read-only; check the disk and its owner")
        if not path.exists():
            path.touch(mode=0o600)
    try:
        lock = sqlite3.connect(path, timeout=wait_s)
    except sqlite3.Error as error:
        raise StoreError(f"cannot open {path} ({error}); check the disk and its owner") from None
    with closing(lock):
        try:
            lock.execute("pragma journal_mode = off")
            lock.execute("begin immediate")
        except sqlite3.Error as error:
            if error.sqlite_errorname == "SQLITE_BUSY":
                raise busy from None
            raise StoreError(f"cannot lock {path} ({error}); check the disk") from None
        yield
