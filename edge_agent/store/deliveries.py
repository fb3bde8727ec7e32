"""What became of each reminder on each channel. Rows are only ever added."""

from datetime import datetime, tzinfo
from enum import StrEnum
from typing import NamedTuple

from sqlite_utils import Database

from edge_agent.decide.decision import Result
from edge_agent.store.decisions import Decisions
from edge_agent.store.tables import Tables
from edge_agent.store.windows import Windows


class Status(StrEnum):
    WAITING = "waiting"
    SENDING = "sending"  # if this is the last word, a crash hid the result
    DELIVERED = "delivered"
    TAPPED = "tapped"
    FAILED = "failed"
    DROPPED = "dropped"  # it waited, and was no longer wanted
    WITHDRAWN = "withdrawn"
    NOT_WITHDRAWN = "not_withdrawn"


class Delivery(NamedTuple):
    window: int
    notifier: str
    status: Status
    detail: str | None = None


class Deliveries(Tables):
    def __init__(self, db: Database, decisions: Decisions, windows: Windows) -> None:
        super().__init__(db)
        self._decisions, self._windows = decisions, windows

    def add(self, delivery: Delivery, at: datetime, zone: tzinfo) -> None:
        window, notifier, status, detail = delivery
        first = status is Status.DELIVERED and not self.has(window, status)
        row = [window, notifier, status, at.timestamp(), detail]
        self._run("insert into deliveries values (?, ?, ?, ?, ?)", row)
        if first:
            self._decisions.reached_at(window, at, zone)
        elif all(each.status in (Status.FAILED, Status.DROPPED) for each in self.of(window)):
            decision = self._decisions.of(window)
            follow_up = bool(decision and decision.follow_up_result is Result.SENT)
            self._decisions.mark_failed(window, zone, follow_up=follow_up)
        self._windows.settle([window], zone)

    def has(self, window: int, status: Status) -> bool:
        query = "select exists (select 1 from deliveries where window_id = ? and status = ?)"
        return self._value(query, [window, status])

    def of(self, window: int) -> list[Delivery]:
        """The latest state on each channel."""
        query = "select channel, status, detail from deliveries where window_id = ? order by rowid"
        rows = self._run(query, [window])
        return list({it: Delivery(window, it, Status(now), why) for it, now, why in rows}.values())

    def latest(self) -> list[Delivery]:
        """Those of the last two reminders."""
        query = "select distinct window_id from deliveries order by window_id desc limit 2"
        return [each for (window,) in self._run(query).fetchall()[::-1] for each in self.of(window)]
