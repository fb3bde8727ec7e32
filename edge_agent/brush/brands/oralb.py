"""Oral-B, protocols 1 to 8: advertisements while brushing, and stored records when idle."""

from collections.abc import Sequence
from typing import Any, ClassVar

from edge_agent.brush.brands.base import Advertisement, Brand, Link, Received, Visit, read_clock
from edge_agent.brush.brands.values import Layout, blanked, number, percent
from edge_agent.brush.history import LONGEST_RECORD_S, Blank, Record, sweep
from edge_agent.brush.stand_in_dates import StandInDates
from edge_agent.brush.tracker import LiveState
from edge_agent.errors import BrushInUseError

COMPANY_ID = 0x00DC
_LENGTHS = (9, 11)  # the iO Sense charger sends 14 bytes under the same company id
_RUNNING = 3
_MENU = 8  # neither running nor stopped: some brushes stay in it through a short run
_HIGH_PRESSURE = 0x80  # the flag byte's other bits vary by model
_FIRST_IO_PROTOCOL = 6

_CLASSIC_MODES = {
    0: "off",
    1: "daily",
    2: "sensitive",
    3: "massage",
    4: "whitening",
    5: "deep clean",
    6: "tongue",
    7: "turbo",
}
_IO_MODES = {
    0: "daily",
    1: "sensitive",
    2: "gum care",
    3: "whitening",
    4: "intense",
    5: "super sensitive",
    6: "tongue",
    7: "off",
    8: "settings",
    9: "off",
    11: "smart adapt",
    12: "gentle white",
}

_UUID = "a0f0{}-5047-4d53-8208-4f72616c2d42".format
STATE, BATTERY, ENABLE, COMMAND, CLOCK, REPLY = map(
    _UUID, ("ff04", "ff05", "ff10", "ff21", "ff22", "ff29")
)
_SELECT_SLOT = 0x02
_STAY_CONNECTED = bytes([0x31, 30])  # seconds
_KEEP_ALIVE_S = 15
_CHECK_MOTOR_S = 2

_CLASSIC_SLOTS = {1: 20, 2: 30, 3: 30, 4: 30}  # nothing is known of protocol 5
_IO_SLOTS = 250  # higher indexes are other commands
_LAST_CHARGE_AT = 12  # a stamp, in protocol 1's records
_LOW_13_BITS = 0x1FFF
_CLASSIC_RECORD = Layout(
    "<IHxBHBBHH", "stamp duration_s mode high_pressure high_events battery target_s number"
)
_IO_RECORD = Layout(
    "<IHHHHHBBBBxBB",
    "stamp number target_s duration_s high_pressure low_pressure mean_force_dn peak_force_dn "
    "high_events low_events mode battery",
)


def decode(payload: bytes) -> LiveState | None:
    """Read the manufacturer data that follows the company id. None if it is not a brush's."""
    if len(payload) not in _LENGTHS:
        return None
    protocol, _model, _firmware, state, flags, minutes, seconds, mode = payload[:8]
    running, stopped = state == _RUNNING, state not in (_RUNNING, _MENU)
    timer_s, high_pressure = minutes * 60 + seconds, bool(flags & _HIGH_PRESSURE)
    return LiveState(running, stopped, timer_s, high_pressure, _mode_name(mode, protocol), mode)


def parse_record(reply: bytes, protocol: int) -> Record | Blank:
    io = protocol >= _FIRST_IO_PROTOCOL
    if len(reply) not in ((21, 23) if io else (16,)):
        return Blank.GARBLED  # the same characteristic carries other replies
    raw = (_IO_RECORD if io else _CLASSIC_RECORD).read(reply)
    session = raw["number"] & _LOW_13_BITS if protocol > 1 else 0
    if not raw["stamp"] or (io and not session) or raw["duration_s"] > LONGEST_RECORD_S:
        return Blank.EMPTY
    mode = _mode_name(raw["mode"], protocol)
    high_pressure_s = raw["high_pressure"] / 10 if protocol >= 4 else raw["high_pressure"]
    return Record(raw["stamp"], session, raw["duration_s"], mode, raw["mode"], high_pressure_s)


