"""Saves observations, and keeps the brushings in step with them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from edge_agent.agent.log import Log
from edge_agent.routine.brushing import LATEST
from edge_agent.routine.merge import edit_of, edited, group_by_brushing, is_deleted, merged
from edge_agent.routine.observation import NEAR_S, REACH_S, Group, Observation
from edge_agent.store.brushings import Change
from edge_agent.store.observations import Ranges

ZONES_APART_S = 26 * 3600


def save(
    log: Log,
    observations: Iterable[Observation],
    *,
    rank: float | None = None,
    unconfirmed: bool = False,
    keep_offsets: bool = False,
) -> Change:
    """`unconfirmed` ones are re-dated if the clock steps.

    Of two versions of an observation the longer is kept, unless they are given a `rank`.
    """
    changed, write = [], log.store.observations.put if keep_offsets else partial(put, log)
    for each in observations:
        length = each.duration_s + bool(each.brushing.end_seen) / 2
        changed += write(each, length if rank is None else rank, unconfirmed=unconfirmed)
    return derive(log, changed + _adopt_offsets(log, changed))


def put(log: Log, observation: Observation, rank: float, *, unconfirmed: bool) -> Ranges:
    if (start := observation.brushing.start).tzinfo is not log.zone:
        local = replace(observation.brushing, start=start.astimezone(log.zone))
        observation = observation._replace(brushing=local)
    return log.store.observations.put(observation, rank, unconfirmed=unconfirmed)


def derive(log: Log, changed: Ranges) -> Change:
    if not changed:
        return Change()
    region = _region(log, *_hull(changed))
    groups = group_by_brushing(log.store.observations.between(*region))
    kept = ((merged(group), edit_of(group)) for group in groups if not is_deleted(group))
    shown = ((int(it.start.timestamp()), edited(it, edit)) for it, edit in kept)
    return log.store.brushings.replace(*region, shown, log.calendar)


def regroup(log: Log) -> None:
    """After an upgrade. Whoever deleted one of a double meant the other to stay."""
    store, always = log.store, (0, LATEST.timestamp())
    was_shown = store.brushings.found_at()
    for group in group_by_brushing(store.observations.between(*always)):
        deleted = [it for it in group if it.edit and it.edit.deleted]
        if deleted and any(it.start in was_shown for it in group if it not in deleted):
            for observation in deleted:
                store.observations.set_edit(observation, None)
    derive(log, [always])
    store.regrouped()


def groups_between(log: Log, first: float, last: float) -> list[Group]:
    """All that are there, were there or were moved there, and perhaps more."""
    return group_by_brushing(log.store.observations.between(*_region(log, first, last)))


def _adopt_offsets(log: Log, changed: Ranges) -> Ranges:
    """A time that came with no UTC offset takes that of a surer or older one at its clock time.

    So a change of time zone cannot part two accounts of one brushing.
    """
    table, moved = log.store.observations, Ranges()
    if not (changed and table.any_assumed(*_hull(changed, ZONES_APART_S))):
        return moved
    clocks = table.wall_clocks(*_hull(changed, 2 * ZONES_APART_S))
    times = [clock.seconds for clock in clocks]
    for own in (clock for clock in clocks if clock.zone_assumed):
        first = bisect_left(times, own.seconds - NEAR_S)
        if len(near := clocks[first : bisect_right(times, own.seconds + NEAR_S, first)]) > 1:
            *_, differs, offset_s = min(
                (it.rowid if it.zone_assumed else 0, it.offset_s != own.offset_s, it.offset_s)
                for it in near
            )
            moved += table.set_offset(own, offset_s) if differs else []
    return moved


def _hull(ranges: Ranges, margin_s: float = 0) -> tuple[float, float]:
    return min(it[0] for it in ranges) - margin_s, max(it[1] for it in ranges) + margin_s


def _region(log: Log, first: float, last: float) -> tuple[float, float]:
    """Widened until no observation inside it can affect one outside."""
    while True:
        earliest, latest = log.store.observations.extent(first - REACH_S, last + REACH_S)
        if earliest is None or latest is None or first <= earliest <= latest <= last:
            return first - REACH_S / 2, last + REACH_S / 2
        first, last = min(first, earliest), max(last, latest)
