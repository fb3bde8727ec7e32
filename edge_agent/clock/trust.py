"""How far the time can be believed, from what the system says and what the log already holds.

Uptime never jumps, so a change in the apparent time of boot is a step of the wall clock.
"""

import math
from datetime import UTC, datetime
from enum import StrEnum
from typing import NamedTuple

BUILT = datetime(2026, 1, 1, tzinfo=UTC)  # no clock that is right shows an earlier date
STEP_S = 2
HARMLESS_S = 300
_WAIT_S = 86400
# A brush's clock can carry the time over a power cut, but its app may set it while it goes unread.
_MOST_DOUBT_S = 10 * 86400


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
    doubt_s: float = 0  # if a brush gave the time: see `ClockEpoch`

    @property
    def booted_at(self) -> float:
        return self.now.timestamp() - self.uptime_s


class ClockEpoch(NamedTuple):
    """A span of one boot in which all times are off by the same amount."""

    boot: str
    booted_at: float
    began_s: float  # uptime
    floor: float  # the latest time that was logged before it
    trust: Trust = Trust.UNCONFIRMED
    true_boot: float | None = None  # as last confirmed
    wait_until_s: float = 0  # uptime
    after_doubt: bool = False  # the epoch before it ended with nothing to vouch for it
    vouched: bool = False
    # How long, in all, the time has rested on a brush's clock that nobody was reading. It is
    # infinite if the time rests on nothing. A log's first clock is taken on its owner's word.
    doubt_s: float = 0

    @property
    def is_checked(self) -> bool:
        return self.doubt_s <= _MOST_DOUBT_S

    @property
    def began_at(self) -> float:
        return max(self.booted_at + self.began_s, self.floor)

    @property
    def is_believed(self) -> bool:
        return self.trust is Trust.CONFIRMED or (self.vouched and self.trust is not Trust.WRONG)

    def holds_reminders(self, uptime_s: float) -> bool:
        return uptime_s < self.wait_until_s or self.trust is Trust.WRONG


class ClockChange(NamedTuple):
    epoch: ClockEpoch
    fresh: bool = False  # the last epoch has ended, and how far off it was will never be known
    shift_s: float = 0  # by which to re-date what this epoch has logged


def assess_clock(
    last: ClockEpoch | None, reading: ClockReading, latest_logged: float
) -> ClockChange:
    new = ClockEpoch(reading.boot, reading.booted_at, reading.uptime_s, floor=0)
    if last is None:
        return ClockChange(_assess(new, reading), fresh=True)
    doubt = last.after_doubt if last.trust is Trust.WRONG else not last.is_believed
    new = new._replace(floor=latest_logged, after_doubt=doubt)
    if last.boot != reading.boot:
        # The clock stood still while the power was off. Wait for something that knows how long.
        doubt_s = 0 if reading.source is Source.BATTERY else math.inf
        return ClockChange(
            _assess(new._replace(wait_until_s=_WAIT_S, doubt_s=doubt_s), reading), True
        )
    step_s = reading.booted_at - last.booted_at
    if abs(step_s) <= STEP_S:
        return ClockChange(_assess(last, reading))
    # Either the old time or the new is wrong, and only a source can say which.
    doubt_s = last.doubt_s if abs(step_s) <= HARMLESS_S else math.inf
    moved = last._replace(booted_at=reading.booted_at, wait_until_s=0, doubt_s=doubt_s)
    moved = _assess(moved, reading)
    went_wrong = last.trust is Trust.UNCONFIRMED and moved.trust is Trust.WRONG
    if last.trust is Trust.CONFIRMED or went_wrong:
        new = new._replace(true_boot=last.true_boot, doubt_s=doubt_s)
        return ClockChange(_assess(new, reading), fresh=True)
    return ClockChange(moved, shift_s=step_s)


def _assess(epoch: ClockEpoch, reading: ClockReading) -> ClockEpoch:
    if (source := reading.source) is not Source.NONE:
        doubt_s = epoch.doubt_s if source is Source.BATTERY else reading.doubt_s
        epoch = epoch._replace(wait_until_s=0, vouched=True, doubt_s=doubt_s)
    if source is Source.NETWORK:
        return epoch._replace(trust=Trust.CONFIRMED, true_boot=epoch.booted_at)
    astray_s = None if epoch.true_boot is None else abs(epoch.booted_at - epoch.true_boot)
    if astray_s is not None and astray_s <= STEP_S:
        return epoch._replace(trust=Trust.CONFIRMED, doubt_s=0)
    if source is Source.USER:
        return epoch._replace(trust=Trust.UNCONFIRMED, true_boot=None)
    soonest = max(epoch.floor - HARMLESS_S, BUILT.timestamp())
    wrong = epoch.booted_at + epoch.began_s < soonest or (astray_s or 0) > HARMLESS_S
    return epoch._replace(trust=Trust.WRONG if wrong else Trust.UNCONFIRMED)
