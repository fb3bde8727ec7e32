"""Follows one brush's timer through lost, late and repeated frames, and reports brushings.

The timer counts motor time, so a frame says when its count began: arrival time minus timer.
A count that began before we last saw the timer move can only be the one we are following.
"""

from collections import Counter
from datetime import UTC, datetime
from typing import NamedTuple, Protocol

from edge_agent.routine.brushing import Brushing

SHORTEST_S = 5  # less is a knock on the button
SILENCE_S = 90  # a real brushing had a gap of 51 s
PAUSE_S = 40  # a brush clears its timer about 30 s after stopping
_LAG_S = 5  # how far an ordinary frame runs behind the timer
_LONGEST_HOLD_S = 600


class LiveState(NamedTuple):
    """A brush's live state. It can be neither running nor stopped, as in a menu."""

    running: bool
    stopped: bool
    timer_s: int = 0
    high_pressure: bool = False
    mode: str | None = None
    raw_mode: int | None = None
    event: str | None = None  # from a brush with no timer: the same in each repeat of a frame
    score: int | None = None


class Follower(Protocol):
    """Turns one brush's readings into brushings. Times are Unix seconds."""

    def feed(self, live: LiveState, at: float) -> list[Brushing]: ...

    def flush(self, now: float) -> list[Brushing]: ...

    def is_running(self, now: float) -> bool: ...


class _Count:
    """One run of the timer from zero. Times are Unix seconds."""

    def __init__(self, start: float, timer_s: int, at: float) -> None:
        self.start = start
        self.first_timer_s = self.timer_s = timer_s
        self.moved_at = self.shown_at = at
        self.stopped = False
        self.observed_s = 1
        self.high_pressure_s: float = 0
        self.high_timer_s = -1
        self.modes: Counter[tuple[int | None, str | None]] = Counter()

    def pause_before(self, timer_s: int, at: float) -> float:
        """How long the motor must have rested, if this count is to show `timer_s` now."""
        return at - self.shown_at - (timer_s - self.timer_s)

    def could_be_over(self, timer_s: int, at: float) -> bool:
        """Whether a new count has had time to reach `timer_s`, or the clock went back."""
        return at - timer_s >= self.moved_at - _LAG_S or at < self.moved_at - _LONGEST_HOLD_S

    def goes_on_to(self, timer_s: int, at: float) -> bool:
        recent = self.pause_before(timer_s, at) <= PAUSE_S and at > self.moved_at - _LONGEST_HOLD_S
        if timer_s == self.timer_s:
            # A timer lingers for hours, but an old knock must not lend its start to a brushing.
            return recent or timer_s >= SHORTEST_S
        return timer_s > self.timer_s and (recent or not self.could_be_over(timer_s, at))

    def take(self, live: LiveState, at: float) -> None:
        advance = live.timer_s - self.timer_s
        if advance:
            self.timer_s, self.moved_at, self.stopped = live.timer_s, at, False
            self.observed_s += 1
        if at - self.moved_at < _LONGEST_HOLD_S:
            self.shown_at = at
        self.stopped |= live.stopped
        if live.stopped and self.modes:
            return  # the summary screen shows another mode
        if advance or not self.modes:
            self.modes[live.raw_mode, live.mode] += max(advance, 1)
        if live.high_pressure and self.high_timer_s != self.timer_s:
            self.high_pressure_s += 1
            self.high_timer_s = self.timer_s

    def brushing(self, brush: str | None) -> Brushing:
        (raw_mode, mode), _ = self.modes.most_common(1)[0]
        return Brushing(
            datetime.fromtimestamp(round(self.start), UTC),
            self.timer_s,
            brush,
            mode,
            raw_mode,
            self.high_pressure_s,
            self.observed_s,
            self.stopped,
            datetime.fromtimestamp(self.moved_at, UTC),
        )

    @classmethod
    def resume(cls, brushing: Brushing) -> "_Count":
        heard = brushing.last_heard or brushing.start
        count = cls(brushing.start.timestamp(), int(brushing.duration_s or 0), heard.timestamp())
        count.stopped = bool(brushing.end_seen)
        count.observed_s = brushing.observed_s or 0
        count.high_pressure_s = brushing.high_pressure_s or 0
        count.high_timer_s = count.timer_s
        count.modes[brushing.raw_mode, brushing.mode] = count.timer_s
        return count


