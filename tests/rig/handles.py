"""Brushes as their published protocols describe them. They share no code with the decoders."""

import struct
from datetime import datetime
from typing import NamedTuple

from tests.helpers import IDLE, MINE, RUNNING, frame


class Session(NamedTuple):
    stamp: int
    number: int
    duration_s: int
    mode: int


class Handle:
    """A transport calls `read` and `write`, and sets `notify`. Tests set the faults."""

    name = service = None

    def __init__(self, now, address, slots):
        self.now, self.address, self.slots = now, address, slots
        self.clock_offset, self.drift, self._epoch = 5_000_000 - now(), 0.0, now()
        self.memory, self.next_number = [], 1  # newest first
        self.battery, self.running = 80, False
        self.writes, self.connections = [], 0
        self.notify = lambda uuid, value: None
        self.refusal = None  # a D-Bus error's text, or "hang"
        self.drops_after = None  # reads and writes, on each link
        self.mute = False  # reads are never answered
        self.needs_bond = self.bonded = False
        self.bond_refusal = self.identity = self.bonded_on = None
        self.unbonded_failure = None  # for one that shows its services, but wants encryption

    def clock(self, at=None):
        at = self.now() if at is None else at
        return int(at + self.clock_offset + self.drift * (at - self._epoch))

    def set_clock(self, value):
        self.clock_offset += value - self.clock()

    def remember(self, start, duration_s=120, mode=1):
        self.memory.insert(0, Session(self.clock(start), self.next_number, duration_s, mode))
        self.next_number += 1
        del self.memory[self.slots :]
        return self.memory[0]

    def payload(self):
        return None


ORALB = "a0f0{}-5047-4d53-8208-4f72616c2d42".format


class OralB(Handle):
    brand = "oral-b"

    def __init__(self, now, protocol=7, address=MINE):
        super().__init__(now, address, {1: 20, 2: 30, 3: 30, 4: 30}.get(protocol, 250))
        self.protocol, self._slot = protocol, None
        self._enabled = protocol < 7
        self.bad_replies = {}  # by slot: what to answer first
        self.ignores_index = False

    def characteristics(self):
        names = ["ff02", "ff04", "ff05", "ff21", "ff22", "ff29"] + ["ff10"] * (self.protocol >= 7)
        return {ORALB(name): ["read", "write"] for name in names}

    def payload(self, timer_s=0, mode=0):
        state = RUNNING if self.running else IDLE
        return frame(state, timer_s, protocol=self.protocol, mode=mode)

    def write(self, uuid, value):
        if uuid == ORALB("ff10"):
            self._enabled = value == b"MGS"
        elif uuid == ORALB("ff21") and value[0] == 2:
            self._slot = 0 if self.ignores_index else value[1]

    def read(self, uuid):
        if uuid == ORALB("ff29"):
            if self.bad_replies.get(self._slot):
                return self.bad_replies[self._slot].pop(0)
            held = self._enabled and self._slot < len(self.memory)
            return self.record(self.memory[self._slot]) if held else self._empty()
        return {
            ORALB("ff04"): bytes([RUNNING if self.running else IDLE, 0]),
            ORALB("ff05"): bytes([self.battery, 0, 0, 0]),
            ORALB("ff22"): struct.pack("<I", self.clock()),
        }[uuid]

    def record(self, session):
        """Each has 3 s of high pressure."""
        stamp, number, duration_s, mode = session
        number, target = number | 1 << 13, 120 | 4 << 13
        if self.protocol >= 6:
            head = struct.pack("<IHHHHH", stamp, number, target, duration_s, 30, 0)
            return head + bytes([19, 33, 2, 0, 1, mode, 90]) + bytes(2 * (self.protocol == 8))
        pressure = 30 if self.protocol == 4 else 3
        head = struct.pack("<IHBBHBB", stamp, duration_s, 0, mode, pressure, 2, 90)
        last_charge = struct.pack("<I", self.clock())
        return head + (last_charge if self.protocol == 1 else struct.pack("<HH", target, number))

    def _empty(self):
        return b"\x44" * 21 if self.protocol == 6 else bytes(21 if self.protocol > 6 else 16)


SONICARE = "477ea600-a260-11e4-ae37-0002a5d5{}".format
BATTERY = "00002a19-0000-1000-8000-00805f9b34fb"


