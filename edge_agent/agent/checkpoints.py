"""Saves the learner from reading the whole log each time.

What it knows is a function of the bundle, the settings and the log. A checkpoint only saves time,
and is dropped as soon as any of the three no longer matches it.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Generic

from edge_agent.agent.log import Log
from edge_agent.agent.windows import refresh
from edge_agent.arrays import Nested, pack, unpack
from edge_agent.routine.windows import WEEK
from edge_agent.store.windows import Checkpoint


class Checkpoints(Generic[Nested]):
    def __init__(
        self, log: Log, settings: str, blank: Nested, learn: Callable[[Nested, int, int], Nested]
    ) -> None:
        self._log, self._windows = log, log.store.windows
        self._settings, self._blank, self._learn = settings, blank, learn
        self._unsaved = 0  # windows

    def state_before(self, window: int, may_save: Callable[[], bool]) -> Nested:
        refresh(self._log.store, self._log.config)
        start = self._log.checkpoint
        if start is None or not self._serves(start, window):
            start = self._stored(window)
        # The last window still changes when its listening is saved, so it is never stored.
        final, revision = max(start.next_window, window - 1), self._windows.revision()
        state = self._learn(start.state, start.next_window, final)
        self._unsaved += window - start.next_window
        if self._unsaved > WEEK and may_save():
            self._windows.save_checkpoint(Checkpoint(self._settings, revision, final, pack(state)))
            self._unsaved = 0
        state = self._learn(state, final, window)
        self._log.checkpoint = Checkpoint(self._settings, revision, window, state)
        return state

    def _serves(self, checkpoint: Checkpoint, window: int) -> bool:
        matches = checkpoint.settings == self._settings and checkpoint.next_window <= window
        return matches and self._windows.is_current(checkpoint)

    def _stored(self, window: int) -> Checkpoint:
        stored = self._windows.checkpoint()
        if stored and self._serves(stored, window):
            with suppress(ValueError):
                return stored._replace(state=unpack(stored.state, self._blank))
        return Checkpoint(self._settings, 0, min(self._windows.first(), window), self._blank)
