"""One session with the brush."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from edge_agent.errors import InputError

EARLIEST = datetime(2000, 1, 1, tzinfo=UTC)
LATEST = datetime(2100, 1, 1, tzinfo=UTC)
BUZZ_S = 15  # less is somebody trying the switch; in the ROBAS 2 study the shortest was 16 s
LONGEST_S = 6 * 3600
CLOCK_SLACK = timedelta(minutes=5)


@dataclass(frozen=True)
class Brushing:
    """The fields after `duration_s` are known only for a brushing that came by radio."""

    start: datetime
    duration_s: float | None = None  # motor time, without pauses
    brush: str | None = None
    mode: str | None = None
    raw_mode: int | None = None
    high_pressure_s: float | None = None  # of the seconds observed; others may have been high too
    observed_s: int | None = None  # seconds of the brush's timer for which a frame arrived
    end_seen: bool | None = None
    last_heard: datetime | None = None  # when the timer was last seen to move
    score: int | None = None  # the brush's own, out of 100
    stored: bool = False  # its figures are from the brush's memory
    time_uncertain: bool = False  # `start` may be wrong, as the brush's clock or ours may have been
    corrected: bool = False  # by the user
    fingerprint: str | None = None  # raw values that tell a repeat of its record or event
    clock_unchecked: bool = False  # `start` is what our clock showed, with nothing to vouch for it

    def __post_init__(self) -> None:
        check_moment(self.start)
        if self.duration_s is not None and not 0 <= self.duration_s <= LONGEST_S:
            raise InputError(f"a duration must be 0 to {LONGEST_S} seconds, not {self.duration_s}")

    @property
    def time_is_guess(self) -> bool:
        """An unchecked clock is out by one amount all along, so its times still teach us."""
        return self.time_uncertain and not self.clock_unchecked


class Account(NamedTuple):
    """A brushing as a file or a person gives it."""

    brushing: Brushing
    zone_assumed: bool = False  # it came as a wall-clock time, with no UTC offset


def check_past(start: datetime, now: datetime) -> None:
    check_moment(start)
    if start > now + CLOCK_SLACK:
        raise InputError(
            f"{start:%Y-%m-%d %H:%M} is in the future; check the date and this device's clock"
        )


def check_moment(moment: datetime) -> None:
    if not isinstance(moment, datetime) or moment.utcoffset() is None:
        raise InputError(f"{moment!r} is not a datetime with a time zone; try datetime.now(UTC)")
    if not EARLIEST <= moment < LATEST:
        raise InputError(f"{moment:%Y-%m-%d} is outside the years 2000 to 2099; check the date")
