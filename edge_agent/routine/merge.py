"""One brushing can be observed three times: heard live, stored on the brush, and typed or imported.

Observations are kept as they came. Brushings are derived from the whole set of them, so the order
in which they arrive cannot matter.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple, TypeAlias

from edge_agent.errors import InputError
from edge_agent.routine.brushing import Brushing

NEAR_S = 60  # a typed time is often cut to the minute, and a pause delays a heard start
REACH_S = 600  # observations further apart than this never affect one another
_CLOCKS_APART_S = 360  # a small step of ours can go uncorrected
_TIMER_SLACK_S = 3


class Edit(NamedTuple):
    """The user's word on a brushing. It rides on its observations, so no later one can undo it."""

    deleted: bool = False
    start: datetime | None = None
    duration_s: float | None = None


class Observation(NamedTuple):
    brushing: Brushing
    earliest: float  # the range of its true start, in Unix seconds
    latest: float
    edit: Edit | None = None

    @classmethod
    def exact(cls, brushing: Brushing) -> "Observation":
        start = int(brushing.start.timestamp())
        return cls(brushing, start, start)

    def spanning(self, *times: float) -> "Observation":
        return self._replace(earliest=min(self.earliest, *times), latest=max(self.latest, *times))

    @property
    def start(self) -> int:
        return int(self.brushing.start.timestamp())

    @property
    def duration_s(self) -> float:
        return self.brushing.duration_s or 0

    @property
    def vagueness(self) -> tuple[bool, float]:
        return self.brushing.time_uncertain, self.latest - self.earliest

    @property
    def key(self) -> tuple[str, str]:
        """The same for each version of one observation."""
        brushing = self.brushing
        return brushing.brush or "", (brushing.stored and brushing.fingerprint) or str(self.start)


Group: TypeAlias = list[Observation]  # the observations of one brushing, the most trusted first


def group_by_brushing(observations: Iterable[Observation]) -> list[Group]:
    by_brush: dict[str | None, list[Observation]] = {}
    for observation in sorted(
        observations, key=lambda observation: (observation.start, observation.key)
    ):
        by_brush.setdefault(observation.brushing.brush, []).append(observation)
    added = by_brush.pop(None, [])
    by_radio = sorted(
        (
            (merged(each).start.timestamp(), each)
            for own in by_brush.values()
            for each in _pair(own)
        ),
        key=lambda pair: pair[0],
    )
    starts, alone = [start for start, _ in by_radio], []
    for observation in added:
        near = bisect_left(starts, observation.start - NEAR_S)
        if near < len(starts) and starts[near] <= observation.start + NEAR_S:
            by_radio[near][1].append(observation)
        else:
            alone.append([observation])
    return [each for _, each in by_radio] + alone


def merged(observations: Group) -> Brushing:
    """The brushing as its observations have it. The stored figures win."""
    best, *others = observations
    heard = [observation for observation in others if observation.brushing.brush]
    if not heard:
        return best.brushing
    first, brushing = min(heard, key=lambda observation: observation.start), best.brushing
    if not brushing.stored:
        return replace(brushing, start=min(brushing.start, first.brushing.start))
    if brushing.high_pressure_s is None:
        live = heard[0].brushing
        brushing = replace(
            brushing, high_pressure_s=live.high_pressure_s, observed_s=live.observed_s
        )
    if first.vagueness <= best.vagueness and not first.brushing.time_uncertain:
        return replace(brushing, start=first.brushing.start, time_uncertain=False)
    return brushing


def edit_of(observations: Group) -> Edit | None:
    return next((observation.edit for observation in observations if observation.edit), None)


def is_deleted(observations: Group) -> bool:
    return (edit_of(observations) or Edit()).deleted


def edited(brushing: Brushing, edit: Edit | None) -> Brushing:
    if edit and edit.start:
        brushing = replace(brushing, start=edit.start, time_uncertain=False, corrected=True)
    if edit and edit.duration_s is not None:
        brushing = replace(brushing, duration_s=edit.duration_s, corrected=True)
    return brushing


def group_at(groups: Iterable[Group], at: datetime, *, undoing: bool) -> Group:
    """The one that is shown as starting at that second or, failing that, in that minute."""
    groups = [each for each in groups if (edit_of(each) if undoing else not is_deleted(each))]
    timed = [(edited(merged(each), edit_of(each)).start.timestamp(), each) for each in groups]
    second = int(at.timestamp())
    exact = [each for start, each in timed if start == second]
    near = exact or [each for start, each in timed if start // 60 == second // 60]
    if not near:
        kind = "corrected or deleted brushing" if undoing else "brushing"
        raise InputError(f"no {kind} starts at {at:%Y-%m-%d %H:%M}; `log` lists the brushings")
    if len(near) > 1 and not exact:
        raise InputError(f"several start at {at:%H:%M}; add the seconds, which `log --json` shows")
    return near[0]


def _pair(observations: list[Observation]) -> list[Group]:
    """Of one brush. A record takes one live brushing, then any other pieces of itself."""
    records = [observation for observation in observations if observation.brushing.stored]
    live = list(
        _join_overlapping(
            observation for observation in observations if not observation.brushing.stored
        )
    )
    groups = [[record] for record in records]
    unmatched = dict(enumerate(live))
    candidates = sorted(_candidates(records, [pieces[0] for pieces in live]))
    for pieces_too in (False, True):
        for _, r, h in candidates:
            fits = _begins_during(records[r], live[h][0]) if pieces_too else len(groups[r]) == 1
            if fits and h in unmatched:
                groups[r] += unmatched.pop(h)
    return groups + list(unmatched.values())


def _join_overlapping(heard: Iterable[Observation]) -> Iterator[Group]:
    """A restart or a clock step can split a brushing. One brush cannot run twice at once."""
    pieces: Group = []
    for observation in heard:
        if pieces and not _begins_during(pieces[0], observation):
            yield pieces
            pieces = []
        pieces = sorted([*pieces, observation], key=lambda piece: -piece.duration_s)
    if pieces:
        yield pieces


def _candidates(
    records: list[Observation], heard: list[Observation]
) -> Iterator[tuple[tuple[float, ...], int, int]]:
    """Each pair that could be one brushing, with a cost that puts the likeliest first."""
    order = sorted(range(len(heard)), key=lambda h: heard[h].start)
    starts = [heard[h].start for h in order]
    reach_s = REACH_S + max(
        (observation.latest - observation.earliest for observation in heard), default=0
    )
    for r, record in enumerate(records):
        first, last = record.earliest - reach_s, record.latest + reach_s
        for h in order[bisect_left(starts, first) : bisect_right(starts, last)]:
            live = heard[h]
            apart_s = max(record.earliest - live.latest, live.earliest - record.latest)
            shortfall_s = record.duration_s - live.duration_s
            if _begins_during(record, live) or (
                apart_s <= _CLOCKS_APART_S and shortfall_s >= -_TIMER_SLACK_S
            ):
                lag_s = abs(live.start - record.start)
                far = record.brushing.time_uncertain or lag_s > _CLOCKS_APART_S
                # The longest goes first, as it has the fewest records to choose from.
                yield (far, shortfall_s != 0, -live.duration_s, lag_s), r, h


def _begins_during(observation: Observation, other: Observation) -> bool:
    if observation.brushing.time_uncertain != other.brushing.time_uncertain:
        return False
    return (
        -_TIMER_SLACK_S
        <= other.start - observation.start
        < min(observation.duration_s, REACH_S - NEAR_S)
    )
