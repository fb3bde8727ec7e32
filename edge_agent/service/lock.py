"""One daemon for each home. The system frees the lock however the process ends."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from edge_agent.config.home import Home
from edge_agent.errors import AlreadyRunningError


@contextmanager
def sole_daemon(home: Home) -> Iterator[None]:
    home.lock_path.touch(mode=0o600)
    with home.lock_path.open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise AlreadyRunningError(
                f"edge-agent is already running on {home.folder}; stop that one first"
            ) from None
        yield
