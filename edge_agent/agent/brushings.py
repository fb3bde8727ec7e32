"""Saves observations and edits, and keeps the brushings in step with them."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from edge_agent.agent.log import Log
from edge_agent.routine.merge import (
    NEAR_S,
    REACH_S,
    Edit,
    Observation,
    edit_of,
    edited,
    group_at,
    group_by_brushing,
    is_deleted,
    merged,
)
from edge_agent.store.observations import Ranges


def save(
    log: Log,
    observations: Iterable[Observation],
    *,
    read_at: float | None = None,
    unconfirmed: bool = False,
) -> int:
    """Returns how many brushings are new. `unconfirmed` ones are re-dated if the clock steps.

    Of two versions of an observation the longer is kept, or the one with the earlier `read_at`.
    """
    changed = []
    for each in observations:
        rank = -read_at if read_at else each.duration_s + bool(each.brushing.end_seen) / 2
        changed += put(log, each, rank, unconfirmed=unconfirmed)
    return derive(log, changed)


def put(log: Log, observation: Observation, rank: float, *, unconfirmed: bool) -> Ranges:
    if (start := observation.brushing.start).tzinfo is not log.zone:
        local = replace(observation.brushing, start=start.astimezone(log.zone))
        observation = observation._replace(brushing=local)
    return log.store.observations.put(observation, rank, unconfirmed=unconfirmed)


def apply_edit(log: Log, at: float, edit: Edit | None) -> None:
    """To the brushing that is shown at that time. None undoes what was done to it."""
    table = log.store.observations
    times = [at, *table.starts_shown_between(at - NEAR_S, at + NEAR_S)]
    groups = group_by_brushing(table.between(*_region(log, min(times), max(times))))
    group = group_at(groups, datetime.fromtimestamp(at, log.zone), undoing=edit is None)
    if edit and (earlier := edit_of(group)):
        duration_s = earlier.duration_s if edit.duration_s is None else edit.duration_s
        edit = Edit(edit.deleted, edit.start or earlier.start, duration_s)
    for observation in group:
        table.set_edit(observation, edit)
    derive(log, [(each.earliest, each.latest) for each in group])


def derive(log: Log, changed: Ranges) -> int:
    """Returns by how many the brushings grew."""
    if not changed:
        return 0
    region = _region(log, min(span[0] for span in changed), max(span[1] for span in changed))
    groups = group_by_brushing(log.store.observations.between(*region))
    kept = ((merged(group), edit_of(group)) for group in groups if not is_deleted(group))
    shown = ((int(it.start.timestamp()), edited(it, edit)) for it, edit in kept)
    return log.store.brushings.replace(*region, shown, log.calendar)


def _region(log: Log, first: float, last: float) -> tuple[float, float]:
    """Widened until no observation inside it can affect one outside."""
    while True:
        earliest, latest = log.store.observations.extent(first - REACH_S, last + REACH_S)
        if earliest is None or latest is None or first <= earliest <= latest <= last:
            return first - REACH_S / 2, last + REACH_S / 2
        first, last = min(first, earliest), max(last, latest)
