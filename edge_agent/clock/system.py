"""The device's time: the system's, plus a correction that an ordinary user can set."""

import ctypes
import json
import time
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from edge_agent.clock.trust import STEP_S, ClockReading, Source
from edge_agent.routine.brushing import EARLIEST, LATEST
from edge_agent.system.platform import is_plain_linux
from edge_agent.system.text import replace_text

_PLAIN_LINUX = is_plain_linux()
_UNSYNCHRONISED = 5
_TIMEX_BYTES = 512  # more than `struct timex` on any platform
_SAFE_YEARS_S = 10 * 365 * 86400


def system_reading() -> ClockReading:
    """Phones and laptops keep their own time well, and Android kills a process that asks."""
    if not _PLAIN_LINUX:
        return ClockReading(datetime.now(UTC), _uptime_s(), "", Source.NETWORK)
    status = _libc().adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES))  # zeroed: it only reads
    source = Source.NETWORK if 0 <= status < _UNSYNCHRONISED else _offline_source()
    return ClockReading(datetime.now(UTC), _uptime_s(), _boot(), source)


class DeviceClock:
    """A correction lapses when the system's own clock is set, or the device restarts."""

    def __init__(self, correction_path: Path) -> None:
        self._path = correction_path

    def system(self) -> ClockReading:
        return system_reading()

    def uptime_s(self) -> float:
        return _uptime_s()

    def read(self) -> ClockReading:
        reading = self.system()
        if reading.source is Source.NETWORK:
            return reading
        now = reading.now.timestamp()
        with suppress(FileNotFoundError, ValueError):  # one that is unreadable has lapsed too
            boot, booted_at, correction_s, set_by, *doubt_s = json.loads(self._path.read_text())
            if boot == reading.boot and abs(booted_at - reading.booted_at) <= STEP_S:
                now += correction_s
                reading = ClockReading(*reading[:3], Source(set_by), *doubt_s)
        if not EARLIEST.timestamp() <= now < LATEST.timestamp():
            # 1970, say. Any date that can be logged will do, as it is known to be wrong.
            now = EARLIEST.timestamp() + _SAFE_YEARS_S + reading.uptime_s
        return reading._replace(now=datetime.fromtimestamp(now, UTC))

    def set(self, now: datetime, source: Source, doubt_s: float = 0) -> None:
        reading = self.system()
        correction_s = now.timestamp() - reading.now.timestamp()
        correction = [reading.boot, reading.booted_at, correction_s, source, doubt_s]
        replace_text(self._path, json.dumps(correction))


def _uptime_s() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME) if _PLAIN_LINUX else time.time()


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


@cache
def _boot() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


@cache
def _offline_source() -> Source:
    """A real-time clock counts if it shows about the system's time."""
    with suppress(OSError):  # as one that has lost its time answers
        for clock in Path("/sys/class/rtc").glob("*/since_epoch"):
            if abs(int(clock.read_text()) - time.time()) < 86400:
                return Source.BATTERY
    return Source.NONE
