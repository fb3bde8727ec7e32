"""A host's date that is earlier than its log. Either it is wrong now, or it was wrong before."""

import math
from datetime import datetime, timedelta

from edge_agent.agent.log import Log
from edge_agent.agent.redating import clear_future
from edge_agent.decide.decision import Result
from edge_agent.store.store import Store

_SLACK = timedelta(hours=1)  # calls may come out of order, and an alarm may ring early
_ORDINARY_GAP = timedelta(days=3)


def is_behind_log(store: Store, now: datetime) -> bool:
    return any(
        max(last.decided_at.timestamp(), store.decisions.result_at(last.window) or 0)
        > (now + _SLACK).timestamp()
        for last in store.decisions.all(last=1)
    )


def is_back_from_a_leap(store: Store, now: datetime) -> bool:
    """The log reaches `now`, then leaps ahead, and goes on for less time than it leapt.

    To set aside a reminder that rang, the leap must be longer than ordinary use leaves.
    """
    times = [decision.decided_at for decision in store.decisions.all()]
    later = [at for at in times if at > now]
    leap, since = min(later, default=now) - now, max(later, default=now) - min(later, default=now)
    if (store.decisions.last_sent_at(math.inf) or 0) > now.timestamp() and leap < _ORDINARY_GAP:
        return False
    return len(later) < len(times) and since <= leap


def believe(log: Log, now: datetime) -> None:
    """Set aside what was logged for later times, so that their reminders are planned again."""
    decisions, current = log.store.decisions, log.calendar.window_at(now.timestamp())
    clear_future(log, now.timestamp())
    decision, result_at = decisions.of(current), decisions.result_at(current) or 0
    if decision and decision.result is not Result.SENT and result_at > now.timestamp():
        decisions.set_aside_after(current - 1, now.timestamp())
