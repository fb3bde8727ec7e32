"""Takes in a file's brushings under a number, by which they can be taken out again."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from edge_agent.agent.brushings import derive, groups_between, save
from edge_agent.agent.log import Log
from edge_agent.errors import InputError
from edge_agent.routine.brushing import Account, Brushing
from edge_agent.routine.merge import edit_of
from edge_agent.routine.observation import Observation
from edge_agent.store.brushings import Change


class Imported(NamedTuple):
    number: int | None  # None if nothing was saved
    added: int
    changed: int
    already_logged: int  # in the log, deleted from it, or twice in the file


class _NotKept(Exception):
    """Rolls the transaction back."""


def take(log: Log, accounts: Sequence[Account], name: str, *, dry_run: bool) -> Imported:
    """A repeat that changes no brushing leaves no trace, so it does not grow the log."""
    with suppress(_NotKept), log.writing() as store:
        # Our own export echoes each correction, and that must not outlast the correction.
        number, echoes = store.imports.add(name), set(map(_as_written, store.brushings.corrected()))
        new = (it for it in accounts if not (echoes and _as_written(it.brushing) in echoes))
        change = save(log, (Observation.exact(it.brushing, number, it.zone_assumed) for it in new))
        if not (kept := not dry_run and (any(change) or not store.imports.is_repeat(number))):
            raise _NotKept
    rest = max(len(accounts) - change.added - change.changed, 0)
    return Imported(number if kept else None, change.added, change.changed, rest)


def undo(log: Log, number: int) -> Change:
    """A brushing that has another account stays, with whatever the user did to it."""
    if not (found := next((it for it in log.store.imports.all() if it.number == number), None)):
        raise InputError(f"there is no import {number}; see `edge-agent import --list`")
    groups = groups_between(log, found.first.timestamp(), found.last.timestamp())
    touched = [group for group in groups if any(it.import_number == number for it in group)]
    for group in touched:
        kept = [it for it in group if it.import_number != number]
        if kept and not edit_of(kept) and (edit := edit_of(group)):
            log.store.observations.set_edit(kept[0], edit)
    log.store.imports.remove(number)
    return derive(log, [(it.earliest, it.latest) for group in touched for it in group])


def _as_written(brushing: Brushing) -> tuple[datetime, float | None]:
    return brushing.start.replace(tzinfo=None), brushing.duration_s
