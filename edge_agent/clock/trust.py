"""How far the time can be believed, from what the system says and what the log already holds.

Uptime never jumps, so a change in the apparent time of boot is a step of the wall clock.
"""

from datetime import UTC, datetime
from enum import StrEnum
from typing import NamedTuple

BUILT = datetime(2026, 1, 1, tzinfo=UTC)  # no clock that is right shows an earlier date
STEP_S = 2
HARMLESS_S = 300
_WAIT_S = 86400


class Source(StrEnum):
    """What vouches for the time."""

    NETWORK = "network"
    USER = "user"
    BATTERY = "battery"  # a real-time clock
    BRUSH = "brush"
    NONE = "none"


class Trust(StrEnum):
    CONFIRMED = "confirmed"
    UNCONFIRMED = "unconfirmed"  # it is used, and what it dates is re-dated if it steps
    WRONG = "wrong"


class ClockReading(NamedTuple):
    now: datetime
    uptime_s: float  # counting time asleep
    boot: str  # anything that differs from one boot to the next
    source: Source

    @property
    def booted_at(self) -> float:
        return self.now.timestamp() - self.uptime_s


class Stretch(NamedTuple):
    """A span of one boot in which all times are off by the same amount."""

    boot: str
    booted_at: float
    began_s: float  # uptime
    floor: float  # the latest time that was logged before it
    trust: Trust = Trust.UNCONFIRMED
    true_boot: float | None = None  # as last confirmed
    wait_until_s: float = 0  # uptime
    after_doubt: bool = False  # the stretch before it ended with nothing to vouch for it
    vouched: bool = False

    @property
    def began_at(self) -> float:
        return max(self.booted_at + self.began_s, self.floor)

    @property
    def is_believed(self) -> bool:
        return self.trust is Trust.CONFIRMED or (self.vouched and self.trust is not Trust.WRONG)

    def holds_reminders(self, uptime_s: float) -> bool:
        return uptime_s < self.wait_until_s or self.trust is Trust.WRONG


class Verdict(NamedTuple):
    stretch: Stretch
    fresh: bool = False  # the last stretch has ended, and how far off it was will never be known
    shift_s: float = 0  # by which to re-date what this stretch has logged


def judge(last: Stretch | None, reading: ClockReading, latest_logged: float) -> Verdict:
    new = Stretch(reading.boot, reading.booted_at, reading.uptime_s, floor=0)
    if last is None:
        return Verdict(_assess(new, reading.source), fresh=True)
    doubt = last.after_doubt if last.trust is Trust.WRONG else not last.is_believed
    new = new._replace(floor=latest_logged, after_doubt=doubt)
    if last.boot != reading.boot:
        # The clock stood still while the power was off. Wait for something that knows how long.
        return Verdict(_assess(new._replace(wait_until_s=_WAIT_S), reading.source), fresh=True)
    step_s = reading.booted_at - last.booted_at
    if abs(step_s) <= STEP_S:
        return Verdict(_assess(last, reading.source))
    moved = _assess(last._replace(booted_at=reading.booted_at, wait_until_s=0), reading.source)
    went_wrong = last.trust is Trust.UNCONFIRMED and moved.trust is Trust.WRONG
    if last.trust is Trust.CONFIRMED or went_wrong:
        return Verdict(_assess(new._replace(true_boot=last.true_boot), reading.source), fresh=True)
    return Verdict(moved, shift_s=step_s)


def _assess(stretch: Stretch, source: Source) -> Stretch:
    if source is not Source.NONE:
        stretch = stretch._replace(wait_until_s=0, vouched=True)
    if source is Source.NETWORK:
        return stretch._replace(trust=Trust.CONFIRMED, true_boot=stretch.booted_at)
    astray_s = None if stretch.true_boot is None else abs(stretch.booted_at - stretch.true_boot)
    if astray_s is not None and astray_s <= STEP_S:
        return stretch._replace(trust=Trust.CONFIRMED)
    if source is Source.USER:
        return stretch._replace(trust=Trust.UNCONFIRMED, true_boot=None)
    soonest = max(stretch.floor - HARMLESS_S, BUILT.timestamp())
    wrong = stretch.booted_at + stretch.began_s < soonest or (astray_s or 0) > HARMLESS_S
    return stretch._replace(trust=Trust.WRONG if wrong else Trust.UNCONFIRMED)
