"""What became of each reminder on each notifier. Rows are only ever added."""

from enum import StrEnum
from typing import NamedTuple

from edge_agent.decide.decision import is_follow_up, reminder_id, window_of
from edge_agent.store.tables import Tables

APP = "app"  # a host that delivers for itself


class Status(StrEnum):
    WAITING = "waiting"
    SENDING = "sending"  # if this is the last word, a crash hid the result
    DELIVERED = "delivered"
    TAPPED = "tapped"
    FAILED = "failed"
    DROPPED = "dropped"  # it waited, and was no longer wanted
    WITHDRAWN = "withdrawn"
    NOT_WITHDRAWN = "not_withdrawn"


REACHED = {Status.DELIVERED, Status.TAPPED, Status.WITHDRAWN, Status.NOT_WITHDRAWN}
GIVEN_UP = {Status.FAILED, Status.DROPPED}


class Delivery(NamedTuple):
    reminder: int  # its id
    notifier: str
    status: Status
    detail: str | None = None


class Deliveries(Tables):
    def add(self, delivery: Delivery, at: float) -> None:
        id, notifier, status, detail = delivery
        row = [window_of(id), notifier, status, at, detail, is_follow_up(id)]
        self._run("insert into deliveries values (?, ?, ?, ?, ?, ?)", row)

    def of(self, window: int) -> list[Delivery]:
        """The latest state of each reminder on each notifier, the first reminder's first."""
        query = """select follow_up, channel, status, detail from deliveries
            where window_id = ? order by follow_up, rowid"""
        latest = {
            (follow_up, name): Delivery(reminder_id(window, follow_up), name, Status(status), why)
            for follow_up, name, status, why in self._run(query, [window])
        }
        return list(latest.values())

    def latest(self) -> list[Delivery]:
        """Those of the last two windows that have any."""
        query = "select distinct window_id from deliveries order by window_id desc limit 2"
        return [each for window in self._column(query)[::-1] for each in self.of(window)]
