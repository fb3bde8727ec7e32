"""Philips Sonicare, the classic protocol. It advertises nothing of use, so all needs a link."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, ClassVar

from edge_agent.brush.brands.base import (
    Advertisement,
    Brand,
    Frame,
    Link,
    Received,
    UnsupportedBrushError,
    Visit,
    read_clock,
)
from edge_agent.brush.brands.values import Layout, blanked, number, percent
from edge_agent.brush.history import LONGEST_RECORD_S, Blank, Record, sweep
from edge_agent.brush.stand_in_dates import StandInDates
from edge_agent.brush.tracker import LiveState
from edge_agent.errors import BondError, RadioError

_UUID = "477ea600-a260-11e4-ae37-0002a5d5{}".format
SERVICE, STATE, CLOCK, MODE, TIMER, SENSORS, SAMPLE = map(
    _UUID, ("0001", "4010", "4050", "4080", "4090", "4120", "4130")
)
NEWEST, COUNT, KIND, SELECT, DATA, CONTROL = map(
    _UUID, ("40d0", "40d2", "40d5", "40e0", "4100", "4110")
)
BATTERY = "00002a19-0000-1000-8000-00805f9b34fb"
CONDOR_INBOX = "e50b0001-af04-4564-92ad-fef019489de6"

_RUNNING = 2
_PRESSURE, _TOO_HARD = 1, 2
_ROUTINE_RECORD, _START, _COMPLETE, _CANCEL = b"\0", b"\0", b"\0", b"\2"
_LONGEST_STEP_S = 10
_TRANSFER_S = 5
_SILENT_MOTOR_S = 15
_LINGER_S = 20  # a brush wakes when it is picked up, a little before it is switched on

_RECORD = Layout("<IHHHBBB", "stamp number duration_s routine_s mode intensity routine")
_SAMPLE = Layout("<HHhB", "kind counter pressure alarm")
_LIVE = Layout("<?H?B", "running timer_s high_pressure mode")  # ours: see `_Live`
_HARMLESS_BYTES = {
    **dict.fromkeys((STATE, MODE, CONTROL, BATTERY), 1),
    **dict.fromkeys((TIMER, NEWEST, COUNT), 2),
    SAMPLE: _SAMPLE.size,
}


def parse_record(data: bytes) -> Record | Blank:
    if not (raw := _RECORD.read(data)):
        return Blank.GARBLED
    if raw["duration_s"] > LONGEST_RECORD_S:
        return Blank.EMPTY
    # A mode's name depends on the model, so only its code is kept.
    return Record(raw["stamp"], raw["number"], raw["duration_s"], raw_mode=raw["mode"])


class Sonicare(Brand):
    name, title = "sonicare", "Philips Sonicare"
    connects = bonds = has_clock = True
    layouts: ClassVar = {
        STATE: Layout("B", "state"),
        CLOCK: Layout("<I", "clock"),
        TIMER: Layout("<H", "timer_s"),
        NEWEST: Layout("<H", "newest"),
        COUNT: Layout("<H", "count"),
        SELECT: Layout("<HH", "number length"),
        SAMPLE: _SAMPLE,
        BATTERY: Layout("B", "battery"),
    }

    def payload(self, advertisement: Advertisement) -> bytes | None:
        named = (advertisement.local_name or "").startswith(("Philips Sonicare", "Philips OHC"))
        return b"" if named or SERVICE in advertisement.service_uuids else None

    def decode(self, payload: bytes) -> LiveState | None:
        if not (live := _LIVE.read(payload)) or live["timer_s"] > LONGEST_RECORD_S:
            return None
        running, pressed = bool(live["running"]), bool(live["high_pressure"])
        return LiveState(running, not running, live["timer_s"], pressed, raw_mode=live["mode"])

    async def greet(self, link: Link) -> None:
        if link.has(CONDOR_INBOX):
            raise UnsupportedBrushError(
                "this Sonicare speaks the newer Condor protocol, which is not supported"
            )
        if not link.has(STATE):  # some models hide their services from a stranger
            raise BondError("the brush hides its services")
        await link.read(STATE)

    async def visit(self, link: Link, visit: Visit) -> None:
        brush = _Brush(link, visit)
        await brush.subscribe()
        while True:
            await brush.follow()
            await brush.fetch()
            if not await brush.starts_again():
                return

    def fields(self, uuid: str | None, value: bytes) -> dict[str, Any]:
        if uuid != DATA:
            return super().fields(uuid, value)
        # A frame alone does not say if it was notified, with a chunk byte, or read without one.
        readings = (_RECORD.read(value[skip:]) for skip in (0, 1))
        return next((raw for raw in readings if raw and raw["routine_s"] <= LONGEST_RECORD_S), {})

    def payloads_in(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        brushes: defaultdict[str, _Live] = defaultdict(_Live)
        for frame in frames:
            if payload := brushes[frame.brush].take(frame.uuid, frame.value):
                yield frame._replace(uuid=None, value=payload)

    def anonymous_link(
        self, payload: bytes, received: Sequence[Received], dates: StandInDates
    ) -> list[bytes]:
        def anonymous(uuid: str, value: bytes, was_notified: bool) -> bytes:
            if uuid == CLOCK and len(value) >= 4:
                return dates.move_in(blanked(value, 4))
            if uuid == DATA and isinstance(parse_record(data := value[was_notified:]), Record):
                return value[:was_notified] + dates.move_in(blanked(data, _RECORD.size))
            return blanked(value, _HARMLESS_BYTES.get(uuid, 0))

        return [anonymous(*each) for each in received]


class _Live:
    """Gathers the brush's separate notifications into one payload for `decode`."""

    def __init__(self) -> None:
        self.running = self._pressed = False
        self._mode = 0
        self._shown_s: int | None = None
        self._timer_s: int | None = None

    def take(self, uuid: str | None, value: bytes) -> bytes | None:
        if uuid == MODE:
            self._mode = number(value[:1])
        elif uuid == SAMPLE:
            sample = _SAMPLE.read(value)
            self._pressed |= (sample.get("kind"), sample.get("alarm")) == (_PRESSURE, _TOO_HARD)
        elif uuid == STATE:
            was_running, self.running = self.running, number(value[:1]) == _RUNNING
            return self._payload() if was_running and not self.running else None
        elif uuid == TIMER:
            # An old total lingers, or turns up just after a zero. Only a count that steps is live.
            before, self._shown_s = self._shown_s, number(value[:2])
            if before is not None and 0 < self._shown_s - before <= _LONGEST_STEP_S:
                self._timer_s = self._shown_s
                return self._payload()
        return None

    def _payload(self) -> bytes | None:
        if self._timer_s is None:
            return None
        pressed, self._pressed = self._pressed, False
        return bytes([self.running, *self._timer_s.to_bytes(2, "little"), pressed, self._mode])


