"""Brushings from the CSV that Home Assistant's history page downloads.

Entities are named in the user's language, so they are told apart by their states.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from functools import partial
from itertools import groupby, pairwise
from pathlib import Path
from typing import TypeAlias

from edge_agent.brush.tracker import PAUSE_S, SHORTEST_S, LiveState, Tracker
from edge_agent.errors import InputError
from edge_agent.files.events import MOST_EVENTS, read_timed
from edge_agent.files.numbers import parse_number
from edge_agent.routine.brushing import LONGEST_S, Brushing

COLUMNS = {"entity_id": ["entityid"], "state": ["state"], "timestamp": ["lastchanged"]}
_LONGEST_RUN_S = 600  # beyond this, the brush went out of range and its state stuck
Changes: TypeAlias = list[tuple[float, str]]  # Unix times and states, in order
Spans: TypeAlias = Iterator[tuple[float, float | None]]  # starts and durations


def read_home_assistant(
    path: Path, zone: tzinfo, date_order: str | None, entity: str | None
) -> list[Brushing]:
    """From the one entity that shows brushing, or from `entity`."""
    states = defaultdict(set)
    for row, time in read_timed(path, COLUMNS, list(COLUMNS), MOST_EVENTS, date_order):
        at = time.replace(tzinfo=time.tzinfo or UTC).timestamp()  # it always writes UTC
        states[row.cells["entity_id"].lower()].add((at, row.cells["state"].lower()))
    if entity and entity.lower() not in states:
        raise InputError(f"{path} has no entity {entity!r}")
    names = [entity.lower()] if entity else sorted(states)
    # Anything can be on, such as the light, so that counts only if nothing else could be meant.
    ways: list[Callable[[Changes], Spans]] = [partial(_runs, "running"), _timed]
    for way in ways + [partial(_runs, "on")] * (len(names) == 1):
        brushes = {name: it for name in names if (it := list(way(sorted(states[name]))))}
        if len(brushes) > 1:
            raise InputError(
                f"{path} has several brushes; pick with --entity: {', '.join(brushes)}"
            )
        for spans in brushes.values():
            return [Brushing(datetime.fromtimestamp(round(at), zone), s) for at, s in spans]
    raise InputError(
        f"{path} shows no brushing; download the brush's state or timer, or name it with --entity"
    )


def _runs(running: str, changes: Changes) -> Spans:
    """A short pause is part of one brushing."""
    turns = [next(same) for _, same in groupby(changes, lambda change: change[1] == running)]
    sessions: list[list[tuple[float, float]]] = []
    for (start, state), (stop, _) in pairwise([*turns, (math.inf, "")]):
        if state == running:
            began, ended = sessions[-1][-1] if sessions else (0, 0)
            if start - ended > PAUSE_S or ended - began > _LONGEST_RUN_S:
                sessions.append([])
            sessions[-1].append((start, stop))
    for runs in sessions:
        if (seconds := sum(stop - start for start, stop in runs)) >= SHORTEST_S:
            yield runs[0][0], round(seconds) if seconds <= _LONGEST_RUN_S else None


def _timed(changes: Changes) -> Spans:
    """From a timer: a number that mostly rises by one each second."""
    counts = []
    for at, state in changes:
        with suppress(ValueError):
            if 0 <= (number := parse_number(state)) <= LONGEST_S:
                counts.append((at, round(number)))
    paces = [(n - m) / (b - a) for (a, m), (b, n) in pairwise(counts) if n > m > 0 and b > a]
    if sum(0.5 < pace < 2 for pace in paces) <= len(paces) / 2:
        return
    tracker = Tracker()
    heard = [it for at, count in counts for it in tracker.feed(LiveState(False, False, count), at)]
    latest = {it.start.timestamp(): it.duration_s for it in heard + tracker.flush(math.inf)}
    yield from latest.items()
