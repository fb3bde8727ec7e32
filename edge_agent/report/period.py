"""The days that a report is about, read from the log."""

from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

from edge_agent.agent import Agent
from edge_agent.agent.summary import Summary, is_dated
from edge_agent.routine.brushing import BUZZ_S
from edge_agent.routine.windows import Outcome, Watch, hour_in, wall_time
from edge_agent.store.windows import WindowRow


class Gap(StrEnum):
    """Why a window is neither brushed nor missed."""

    NO_RECORD = "no_record"
    PART_WATCHED = "part_watched"
    AWAY = "away"
    LOST = "lost"
    GUESSED = "guessed"


class Session(NamedTuple):
    """A brushing, as far as the page needs it."""

    hour: float | None  # None if its time is a guess
    clock_unchecked: bool
    duration_s: float | None
    high_pressure_s: float | None


class Window(NamedTuple):
    number: int
    outcome: Outcome
    gap: Gap | None
    brushings: list[Session]
    buzzes: int
    clock_unchecked: bool  # so its outcome may belong to another window
    decision: dict[str, Any]  # empty if none was made
    sent_hours: tuple[float | None, float | None]  # of the reminder and its follow-up

    @property
    def day(self) -> date:
        return wall_time(self.number).date()

    @property
    def hours(self) -> list[float]:
        return [it.hour for it in self.brushings if it.hour is not None]

    @property
    def checked_hours(self) -> list[float]:
        return [it.hour for it in self.brushings if it.hour is not None and not it.clock_unchecked]

    @property
    def durations(self) -> list[float]:
        return [it.duration_s for it in self.brushings if it.duration_s]

    def brushed_within(self, within_h: float, after: float | None) -> bool:
        if after is None:
            return False
        return any(0 < round((hour - after) * 3600) <= within_h * 3600 for hour in self.hours)


@dataclass(frozen=True)
class Period:
    windows: list[Window]  # every morning and evening of whole, finished days
    today: list[Window]  # those that have begun, without their reminders
    logged_from: date | None  # if that is before the period
    is_recent: bool  # it ends with yesterday

    @cached_property
    def days(self) -> list[tuple[Window, Window]]:
        return list(zip(self.windows[::2], self.windows[1::2], strict=True))


def read_period(agent: Agent, now: datetime, days: int) -> Period:
    """The `days` before today or, if nothing was logged in those, the last that were logged."""
    calendar = agent.config.calendar
    current = calendar.window_at(now.timestamp())
    today = stop = current // 2 * 2
    rows = {row.window: row for row in agent.windows() if row.window <= current}
    past = [number // 2 * 2 for number in rows if number < today] or [today]
    if past[-1] < today - 2 * days:
        stop = past[-1] + 2
    first = max(stop - 2 * days, past[0])
    reach = (max(rows, default=first) - first) // 2 + 1  # summaries count back from the last row
    summaries = {it["window"]: it for it in agent.summaries(calendar.start(current + 1), reach)}

    def window(number: int) -> Window:
        return _window(number, summaries.get(number, {}), rows.get(number))

    return Period(
        [window(number) for number in range(first, stop)],
        # A trial's draw must stay hidden for as long as it could change what someone does.
        [window(number)._replace(decision={}) for number in range(today, current + 1)],
        wall_time(past[0]).date() if past[0] < first else None,
        stop == today,
    )


def _window(number: int, summary: Summary, row: WindowRow | None) -> Window:
    row = row or WindowRow(number, Outcome.UNOBSERVED)
    listed, watched = summary.get("brushings", []), summary.get("watched", Watch.NONE)
    brushings = [_session(number, it) for it in listed if not _is_buzz(it)]
    dated = [it for it in brushings if it.hour is not None]
    outcome = row.outcome
    if outcome is Outcome.BRUSHED and not dated:  # a trial's own table counts a buzz
        outcome = Outcome.MISSED if watched == Watch.WHOLE and not brushings else Outcome.UNOBSERVED
    gap = _gap(row, watched, guessed=bool(brushings)) if outcome is Outcome.UNOBSERVED else None
    unchecked = (
        all(it.clock_unchecked for it in dated) if dated else summary.get("clock_unchecked", False)
    )
    return Window(
        number,
        outcome,
        gap,
        brushings,
        len(listed) - len(brushings),
        unchecked and not gap,
        summary.get("decision", {}),
        (None if row.withheld else row.reminder_hour, row.follow_up_hour),
    )


def _session(window: int, brushing: dict[str, Any]) -> Session:
    unchecked = brushing.get("clock_unchecked", False)
    hour = (
        hour_in(window, datetime.fromisoformat(brushing["start"])) if is_dated(brushing) else None
    )
    return Session(hour, unchecked, brushing.get("duration_s"), brushing.get("high_pressure_s"))


def _is_buzz(brushing: dict[str, Any]) -> bool:
    return 0 < brushing.get("duration_s", 0) < BUZZ_S and not brushing.get("cut_short")


def _gap(row: WindowRow, watched: Watch, *, guessed: bool) -> Gap:
    if guessed:
        return Gap.GUESSED
    if watched == Watch.LOST:
        return Gap.LOST
    if row.absence:
        return Gap.AWAY
    return Gap.PART_WATCHED if watched == Watch.PART else Gap.NO_RECORD