class Sonicare(Handle):
    brand, name, service = "sonicare", "Philips Sonicare", SONICARE("0001")

    def __init__(self, now, kids=False, address=MINE):
        super().__init__(now, address, 446)
        self.kids, self.next_number, self.mode = kids, 0, 0
        self.stalls = 0  # transfers that will be left open
        self.transfer_open = False
        self._selected, self._loaded = 0, None

    def characteristics(self):
        found = {BATTERY: ["read"]}
        if self.bonded or not self.needs_bond:
            notifying = ["4010", "4080", "4090"] + ["4100", "4110", "4130"] * (not self.kids)
            plain = ["4050", "40d0", "40d2", "40e0", *(["4100"] if self.kids else ["40d5", "4120"])]
            found |= {SONICARE(name): ["read", "write"] for name in plain}
            found |= {SONICARE(name): ["read", "write", "notify"] for name in notifying}
        return found

    def switch(self, on):
        self.running = on
        self.notify(SONICARE("4010"), bytes([2 if on else 1]))

    def count(self, timer_s, too_hard=False):
        self.notify(SONICARE("4130"), struct.pack("<HHhB", 1, timer_s, 300, 2 * too_hard))
        self.notify(SONICARE("4090"), struct.pack("<H", timer_s))

    def write(self, uuid, value):
        if uuid == SONICARE("40e0"):
            [self._selected] = struct.unpack("<H", value)
        elif uuid == SONICARE("4110") and value == b"\2":
            self.transfer_open = False
        elif uuid == SONICARE("4110") and not self.transfer_open:
            self.transfer_open, self.stalls = self.stalls > 0, max(self.stalls - 1, 0)
            if not self.transfer_open:
                self.notify(SONICARE("4100"), b"\0" + self._record())
                self.notify(SONICARE("4110"), b"\0")

    def read(self, uuid):
        if uuid == SONICARE("4100"):
            return self._record()
        return {
            BATTERY: bytes([self.battery]),
            SONICARE("4010"): bytes([2 if self.running else 1]),
            SONICARE("4050"): struct.pack("<I", self.clock()),
            SONICARE("4080"): bytes([self.mode]),
            SONICARE("40d0"): struct.pack("<H", max(self.next_number - 1, 0)),
            SONICARE("40d2"): struct.pack("<H", len(self.memory)),
        }[uuid]

    def _record(self):
        self._loaded = next((it for it in self.memory if it.number == self._selected), self._loaded)
        stamp, number, duration_s, mode = self._loaded
        return struct.pack("<IHHHBBB2x", stamp, number, duration_s, 120, mode, 1, 0)


OCLEAN = "5f78df94-798c-46f5-990a-855b673fbb{}".format
OCLEAN_COMMAND = "9d84b9a3-000c-49d8-9183-855b673fbb85"


class Oclean(Handle):
    """`model` is X, X Pro Elite, X Pro 20 or Z1. Its clock is read only once `zone` is set."""

    brand, name = "oclean", "Oclean X"

    def __init__(self, now, address=MINE, model="X", zone=None):
        super().__init__(now, address, 32)
        self.model, self.zone, self.clock_offset = model, zone, 0
        self.unsent, self.loses_packet = 0, None
        self.news = []  # what it sends unasked, before its next answer

    def characteristics(self):
        notifying = {OCLEAN(86): ["notify"], OCLEAN(90): ["notify"]}
        return notifying | {OCLEAN(89): ["write"], OCLEAN_COMMAND: ["write"]}

    def remember(self, start, duration_s=120):
        self.remember_local(datetime.fromtimestamp(self.clock(start), self.zone), duration_s)

    def remember_local(self, local: datetime, duration_s=120, score=91):
        year = 0 if self.model == "X Pro Elite" else local.year - 2000
        head = bytes([year, *local.timetuple()[1:6], 0])
        record = head + struct.pack(">HH", 180, duration_s) + bytes([10] * 19 + [0] * 3)
        self.memory.insert(0, record + bytes([score, 3, 3, 1]) + b"\xff" * 5)
        self.unsent += 1

    def write(self, uuid, value):
        while self.news:
            self.notify(OCLEAN(86), self.news.pop())
        if value == b"\3\7":
            self._send_history()
        elif (uuid == OCLEAN_COMMAND) != (self.model == "Z1"):
            pass
        elif value == b"\3\3":
            self.notify(OCLEAN(86), bytes([3, 3, 2, 14, 75, self.battery, 0, 0]))
        elif value == b"\3\2\1" and self.zone:
            year, *rest = datetime.fromtimestamp(self.clock(), self.zone).timetuple()[:6]
            self.notify(OCLEAN(86), b"\3\2#" + bytes(15) + b"\1\x3c")
            self.notify(OCLEAN(86), bytes([3, 2, year - 2000, *rest, 1, 1, 16]) + bytes(9))

    def _send_history(self):
        latest = (b"\0\0\0\x8d" * (self.model == "X Pro 20") + b"".join(self.memory))[:13]
        body = b"".join(self.memory[: self.unsent]) or latest
        reply = b"\3\7*B#" + struct.pack(">H", self.unsent) + body
        for start in range(0, len(reply), 20):
            if start // 20 != self.loses_packet:
                self.notify(OCLEAN(90), reply[start : start + 20])
        self.unsent *= self.loses_packet is not None


def xiaomi_event(counter, finished=False, score=3, control=0x3071):
    head = struct.pack("<HHB", control, 0x0489, counter) + bytes([1, 0, 0, 0, 0, 2, 9])
    return head + bytes([0x10, 0, 2, finished, score])
