"""Who needs a coordinator's attention."""

import json
from datetime import UTC, datetime
from typing import NamedTuple

import sqlalchemy as sql

from edge_agent.brush.paired import is_low
from edge_agent.collector.access import Role, holders
from edge_agent.collector.archive import Archive, devices, summaries
from edge_agent.routine.windows import Outcome, locate

QUIET_DAYS, RECENT_DAYS, COMPLETE_SHARE = 2, 14, 0.9
_NO_BRUSHING_DAYS = 3
_NOT_DUE_YET = 3  # windows; the far side of the world has not finished them


class ParticipantStatus(NamedTuple):
    participant: str
    days_since_heard: float | None
    battery: int | None
    observed: int  # of the recent windows
    expected: int
    concerns: list[str]


def overview(archive: Archive, now: float) -> list[ParticipantStatus]:
    """Those with most concerns first."""
    stop = locate(datetime.fromtimestamp(now, UTC))[0] - _NOT_DUE_YET + 1
    start = stop - 2 * RECENT_DAYS
    first = sql.select(sql.func.min(summaries.c.window_id))
    first = first.where(summaries.c.participant == devices.c.participant)
    with archive.transaction(write=False) as db:
        heard = db.execute(sql.select(devices, first.scalar_subquery().label("first"))).all()
    recent = {
        name: {each["window"]: each["outcome"] for each in own}
        for name, own in archive.participants(since_window=start)
    }
    standings = {
        holder["name"]: ParticipantStatus(holder["name"], None, None, 0, 0, ["never heard from"])
        for holder in holders(archive)
        if holder["role"] == Role.DEVICE
    }
    for name, _, heard_at, reported, first_window in heard:
        outcomes, health = recent.get(name, {}), json.loads(reported)
        windows = range(max(start, first_window or stop), stop)
        observed = sum(outcomes.get(window) not in (None, Outcome.UNOBSERVED) for window in windows)
        days, battery = max(now - heard_at, 0) / 86400, health["battery"]
        lately = stop - 2 * _NO_BRUSHING_DAYS
        brushed = any(it == Outcome.BRUSHED for window, it in outcomes.items() if window >= lately)
        checks = {
            "gone quiet": days > QUIET_DAYS,
            "battery low": is_low(battery),
            "data incomplete": observed < COMPLETE_SHARE * len(windows),
            "no recent brushing": days <= QUIET_DAYS and lately in windows and not brushed,
            "no brush paired": not health["brushes"],
            "brush unreachable": health["unreachable"],
            "clock wrong": health["clock"] == "wrong",
        }
        concerns = [concern for concern, applies in checks.items() if applies]
        status = ParticipantStatus(name, round(days, 1), battery, observed, len(windows), concerns)
        standings[name] = status
    return sorted(standings.values(), key=lambda it: (-len(it.concerns), it.participant))
