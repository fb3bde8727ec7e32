"""Putting stored records on our clock. A brush's own may be unset, drift, restart or be set."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from typing import NamedTuple

from edge_agent.brush.history import Download, Record
from edge_agent.routine.brushing import EARLIEST, Brushing
from edge_agent.routine.observation import NEAR_S, Observation

_DRIFT = 0.0005  # 43 s a day; ten times a poor crystal
_OLDEST_S = 2 * 365 * 86400
_STORED_LATE_S = 2 * 3600  # a record can be older than the last download that lacked it
_AHEAD_S = 300
_CLOSE_ENOUGH_S = 900
_LEAP_CYCLE = 4


class ClockPair(NamedTuple):
    """The two clocks at one moment."""

    at: float
    clock: int | None

    def date(self, stamp: int) -> float:
        assert self.clock is not None
        return self.at + stamp - self.clock

    def disagreement_s(self, later: "ClockPair") -> float:
        """How much more time passed for the brush than for us. Zero if drift explains it."""
        if self.clock is None or later.clock is None:
            return 0
        extra_s = self.date(later.clock) - later.at
        return extra_s if abs(extra_s) > NEAR_S + _DRIFT * abs(later.at - self.at) else 0


def date_records(
    brush: str, download: Download, at: float, before: ClockPair | None, zone: tzinfo
) -> Iterator[Observation]:
    """`at` is when the brush's clock was read. `before` is from the last whole download."""
    now = ClockPair(at, download.clock)
    changed = before is not None and (now.clock is None or before.disagreement_s(now) != 0)
    steady = before is not None and not changed
    first = min(before.at, at) - _STORED_LATE_S if before and changed else at - _OLDEST_S
    first = max(first, EARLIEST.timestamp())
    newer: Record | None = None
    start = last = at
    on_present_clock = True
    for record in _with_years(download, at, zone):
        on_present_clock &= steady or newer is None or record.stamp <= newer.stamp
        dates = [_date(record, now, zone)] if on_present_clock else []
        if before and changed and before.clock is not None:
            dates.append(before.date(record.stamp))
        if dates := [date for date in dates if first <= date <= at + _AHEAD_S]:
            drift_s = _DRIFT * abs(at - min(dates))
            start, earliest, last = dates[0], min(dates) - drift_s, max(dates) + drift_s
        else:
            # All that is known is its place in the order, so the spacing of its stamps is a guess.
            spacing_s = newer.stamp - record.stamp if newer else 0
            earliest = max(first, min(before.at, last) - _STORED_LATE_S) if before else first
            step_s = spacing_s if 0 < spacing_s < 86400 else record.duration_s or 0
            start = max(start - step_s, earliest)
        uncertain = not dates or max(dates) - min(dates) > _CLOSE_ENOUGH_S
        brushing = brushing_of(record, start, brush, uncertain)
        observation = Observation(brushing, earliest, max(last, start))
        # A clock that changed once may have changed twice, so its live brushing may be anywhere.
        if changed and now.clock and not uncertain:
            observation = observation.spanning(first, at)
        # One that was never read before may have been put forward since it stamped the record.
        yield observation.spanning(at) if now.clock and before is None else observation
        newer = record


def brushing_of(
    record: Record, start: float, brush: str | None = None, uncertain: bool = False
) -> Brushing:
    return Brushing(
        datetime.fromtimestamp(round(start), UTC),
        record.duration_s,
        brush,
        record.mode,
        record.raw_mode,
        record.high_pressure_s,
        observed_s=None if record.high_pressure_s is None else record.duration_s,
        end_seen=True,
        score=record.score,
        stored=True,
        time_uncertain=uncertain,
        fingerprint=record.fingerprint,
    )


def with_year(stamp: int, until: float) -> int:
    """The latest time up to `until` that has the stamp's month, day and time of day."""
    moment, last_year = datetime.fromtimestamp(stamp, UTC), datetime.fromtimestamp(until, UTC).year
    for year in range(last_year, last_year - _LEAP_CYCLE - 1, -1):
        with suppress(ValueError):  # 29 February
            if (dated := int(moment.replace(year=year).timestamp())) <= until:
                return dated
    return stamp


def _with_years(download: Download, at: float, zone: tzinfo) -> list[Record]:
    """A record with no year is from the twelve months before the brush's clock, or else ours."""
    if not any(record.yearless for record in download.records):
        return download.records
    local = datetime.fromtimestamp(at, zone).replace(tzinfo=UTC).timestamp()
    until = (download.clock or local) + 86400  # a clock that cannot be read may be ahead
    records = (
        it._replace(stamp=with_year(it.stamp, until)) if it.yearless else it
        for it in download.records
    )
    return sorted(records, key=lambda record: record.stamp, reverse=True)


def _date(record: Record, now: ClockPair, zone: tzinfo) -> float:
    if now.clock is None:
        return datetime.fromtimestamp(record.stamp, UTC).replace(tzinfo=zone).timestamp()
    return now.date(record.stamp)
