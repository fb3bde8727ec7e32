"""The user's word on a brushing: entering, correcting or deleting one, and taking that back."""

from datetime import UTC, datetime, tzinfo
from typing import NamedTuple

from edge_agent.agent.brushings import ZONES_APART_S, derive, groups_between, save
from edge_agent.agent.log import Log
from edge_agent.errors import InputError
from edge_agent.routine.brushing import LONGEST_S, Account, Brushing, check_moment
from edge_agent.routine.merge import are_one, edit_of, edited, is_deleted, merged, shown
from edge_agent.routine.observation import Edit, Group, Observation
from edge_agent.store.brushings import Change


class Entered(NamedTuple):
    brushing: Brushing  # as the log now shows it
    change: Change


def enter(log: Log, account: Account) -> Entered:
    """Afterwards the log shows a brushing at that time, even if one there had been deleted."""
    start, duration_s = account.brushing.start, account.brushing.duration_s
    typed = Observation.exact(account.brushing, zone_assumed=account.zone_assumed)
    change = save(log, [typed], rank=LONGEST_S + 1 if duration_s else 0)  # the last word stands
    [(own, group)] = (
        (each.brushing, group)
        for group in _around(log, start)
        for each in group
        if each.key == typed.key
    )
    moved_to = (edit_of(group) or Edit()).start
    if is_deleted(group):
        length = None if duration_s == merged(group).duration_s else duration_s
        edit = Edit(False, moved_to and own.start, length)
        return Entered(_set(log, group, None if edit == Edit() else edit), Change(added=1))
    if moved_to and not are_one(shown(group), own):
        raise InputError(
            f"the brushing at {start:%Y-%m-%d %H:%M} was corrected to {moved_to:%Y-%m-%d %H:%M}; "
            "undo that, or log this one a few minutes apart"
        )
    return Entered(shown(group), change)


def apply_edit(log: Log, at: datetime, edit: Edit | None) -> Brushing:
    """To the brushing that is shown at that time. None undoes what was done to it."""
    group = group_at(log, at, undoing=edit is None)
    if edit:
        earlier, zone = edit_of(group) or Edit(), zone_of(shown(group), log.zone)
        start = edit.start.astimezone(zone) if edit.start else earlier.start
        duration_s = earlier.duration_s if edit.duration_s is None else edit.duration_s
        edit = Edit(edit.deleted, start, duration_s)
    return _set(log, group, edit)


def group_at(log: Log, at: datetime, *, undoing: bool = False) -> Group:
    """The one that is shown as starting at that second or, failing that, in that minute.

    With no time zone, `at` is the clock time where the brushing happened, as `log` shows it.
    """
    at, exact, near = at.replace(microsecond=0), list[Group](), list[Group]()
    for group in _around(log, at):
        start = shown(group).start
        start = start.astimezone(at.tzinfo) if at.tzinfo else start
        start = start.replace(microsecond=0, tzinfo=at.tzinfo)
        if start.replace(second=0) == at.replace(second=0) and start.utcoffset() == at.utcoffset():
            (exact if start == at else near).append(group)
    # An exact one hides the others even if it is done with, so a repeat cannot go on to the next.
    found = [it for it in exact or near if (edit_of(it) if undoing else not is_deleted(it))]
    if not found:
        kind = "corrected or deleted brushing" if undoing else "brushing"
        raise InputError(f"no {kind} starts at {at:%Y-%m-%d %H:%M}; see `edge-agent log`")
    if len(times := {shown(group).start.isoformat() for group in found}) > 1:
        listed = " or ".join(sorted(times))
        raise InputError(f"several start at {at:%H:%M}; add the seconds and offset: {listed}")
    return found[0]


def zone_of(brushing: Brushing, zone: tzinfo) -> tzinfo:
    """The person's zone, unless they were somewhere else then."""
    start = brushing.start
    return zone if start.astimezone(zone).utcoffset() == start.utcoffset() else start.tzinfo or zone


def _around(log: Log, at: datetime) -> list[Group]:
    check_moment(at := at if at.tzinfo else at.replace(tzinfo=UTC))
    return groups_between(log, at.timestamp() - ZONES_APART_S, at.timestamp() + ZONES_APART_S)


def _set(log: Log, group: Group, edit: Edit | None) -> Brushing:
    for observation in group:
        log.store.observations.set_edit(observation, edit)
    derive(log, [(each.earliest, each.latest) for each in group])
    return edited(merged(group), edit)
