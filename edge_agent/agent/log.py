"""What an agent's parts share: the store, the settings, and the only way to a transaction."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import tzinfo
from pathlib import Path

from edge_agent.agent.windows import follow_settings, refresh
from edge_agent.config import Config
from edge_agent.routine.calendar import Calendar
from edge_agent.store.database import Connection
from edge_agent.store.store import Store
from edge_agent.store.windows import Checkpoint


class Log:
    def __init__(
        self, config: Config, path: Path | None, fresh_seed: str, only_reading: bool = False
    ) -> None:
        self.config, self.connection = config, Connection(path, only_reading=only_reading)
        self.store = Store(self.connection.db)
        self.checkpoint: Checkpoint | None = None  # the learner's latest, kept in memory
        with self.writing() as store:
            self.seed = store.seed(fresh_seed)
            store.windows.changed.update(store.windows.migrated())

    @property
    def zone(self) -> tzinfo:
        return self.config.zone

    @property
    def calendar(self) -> Calendar:
        return self.config.calendar

    @contextmanager
    def reading(self) -> Iterator[Store]:
        with self.connection.transaction(write=False):
            yield self.store

    @contextmanager
    def writing(self) -> Iterator[Store]:
        """The windows that it changes are refreshed before it commits."""
        try:
            with self.connection.transaction():
                yield self.store
                follow_settings(self.store, self.config)
                refresh(self.store, self.config)
        except BaseException:
            self.checkpoint = None  # it may have seen what was rolled back
            raise

    def digest(self, *words: str) -> str:
        """Particular to this log, without giving its seed away."""
        return hashlib.sha256(repr((self.seed, words)).encode()).hexdigest()[:12]
