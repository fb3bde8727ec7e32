"""Brushings and observations as table rows. A start keeps the wall clock of where it happened."""

import json
from datetime import datetime, timedelta, timezone
from typing import Any

from edge_agent.routine.brushing import Brushing
from edge_agent.routine.merge import Edit, Observation
from edge_agent.store.tables import moment

BRUSHING = """start, utc_offset_s, duration_s, brush, mode, raw_mode, high_pressure_s, observed_s,
    end_seen, last_heard, score, stored, time_uncertain, corrected, fingerprint"""
BRUSHING_MARKS = ", ".join("?" * len(BRUSHING.split(",")))
OBSERVATION = f"earliest, latest, edit, {BRUSHING}"


def brushing_row(brushing: Brushing) -> tuple[Any, ...]:
    return (
        int(brushing.start.timestamp()),
        int((brushing.start.utcoffset() or timedelta()).total_seconds()),
        None if brushing.duration_s is None else float(brushing.duration_s),
        brushing.brush or "",
        brushing.mode,
        brushing.raw_mode,
        brushing.high_pressure_s,
        brushing.observed_s,
        brushing.end_seen,
        brushing.last_heard and brushing.last_heard.timestamp(),
        brushing.score,
        brushing.stored,
        brushing.time_uncertain,
        brushing.corrected,
        brushing.fingerprint,
    )


def brushing_from(start: int, offset_s: int, duration_s: float, brush: str, *rest: Any) -> Brushing:
    mode, raw_mode, high_pressure_s, observed_s, end_seen, last_heard, score, *marks = rest
    stored, time_uncertain, corrected, fingerprint = marks
    return Brushing(
        datetime.fromtimestamp(start, timezone(timedelta(seconds=offset_s))),
        duration_s,
        brush or None,
        mode,
        raw_mode,
        high_pressure_s,
        observed_s,
        None if end_seen is None else bool(end_seen),
        moment(last_heard),
        score,
        bool(stored),
        bool(time_uncertain),
        bool(corrected),
        fingerprint,
    )


def edit_text(edit: Edit | None) -> str | None:
    return edit and json.dumps(edit, default=datetime.isoformat)


def observation_from(
    earliest: float, latest: float, edit: str | None, *brushing: Any
) -> Observation:
    observation = Observation(brushing_from(*brushing), earliest, latest)
    if edit is None:
        return observation
    deleted, start, duration_s = json.loads(edit)
    return observation._replace(
        edit=Edit(deleted, start and datetime.fromisoformat(start), duration_s)
    )