class Tracker:
    """A brushing is reported as it begins, stops and is flushed: always with the same `start`.

    Pass the brush's `last` stored brushing, so that a restart neither splits nor repeats it.
    """

    def __init__(self, brush: str | None = None, last: Brushing | None = None) -> None:
        self._brush = brush
        self._count = _Count.resume(last) if last else None
        self._reported = self._count and self._count.brushing(brush)
        self._rival: _Count | None = None  # a lower count: a new brushing, or only late frames
        self._resting: tuple[int, float] | None = None  # a timer that belonged to no count
        self._previous_total_s: int | None = None

    def feed(self, live: LiveState, at: float) -> list[Brushing]:
        """Take a frame that arrived at Unix time `at`. Returns brushings that are worth saving."""
        count = self._count_for(live, at)
        if count is None:
            return []
        count.take(live, at)
        if count is self._rival:
            return self._settle_rival(at)
        begun = self._reported is None and count.timer_s >= SHORTEST_S
        return self._report() if begun or count.stopped else []

    def flush(self, now: float) -> list[Brushing]:
        """Everything not yet reported. A brush that vanished keeps the last timer it showed."""
        return self._settle_rival(now) + self._report()

    def is_running(self, now: float) -> bool:
        counts = filter(None, (self._count, self._rival))
        return any(not count.stopped and 0 <= now - count.moved_at < SILENCE_S for count in counts)

    def _count_for(self, live: LiveState, at: float) -> _Count | None:
        """The count that a frame belongs to. None for a late frame, or a brush at rest."""
        timer_s, count, rival = live.timer_s, self._count, self._rival
        if count is None:
            return self._open(live, at)
        if timer_s == self._previous_total_s and count.pause_before(timer_s, at) < -_LAG_S:
            return None
        if count.goes_on_to(timer_s, at):
            if timer_s > count.timer_s:
                self._rival = None
            return count
        if rival and timer_s >= rival.timer_s and rival.pause_before(timer_s, at) <= SILENCE_S:
            return rival
        return self._open(live, at) if count.could_be_over(timer_s, at) else None

    def _open(self, live: LiveState, at: float) -> _Count | None:
        """A count opens on a running motor, or on a timer that has moved at a believable pace."""
        moved = False
        if self._resting:
            advance, waited = live.timer_s - self._resting[0], at - self._resting[1]
            moved = advance > 0 and -_LAG_S <= waited - advance <= SILENCE_S
        if not (live.running or moved):
            self._resting = live.timer_s, at
            return None
        self._resting = None
        self._rival = _Count(at - live.timer_s, live.timer_s, at)
        return self._rival

    def _settle_rival(self, now: float) -> list[Brushing]:
        """The rival takes over once it has counted on, or the old count has gone quiet."""
        count, rival = self._count, self._rival
        if rival is None:
            return []
        contested = count is not None and abs(now - count.moved_at) < SILENCE_S
        counted_on = rival.timer_s - rival.first_timer_s >= SHORTEST_S and rival.observed_s > 2
        if contested and not counted_on:
            return []
        finished = self._report()
        self._previous_total_s = count.timer_s if count and contested else None
        self._count, self._rival, self._reported = rival, None, None
        return finished + self._report()

    def _report(self) -> list[Brushing]:
        if self._count is None or self._count.timer_s < SHORTEST_S:
            return []
        brushing = self._count.brushing(self._brush)
        if brushing == self._reported:
            return []
        self._reported = brushing
        return [brushing]
