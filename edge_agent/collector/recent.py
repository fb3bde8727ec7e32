"""How things stand with one participant now, in the terms that concerns are stated in."""

from datetime import UTC, date, datetime
from functools import lru_cache

from edge_agent.collector import RUN_IN_DAYS
from edge_agent.collector.standing import NOTHING, OutcomeMark, ReminderMark, Standing, Status
from edge_agent.routine.windows import WINDOW_H, first_window, instant
from edge_agent.sync.health import Host
from edge_agent.system.tokens import TAG

RECENT_DAYS = 14
HOUR_S, DAY_S = 3600, 86400
_ORIGIN_S, _WINDOW_S = instant(0, 0, UTC).timestamp(), WINDOW_H * HOUR_S
_FURTHEST_WEST_S = -12 * HOUR_S
_NO_DECISION = ReminderMark.UNDECIDED + NOTHING
_BRUSHED, _MISSED = OutcomeMark.BRUSHED, OutcomeMark.MISSED


class Recent:
    """`outcomes` and `uses` are the marks by which it is fair to judge a kit.

    They follow its first window, which is partial, and its latest pause or period marked missing.
    They end with the last window that it sent, so neither its silence nor its zone adds a gap.
    """

    def __init__(self, standing: Standing, now: float, run_in_days: int = RUN_IN_DAYS) -> None:
        self.standing, self.now, self.run_in_days = standing, now, run_in_days
        self.health = health = standing.latest_health()
        self.offset_s: int | None = health.get("utc_offset_s")
        self.is_phone = health.get("host") == Host.PHONE
        outcomes, reminders = standing.outcomes, standing.reminders
        self.stop = (standing.first_window or 0) + len(outcomes)
        decided = len(reminders.lstrip(_NO_DECISION)) or len(reminders)
        self.first = self.stop - decided  # a brush's memory may reach back before the kit ran
        excused = max(
            reminders.rfind(ReminderMark.PAUSED), outcomes.rfind(OutcomeMark.MARKED_MISSING)
        )
        self.is_excused = 0 <= excused == len(outcomes) - 1
        fair = max(excused, len(outcomes) - decided) + 1
        self.outcomes, self.uses = outcomes[fair:], standing.uses[fair:]
        self.unbrushed = self.outcomes.rpartition(_BRUSHED)[2]
        self.status = self._status()

    @property
    def battery(self) -> int | None:
        """The last that was read, however long ago. Of several brushes, the lowest lately."""
        return self.health.get("battery", self.health.get("last_battery"))

    @property
    def sends_files(self) -> bool:
        """It has no token, so it is heard only when somebody carries its file over."""
        if self.standing.token_at is not None:
            return False
        tags = [kit.partition(".")[2] for kit in self.standing.kits.split()]
        return bool(tags) and all(len(tag) != TAG.stop for tag in tags)

    @property
    def began(self) -> int:
        """Their first window or, until one comes, that in which it could have."""
        if self.standing.outcomes:
            return self.first
        day = self.standing.start or self.standing.consent
        start = first_window(date.fromisoformat(day)) if day else 0
        return max(start, self.window_at(self.standing.token_at or self.standing.heard_at or 0))

    @property
    def is_in_run_in(self) -> bool:
        return self.window_at(self.now) - self.began < 2 * self.run_in_days

    def brushing(self) -> tuple[int, int]:
        """In their latest days, how many windows were brushed, and of how many observed."""
        latest = self.standing.outcomes[-2 * RECENT_DAYS :]
        return (brushed := latest.count(_BRUSHED)), brushed + latest.count(_MISSED)

    def completeness(self) -> tuple[int, int]:
        """Of the recent windows that should have come by now: how many were observed, and all."""
        if not self.standing.outcomes:
            return 0, 0
        is_awaited = self.status is Status.ACTIVE and not self.is_excused
        overdue = self.window_at(self.now) - 1 - self.stop if is_awaited else 0
        due = (self.outcomes + NOTHING * min(overdue, 2 * RECENT_DAYS))[-2 * RECENT_DAYS :]
        return due.count(_BRUSHED) + due.count(_MISSED), len(due)

    def window_at(self, at: float) -> int:
        """If their zone is unknown, the earliest that it can be, so that nothing is due early."""
        offset_s = _FURTHEST_WEST_S if self.offset_s is None else self.offset_s
        return int((at + offset_s - _ORIGIN_S) // _WINDOW_S)

    def day_at(self, at: float) -> date:
        return _day(at, self.offset_s)

    def _status(self) -> Status:
        """Active only if they are so by both their own date and the receiver's."""
        status = self.standing.status(today := _day(self.now, None))
        if status is Status.ACTIVE and (own := self.day_at(self.now)) != today:
            return self.standing.status(own)
        return status


@lru_cache(256)
def _day(at: float, offset_s: int | None) -> date:
    if offset_s is None:
        return date.fromtimestamp(at)
    return datetime.fromtimestamp(at + offset_s, UTC).date()
