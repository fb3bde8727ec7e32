"""Xiaomi's T500, which advertises a start and a finish, and keeps no history."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from edge_agent.brush.brands.base import Advertisement, Brand, Frame
from edge_agent.brush.brands.values import Layout, number, percent
from edge_agent.brush.tracker import SHORTEST_S, Follower, LiveState
from edge_agent.routine.brushing import Brushing

SERVICE = "0000fe95-0000-1000-8000-00805f9b34fb"
_T500 = 0x0489
_HEADER = Layout("<HHB", "control product counter")
_ENCRYPTED, _HAS_ADDRESS, _HAS_CAPABILITY, _HAS_OBJECTS = 0x08, 0x10, 0x20, 0x40
_HAS_IO_CAPABILITY = 0x20
_BRUSHING_EVENT = 0x0010
_LONGEST_S = 600
_USUAL_S = 180


def decode(payload: bytes) -> LiveState | None:
    """Read the service data of a MiBeacon. None unless it is an unencrypted brushing event."""
    header = _HEADER.read(payload)
    control = header.get("control", 0)
    if header.get("product") != _T500 or control & (_ENCRYPTED | _HAS_OBJECTS) != _HAS_OBJECTS:
        return None
    rest = payload[11 if control & _HAS_ADDRESS else 5 :]
    if control & _HAS_CAPABILITY:
        rest = rest[2 if number(rest[:1]) & _HAS_IO_CAPABILITY else 1 :]
    while len(rest) > 3:
        kind, value, rest = number(rest[:2]), rest[3 : 3 + rest[2]], rest[3 + rest[2] :]
        if kind == _BRUSHING_EVENT and value:
            started, event = value[0] == 0, f"{header['counter']}/{value.hex()}"
            score = None if started else percent(value[1:])
            return LiveState(started, not started, event=event, score=score)
    return None


class Xiaomi(Brand):
    name, title = "xiaomi", "Xiaomi T500"
    broadcasts = True
    decode = staticmethod(decode)

    def payload(self, advertisement: Advertisement) -> bytes | None:
        payload = advertisement.service_data.get(SERVICE, b"")
        return payload if _HEADER.read(payload).get("product") == _T500 else None

    def follower(self, brush: str | None = None, last: Brushing | None = None) -> Follower:
        return _Events(brush, last)

    def fields(self, uuid: str | None, value: bytes) -> dict[str, Any]:
        if not (live := decode(value)):
            return {}
        last_byte = {"counter": value[-1]} if live.running else {"score": live.score}
        return {"model": "M1S-T500", "running": live.running, **last_byte}

    def payloads_in(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        return (frame for frame in frames if frame.uuid in (None, SERVICE))

    def anonymous_payload(self, payload: bytes) -> bytes:
        """It holds the brush's address. Each byte that decoding can do without is cleared."""
        kept, live = bytearray(payload), decode(payload)
        for at in range(_HEADER.size, len(payload)):
            kept[at] = 0
            if decode(bytes(kept)) != live:
                kept[at] = payload[at]
        return bytes(kept)


class _Events:
    """Each event is repeated many times, and either of a pair may be lost."""

    def __init__(self, brush: str | None, last: Brushing | None) -> None:
        self._brush, self._last = brush, last
        self._reported = True
        self._events = [last.fingerprint] if last else []

    def feed(self, live: LiveState, at: float) -> list[Brushing]:
        if live.event in self._events:
            return self.flush(at)
        self._events = [*self._events[-1:], live.event]
        moment, last = datetime.fromtimestamp(round(at), UTC), self._last
        age_s = at - last.start.timestamp() if last else -1
        if last and not last.end_seen and 0 <= age_s < (_USUAL_S if live.running else _LONGEST_S):
            if live.running:  # the same start under a new frame counter, or the end of a pause
                return self.flush(at)
            brushing = replace(last, duration_s=round(age_s))
        elif last and live.stopped and 0 <= age_s - (last.duration_s or 0) < _USUAL_S / 3:
            brushing = last  # the same finish under a new frame counter
        else:
            brushing = Brushing(moment, brush=self._brush)
        earlier = self.flush(at)
        self._last = replace(
            brushing, end_seen=live.stopped, score=live.score, fingerprint=live.event
        )
        knock = brushing.duration_s is not None and brushing.duration_s < SHORTEST_S
        self._reported = knock
        return earlier + self.flush(at)

    def flush(self, now: float) -> list[Brushing]:
        """A start waits a moment, as a finish may show it to be a knock on the button."""
        last = self._last
        if self._reported or not last:
            return []
        if not last.end_seen and now - last.start.timestamp() < SHORTEST_S:
            return []
        self._reported = True
        return [last]

    def is_running(self, now: float) -> bool:
        last = self._last
        return bool(last and not last.end_seen and 0 <= now - last.start.timestamp() < _USUAL_S)
