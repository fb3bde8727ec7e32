"""Puts the log right when the device's clock turns out to have been wrong."""

import math
from dataclasses import replace
from datetime import timedelta

from edge_agent.agent.brushings import derive, put
from edge_agent.agent.downloads import note_downloaded
from edge_agent.agent.log import Log
from edge_agent.clock.trust import ClockChange, ClockEpoch, ClockReading, Trust, assess_clock
from edge_agent.routine.observation import REACH_S
from edge_agent.store.store import Store

_ADRIFT_S = 30 * 86400  # the clocks that date a brushing's record may be out as well


def clock_change(store: Store, reading: ClockReading) -> ClockChange:
    reached = [brush.reached_at or 0 for brush in store.brushes.all()]
    latest = max(store.windows.listening.until() or 0, store.decisions.latest_time(), *reached)
    return assess_clock(store.epoch(), reading, latest)


def follow_clock(log: Log, reading: ClockReading) -> ClockEpoch:
    """Re-date what can be. Returns the epoch that we are now in."""
    store, observations = log.store, log.store.observations
    last, (epoch, fresh, shift_s) = store.epoch(), clock_change(store, reading)
    if last and fresh:
        if last.is_believed:
            observations.confirm()
        derive(log, observations.orphan(last.floor - _ADRIFT_S, last.floor + _ADRIFT_S))
        _fix_brush_times(store)
        _widen_orphans(log, epoch.began_at - epoch.floor)
    elif last and (shift_s or last.trust is Trust.WRONG):
        _shift_observations(log, shift_s, still_wrong=epoch.trust is Trust.WRONG)
        _widen_orphans(log, epoch.began_at - last.began_at)
        if last.trust is Trust.UNCONFIRMED:  # under a wrong clock, only brushings are logged
            _shift_rest(log, last.began_at, shift_s)
    if last and (fresh or shift_s or epoch.doubt_s != last.doubt_s):
        _mark_unchecked(log, epoch, was_checked=None if fresh else last.is_checked)
    if last and epoch.trust is not Trust.WRONG:
        clear_future(log, reading.now.timestamp())
    # The clock that sent the last reminder may have been this far behind, so it may be recent.
    behind_s = epoch.began_at - epoch.floor if epoch.after_doubt and (fresh or shift_s) else 0
    if behind_s > 0 and (sent_at := store.decisions.last_sent_at(epoch.floor)):
        store.decisions.assume_reminded(sent_at + behind_s)
    if epoch.trust is Trust.CONFIRMED:
        observations.confirm()
        _fix_brush_times(store)
    store.save_epoch(epoch)
    return epoch


def _mark_unchecked(log: Log, epoch: ClockEpoch, *, was_checked: bool | None) -> None:
    """All that this epoch has dated gains the mark, or loses it."""
    store, since = log.store, epoch.floor or epoch.began_at
    for brush in store.brushes.all():
        if "synced_at" in brush.unconfirmed:
            store.brushes.put(replace(brush, clock_doubt_s=epoch.doubt_s))
    if epoch.is_checked != was_checked:
        derive(log, store.observations.mark_unconfirmed(unchecked=not epoch.is_checked))
        store.windows.summarise_again(log.calendar.window_at(since))
    store.windows.unchecked.remove(since, math.inf)
    if not epoch.is_checked:
        store.windows.unchecked.add(since, math.inf)


def _shift_observations(log: Log, by_s: float, *, still_wrong: bool) -> None:
    changed, by = [], timedelta(seconds=round(by_s))
    for rank, observation in log.store.observations.take_unconfirmed():
        old, earliest, latest, *_ = observation
        new = replace(
            old,
            start=old.start + by,
            last_heard=old.last_heard and old.last_heard + by,
            time_uncertain=old.time_uncertain if old.stored else still_wrong,
        )
        moved = observation._replace(
            brushing=new, earliest=earliest + round(by_s), latest=latest + round(by_s)
        )
        if old.stored and latest - earliest > REACH_S:  # an earlier clock may have dated it
            moved = moved.spanning(earliest, latest)
        rank -= by_s * old.stored
        changed += [(earliest, latest), *put(log, moved, rank, unconfirmed=True)]
    derive(log, changed)


def _widen_orphans(log: Log, unaccounted_s: float) -> None:
    """They may be behind by this much more, and their other observations must still find them."""
    if unaccounted_s > 0:
        derive(log, log.store.observations.widen_orphans(unaccounted_s))


def _shift_rest(log: Log, since: float, by_s: float) -> None:
    store, windows = log.store, log.store.windows
    for start, stop in windows.listening.remove(since, math.inf):
        windows.listening.add(start + by_s, stop + by_s)
    for at in windows.take_app_opens(since):
        windows.add_app_open(log.calendar.window_at(at + by_s), at + by_s)
    store.decisions.shift(since, by_s)
    for brush in store.brushes.all():
        if "unbroken_from" in brush.unconfirmed:
            windows.downloaded.remove(brush.unbroken_from or 0, brush.synced_at or 0)
        moved = {name: getattr(brush, name) + by_s for name in brush.unconfirmed}
        store.brushes.put(replace(brush, **moved))
    note_downloaded(store)


def _fix_brush_times(store: Store) -> None:
    """None of their times will be shifted any more."""
    for brush in store.brushes.all():
        if brush.unconfirmed:
            store.brushes.put(replace(brush, unconfirmed=()))


def clear_future(log: Log, now: float) -> None:
    """What a clock that ran ahead has dated would stand in the way when its time comes."""
    store, windows = log.store, log.store.windows
    for spans in (windows.listening, windows.downloaded, windows.doubtful):
        spans.remove(now, math.inf)
    derive(log, store.observations.doubt_after(now + REACH_S, now - _ADRIFT_S))
    store.decisions.set_aside_after(log.calendar.window_at(now), now)
