"""Who needs a coordinator's attention."""

from datetime import UTC, datetime
from typing import NamedTuple

from edge_agent.brush.paired import is_low
from edge_agent.collector.archive import Archive
from edge_agent.collector.reading import standings
from edge_agent.collector.standing import OutcomeMark, Standing, Status
from edge_agent.routine.windows import locate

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
    today = datetime.fromtimestamp(now, UTC)
    stop = locate(today)[0] - _NOT_DUE_YET + 1
    active = (it for it in standings(archive) if it.status(today.date()) is Status.ACTIVE)
    statuses = (_status(it, stop, now) for it in active)
    return sorted(statuses, key=lambda it: (-len(it.concerns), it.participant))


def _status(standing: Standing, stop: int, now: float) -> ParticipantStatus:
    if standing.heard_at is None:
        return ParticipantStatus(standing.participant, None, None, 0, 0, ["never heard from"])
    health, first = standing.latest_health(), standing.first_window or stop
    windows, lately = range(max(stop - 2 * RECENT_DAYS, first), stop), stop - 2 * _NO_BRUSHING_DAYS
    outcomes = standing.marks(windows.start, stop).outcomes
    observed = outcomes.count(OutcomeMark.BRUSHED) + outcomes.count(OutcomeMark.MISSED)
    days, battery = max(now - standing.heard_at, 0) / 86400, health.get("battery")
    brushed = OutcomeMark.BRUSHED in standing.marks(lately, stop + _NOT_DUE_YET + 1).outcomes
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
    figures = round(days, 1), battery, observed, len(windows)
    return ParticipantStatus(standing.participant, *figures, concerns)
