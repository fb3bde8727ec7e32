"""Takes in what a brush has stored, and notes which windows that accounts for."""

from collections.abc import Iterator
from dataclasses import replace

from edge_agent.agent.brushings import save
from edge_agent.agent.log import Log
from edge_agent.brush.dating import date_records
from edge_agent.brush.history import Download
from edge_agent.brush.paired import Brush
from edge_agent.brush.tracker import SHORTEST_S
from edge_agent.clock.trust import ClockEpoch, Trust
from edge_agent.routine.observation import Observation
from edge_agent.routine.windows import WINDOW_H
from edge_agent.store.store import Store

_NEVER = 1e12  # any other reading of a record replaces one made then
_NOT_STORED_YET_S = 600  # a brushing under way, or just over


def take(log: Log, address: str, download: Download, at: float, epoch: ClockEpoch | None) -> int:
    """Returns how many brushings are new. With no `epoch`, our clock is believed."""
    store, trust = log.store, epoch.trust if epoch else Trust.CONFIRMED
    wrong, unconfirmed = trust is Trust.WRONG, trust is not Trust.CONFIRMED
    brush = store.brushes.get(address)
    before = None if wrong else brush.clock_pair
    records = list(date_records(brush.address, download, at, before, log.zone))
    own = list(_own(brush, records))
    for record in own:
        if record.brushing.time_uncertain and not (wrong or store.observations.holds(record)):
            store.windows.doubtful.add(record.earliest, record.latest)
    if epoch and unconfirmed and epoch.floor and "synced_at" not in brush.unconfirmed:
        # They may have been heard live by an earlier clock, which disagreed with this one.
        ends = brush.synced_at or epoch.floor, epoch.floor + WINDOW_H * 3600, at
        own = [record.spanning(*ends) for record in own]
    if epoch and not epoch.is_checked:
        own = [it._replace(brushing=replace(it.brushing, clock_unchecked=True)) for it in own]
    if wrong:  # the cursor stays, so that a later download dates them
        own = [it._replace(brushing=replace(it.brushing, time_uncertain=True)) for it in own]
        return save(log, own, rank=-_NEVER, unconfirmed=True).added
    changes = {"reached_at": at}
    if download.whole:
        changes["synced_at"] = at
        brush = replace(brush, clock_doubt_s=epoch.doubt_s if epoch else 0)
        if not (download.continuous and brush.synced_at):
            changes["unbroken_from"] = _note_break(store, brush, records, at)
    vague = {name for name in brush.unconfirmed if name not in changes}
    brush = replace(
        brush,
        **changes,  # type: ignore[arg-type]
        battery=brush.battery if download.battery is None else download.battery,
        problem=None,
        clock=download.clock if download.whole else brush.clock,
        unconfirmed=tuple(sorted(vague | set(changes) if unconfirmed else vague)),
        cursor=download.cursor,
    )
    store.brushes.put(brush)
    note_downloaded(store)
    # The earliest reading of a record has drifted least.
    return save(log, own, rank=-at, unconfirmed=unconfirmed).added


def note_downloaded(store: Store) -> None:
    """A window can be missed only if none of the person's brushes was used in it."""
    brushes = store.brushes.all()
    start = max((brush.unbroken_from or 0 for brush in brushes), default=0)
    stop = min((brush.synced_at or 0 for brush in brushes), default=0) - _NOT_STORED_YET_S
    if start < stop:
        store.windows.downloaded.add(start, stop)


def _own(brush: Brush, records: list[Observation]) -> Iterator[Observation]:
    for record in records:
        undatable = record.brushing.time_uncertain and not brush.synced_at
        theirs = (record.earliest if undatable else record.start) < brush.since
        is_knock = record.brushing.duration_s is not None and record.duration_s < SHORTEST_S
        if not (is_knock or theirs):
            yield record


def _note_break(store: Store, brush: Brush, records: list[Observation], at: float) -> float:
    """Nothing is known before the oldest record. Returns when that was."""
    oldest = min((it.start for it in records if not it.brushing.time_uncertain), default=at)
    if records and brush.synced_at and brush.synced_at < oldest:
        store.windows.doubtful.add(brush.synced_at, oldest)
    return max(oldest, brush.since)
