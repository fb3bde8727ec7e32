"""Picks out the brush that the user has just switched on, from all those in range."""

from edge_agent.brush.oralb import decode
from edge_agent.errors import RadioError

_HEAD_START_S = 10  # people press the button as they press Enter
_CLOCK_SLACK_S = 2
SETTLE_S = 3  # listen on for this long, in case a second brush starts too


class Pairing:
    def __init__(self, began: float) -> None:
        self._began = began
        self._resting: set[str] = set()
        self._switched_on: set[str] = set()
        self._slightly_early: set[str] = set()

    @property
    def has_candidate(self) -> bool:
        return bool(self._switched_on or self._slightly_early)

    def hear(self, address: str, payload: bytes, at: float) -> None:
        reading = decode(payload)
        if reading is None:
            return
        head_start_s = self._began - (at - reading.timer_s)
        if not reading.running:
            self._resting.add(address)
        elif address in self._resting or head_start_s <= _CLOCK_SLACK_S:
            self._switched_on.add(address)
        elif head_start_s <= _HEAD_START_S:
            self._slightly_early.add(address)

    def choose(self) -> str:
        candidates = self._switched_on or self._slightly_early
        if not candidates:
            raise RadioError(
                "no Oral-B brush was switched on; close its phone app, take it off the charger, "
                "and switch it on after starting this command"
            )
        if len(candidates) > 1:
            raise RadioError("several brushes were switched on at once; try again with only yours")
        return next(iter(candidates))
