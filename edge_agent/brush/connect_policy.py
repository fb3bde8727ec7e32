"""When to connect to a brush. A link silences it and locks its app out, so: seldom, and idle."""

import math

from edge_agent.brush.tracker import LiveState

LONGEST_VISIT_S = 900
_AFTER_WAKING_S = 10  # it may have been picked up to be used
_AFTER_BRUSHING_S = 30  # until then it may be a pause, and the record is not stored
_STILL_THERE_S = 45
_ABSENCE_S = 90  # long enough to hide a brushing
_AFTER_ABSENCE_S = 600
_SLEEP_S = 1800
_FIRST_WAIT_S, _LONGEST_WAIT_S = 30, 7200


class ConnectPolicy:
    """Times are seconds on any steady clock."""

    def __init__(self) -> None:
        self._heard_at = self._visited_at = self._moved_at = -math.inf
        self._rests_from = math.inf
        self._timer_s = 0
        self._wait_s: float = 0
        self._next_wait_s: float = _FIRST_WAIT_S

    def hear(self, live: LiveState | None, at: float) -> None:
        """With no live state, the brush does not say what it is doing, and there is no waiting."""
        absent_s, self._heard_at = at - max(self._heard_at, self._visited_at), at
        if absent_s >= _ABSENCE_S:
            self._wait_s, self._rests_from = min(self._wait_s, _AFTER_ABSENCE_S), math.inf
        if absent_s >= _SLEEP_S:
            self._next_wait_s = _FIRST_WAIT_S
        if live is None:
            self._rests_from = at
            return
        if live.running or live.timer_s not in (0, self._timer_s):
            self._moved_at, self._rests_from = at, math.inf
            self._wait_s, self._next_wait_s = min(self._wait_s, _FIRST_WAIT_S), _FIRST_WAIT_S
        self._timer_s = live.timer_s
        if not live.stopped:
            self._rests_from = math.inf
        elif self._rests_from == math.inf:
            self._rests_from = max(at + _AFTER_WAKING_S, self._moved_at + _AFTER_BRUSHING_S)

    def due(self) -> float | None:
        """When to connect. None if that must wait until the brush is heard again."""
        due = max(self._rests_from, self._visited_at + self._wait_s)
        return due if self._visited_at < self._heard_at >= due - _STILL_THERE_S else None

    def visited(self, at: float, *, fruitful: bool, hopeless: bool = False) -> None:
        """Each visit that fails, or brings nothing, makes the next wait four times as long."""
        if fruitful:
            self._next_wait_s = _FIRST_WAIT_S
        self._visited_at = at
        self._wait_s = _LONGEST_WAIT_S if hopeless else self._next_wait_s
        self._next_wait_s = min(self._wait_s * 4, _LONGEST_WAIT_S)
