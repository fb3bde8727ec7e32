"""Brushings from the CSV that Home Assistant's history page downloads.

Entities are named in the user's language, so they are told apart by their states.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from functools import partial
from itertools import dropwhile, groupby, pairwise
from pathlib import Path
from statistics import median_low
from typing import TypeAlias

from edge_agent.brush.tracker import PAUSE_S, SHORTEST_S, LiveState, Tracker
from edge_agent.errors import InputError
from edge_agent.files.activities import mentions_toothbrush
from edge_agent.files.durations import LONGEST_USUAL_S
from edge_agent.files.events import MOST_EVENTS, read_timed
from edge_agent.files.numbers import parse_number
from edge_agent.files.reading import Reading
from edge_agent.routine.brushing import LONGEST_S, Account, Brushing

COLUMNS = {"entity_id": ["entityid"], "state": ["state"], "timestamp": ["lastchanged"]}
_LONGEST_RUN_S = 600  # beyond this, the brush went out of range and its state stuck
Changes: TypeAlias = list[tuple[float, str]]  # Unix times and states, in order
Spans: TypeAlias = Iterator[tuple[float, float | None]]  # starts and durations


def read_home_assistant(
    path: Path, zone: tzinfo, date_order: str | None, entity: str | None
) -> Reading:
    """From the one entity that shows brushing, or from `entity`."""
    states = defaultdict(set)
    for row, time in read_timed(path, COLUMNS, list(COLUMNS), MOST_EVENTS, date_order):
        at = time.replace(tzinfo=time.tzinfo or UTC).timestamp()  # it always writes UTC
        states[row.cells["entity_id"].lower()].add((at, row.cells["state"].lower()))
    if entity and entity.lower() not in states:
        raise InputError(f"{path} has no entity {entity!r}")
    names = [entity.lower()] if entity else sorted(states)
    changes = {name: list(dropwhile(_is_statistic, sorted(states[name]))) for name in names}
    # Anything can be on, such as the light, so that counts only for what is known to be a brush.
    known = names if entity else [it for it in names if mentions_toothbrush(it.partition(".")[2])]
    ways: list[tuple[str, Callable[[Changes], Spans], list[str]]] = [
        ("was running", partial(_runs, "running"), names),
        ("counted seconds", _timed, names),
        ("was on", partial(_runs, "on"), known),
    ]
    for sign, way, candidates in ways:
        brushes = {name: it for name in candidates if (it := list(way(changes[name])))}
        if not (entity or any(map(_are_short, brushes.values()))):
            continue
        if len(brushes) > 1:
            raise InputError(
                f"{path} has several brushes; pick with --entity: {', '.join(brushes)}"
            )
        for name, spans in brushes.items():
            starts = ((datetime.fromtimestamp(round(at), zone), seconds) for at, seconds in spans)
            left_out = {
                "of other entities": sum(map(len, states.values())) - len(states[name]),
                "of hourly statistics": len(states[name]) - len(changes[name]),
            }
            return Reading(
                [Account(Brushing(*each), zone_assumed=False) for each in starts],
                [f"the times when {name!r} {sign}, in a Home Assistant history"],
                {reason: rows for reason, rows in left_out.items() if rows},
            )
    raise InputError(
        f"{path} shows no brushing; download the brush's state or timer, or name it with --entity"
    )


def _is_statistic(change: tuple[float, str]) -> bool:
    """Of a number's older history, Home Assistant keeps only each hour's mean."""
    at, state = change
    return at % 3600 == 0 and state[-1:].isdigit()


def _are_short(spans: list[tuple[float, float | None]]) -> bool:
    """A washing machine runs too, but for longer."""
    return median_low(seconds or math.inf for _, seconds in spans) <= LONGEST_USUAL_S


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