class _Brush:
    def __init__(self, link: Link, visit: Visit) -> None:
        self._link, self._visit, self._live = link, visit, _Live()

    async def subscribe(self) -> None:
        """First of all, since the brush drops a link with no subscription after 6 s."""
        link = self._link
        for uuid in filter(link.has, (STATE, TIMER, MODE, SAMPLE, DATA, CONTROL)):
            if uuid != DATA or link.has(CONTROL):
                await link.subscribe(uuid)
        if link.has(SENSORS):
            await link.write(SENSORS, bytes([_PRESSURE]))
        for uuid in filter(link.has, (MODE, STATE)):
            self._live.take(uuid, await link.read(uuid))

    async def follow(self) -> None:
        while self._live.running:
            if not await self._next(self._link.elapsed_s + _SILENT_MOTOR_S):
                raise RadioError("the brush fell silent while running")

    async def starts_again(self) -> bool:
        until_s = self._link.elapsed_s + _LINGER_S
        with suppress(RadioError):  # it hangs up as it goes to sleep
            while not self._live.running and await self._next(until_s):
                pass
        return self._live.running

    async def fetch(self) -> None:
        link = self._link
        battery = percent(await link.read(BATTERY)) if link.has(BATTERY) else None
        newest = number((await link.read(NEWEST))[:2])
        count = number((await link.read(COUNT))[:2]) if link.has(COUNT) else newest + 1
        slots = min(count, newest + 1)

        async def read_slot(slot: int) -> Record | Blank:
            record = parse_record(await self._record(newest - slot))
            if isinstance(record, Blank) or record.number == newest - slot:
                return record
            # An id that it lacks gives the previous record. The newest may not be stored yet.
            return Blank.EMPTY if slot in (0, slots - 1) else Blank.GARBLED

        with self._visit.download(await read_clock(link, CLOCK)) as download:
            download.battery = battery
            await sweep(read_slot, slots, download)

    async def _record(self, session: int) -> bytes:
        link = self._link
        await link.write(SELECT, session.to_bytes(2, "little"))
        if not link.has(CONTROL):  # the Kids brush
            return await link.read(DATA)
        while await self._next(link.elapsed_s):
            pass  # what is left of an earlier transfer
        data, status = b"", None
        try:
            await link.write(KIND, _ROUTINE_RECORD)
            await link.write(CONTROL, _START)
            until_s = link.elapsed_s + _TRANSFER_S
            while status is None and (notified := await self._next(until_s)):
                uuid, value = notified
                data += value[1:] if uuid == DATA else b""  # each is led by a chunk byte
                status = value[:1] if uuid == CONTROL else None
        finally:
            if status != _COMPLETE:  # or it ignores all later requests, even on a new link
                with suppress(RadioError):
                    await link.write(CONTROL, _CANCEL)
        return data if status == _COMPLETE else b""

    async def _next(self, until_s: float) -> tuple[str, bytes] | None:
        """The next notification. Live state is passed on, whatever else is being waited for."""
        notified = await self._link.notification(until_s - self._link.elapsed_s)
        if notified and (payload := self._live.take(*notified)):
            self._visit.hear(payload)
        return notified