class OralB(Brand):
    name, title = "oral-b", "Oral-B"
    broadcasts = connects = has_clock = True
    company_id = COMPANY_ID
    decode = staticmethod(decode)
    layouts: ClassVar = {
        _UUID("ff02"): Layout("BBB", "model protocol firmware"),
        STATE: Layout("B", "state"),
        BATTERY: Layout("B", "battery"),
        _UUID("ff08"): Layout("BB", "minutes seconds"),
        _UUID("ff09"): Layout("BxB", "sector sectors"),
        _UUID("ff0b"): Layout("<B2xH", "pressure_level force"),
        CLOCK: Layout("<I", "clock"),
        _UUID("ff2d"): Layout("<xHH", "head_days_left head_seconds_left"),
    }

    def payload(self, advertisement: Advertisement) -> bytes | None:
        payload = advertisement.manufacturer_data.get(COMPANY_ID, b"")
        return payload if len(payload) in _LENGTHS else None

    async def visit(self, link: Link, visit: Visit) -> None:
        protocol = visit.payload[0]  # older brushes do not give it over the link
        brush = _Brush(link, protocol)
        await brush.tend()
        battery = percent(await link.read(BATTERY)) if link.has(BATTERY) else None
        if link.has(ENABLE):
            await link.write(ENABLE, b"MGS")
        slots = _IO_SLOTS if protocol >= _FIRST_IO_PROTOCOL else _CLASSIC_SLOTS.get(protocol)
        with visit.download(await read_clock(link, CLOCK) if slots else None) as download:
            download.battery = battery
            if slots:
                await sweep(brush.read_slot, slots, download)

    def fields(self, uuid: str | None, value: bytes) -> dict[str, Any]:
        if uuid != REPLY or isinstance(parse_record(value, _FIRST_IO_PROTOCOL), Blank):
            return super().fields(uuid, value)
        raw = _IO_RECORD.read(value)
        sectors, target_s = divmod(raw["target_s"], _LOW_13_BITS + 1)
        session = raw["number"] & _LOW_13_BITS
        return raw | {"number": session, "target_s": target_s, "sectors": sectors}

    def anonymous_payload(self, payload: bytes) -> bytes:
        return payload

    def anonymous_link(
        self, payload: bytes, received: Sequence[Received], dates: StandInDates
    ) -> list[bytes]:
        protocol = payload[0]

        def anonymous(uuid: str, value: bytes) -> bytes:
            if uuid == CLOCK and len(value) >= 4:
                return dates.move_in(blanked(value, 4))
            if uuid == REPLY and isinstance(parse_record(value, protocol), Record):
                return dates.move_in(blanked(value, _LAST_CHARGE_AT) if protocol == 1 else value)
            return blanked(value, 1 if uuid in (STATE, BATTERY) else 0)

        return [anonymous(uuid, value) for uuid, value, _ in received]


class _Brush:
    def __init__(self, link: Link, protocol: int) -> None:
        self._link, self._protocol = link, protocol
        self._next_check_s = self._next_keep_alive_s = 0.0

    async def tend(self) -> None:
        """Keep the link up while the brush rests, and leave as soon as it runs."""
        link = self._link
        if link.elapsed_s >= self._next_check_s and link.has(STATE):
            self._next_check_s = link.elapsed_s + _CHECK_MOTOR_S
            if number((await link.read(STATE))[:1]) == _RUNNING:
                raise BrushInUseError("the brush was switched on")
        if link.elapsed_s >= self._next_keep_alive_s and self._protocol >= _FIRST_IO_PROTOCOL:
            self._next_keep_alive_s = link.elapsed_s + _KEEP_ALIVE_S
            await link.write(COMMAND, _STAY_CONNECTED)

    async def read_slot(self, slot: int) -> Record | Blank:
        await self.tend()
        await self._link.write(COMMAND, bytes([_SELECT_SLOT, slot]))
        return parse_record(await self._link.read(REPLY), self._protocol)


def _mode_name(mode: int, protocol: int) -> str:
    return (_IO_MODES if protocol >= _FIRST_IO_PROTOCOL else _CLASSIC_MODES).get(mode, "unknown")
