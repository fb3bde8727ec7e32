"""Dates for a trace, which keep the time between a brush's stamps and hide when they were."""

from datetime import UTC, datetime

_STAND_IN = int(datetime(2050, 7, 1, 12, tzinfo=UTC).timestamp())
YEAR_S = 365 * 86400
_REACH_S, _APART_S, _MOST_APART = 2 * YEAR_S, 5 * YEAR_S, 9


class StandInDates:
    """The first stamp, which is usually the brush's clock, becomes noon on 1 July 2050."""

    def __init__(self) -> None:
        self._anchors: dict[int, int] = {}  # a real stamp, and its stand-in

    @property
    def first(self) -> int | None:
        return next(iter(self._anchors), None)

    def move(self, stamp: int) -> int:
        for real, stand_in in self._anchors.items():
            if abs(stamp - real) <= _REACH_S:
                return stand_in + stamp - real
        # One from a restarted clock is near zero, so its true distance would give the date away.
        side = -1 if stamp < (self.first or 0) else 1
        self._anchors[stamp] = _STAND_IN + side * _APART_S * min(len(self._anchors), _MOST_APART)
        return self._anchors[stamp]

    def move_in(self, value: bytes) -> bytes:
        """The stamp in its first four bytes."""
        return self.move(int.from_bytes(value[:4], "little")).to_bytes(4, "little") + value[4:]
