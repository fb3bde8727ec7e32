"""Which observations are one brushing, and what it was.

Brushings are derived from the whole set of observations, so the order of arrival cannot matter.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import replace
from operator import attrgetter

from edge_agent.routine.brushing import Brushing
from edge_agent.routine.observation import NEAR_S, REACH_S, Edit, Group, Observation
from edge_agent.routine.radio_match import match_radio

_EXACT_S = 30  # between two times that are given to the second


def are_one(first: Brushing, second: Brushing) -> bool:
    """They start at about the same time, or one starts before the other has ended."""
    if (apart_s := second.start.timestamp() - first.start.timestamp()) < 0:
        first, second, apart_s = second, first, -apart_s
    # A time with no duration may be when the person had finished.
    lasts_s = min(first.duration_s or 0, REACH_S - NEAR_S) + NEAR_S * (second.duration_s is None)
    near_s = _EXACT_S if _is_exact(first) and _is_exact(second) else NEAR_S
    return apart_s <= near_s or apart_s < lasts_s


def group_by_brushing(observations: Iterable[Observation]) -> list[Group]:
    by_brush: dict[str | None, list[Observation]] = {}
    for observation in sorted(observations, key=attrgetter("start", "key")):
        by_brush.setdefault(observation.brushing.brush, []).append(observation)
    given = list(_join_given(by_brush.pop(None, [])))
    by_radio = [group for own in by_brush.values() for group in match_radio(own)]
    return _join_moved(by_radio + _attach(given, by_radio))


def merged(observations: Group) -> Brushing:
    """The brushing as its observations have it, before any edit."""
    brushing = _combined(observations)
    if not brushing.clock_unchecked:
        return brushing
    return replace(brushing, time_uncertain=True, clock_unchecked=not brushing.time_uncertain)


def edit_of(observations: Group) -> Edit | None:
    return next((observation.edit for observation in observations if observation.edit), None)


def is_deleted(observations: Group) -> bool:
    return (edit_of(observations) or Edit()).deleted


def shown(observations: Group) -> Brushing:
    return edited(merged(observations), edit_of(observations))


def edited(brushing: Brushing, edit: Edit | None) -> Brushing:
    if edit and edit.start:
        brushing = replace(
            brushing, start=edit.start, time_uncertain=False, clock_unchecked=False, corrected=True
        )
    if edit and edit.duration_s is not None:
        brushing = replace(brushing, duration_s=edit.duration_s, corrected=True)
    return brushing


def _combined(observations: Group) -> Brushing:
    """The stored figures win, with whichever start is surer."""
    best, *others = observations
    heard = [observation for observation in others if observation.brushing.brush]
    if not heard:
        return best.brushing
    first, brushing = min(heard, key=attrgetter("start")), best.brushing
    if not brushing.stored:
        return replace(brushing, start=min(brushing.start, first.brushing.start))
    live = first.brushing
    if brushing.high_pressure_s is None:
        longest = heard[0].brushing
        brushing = replace(
            brushing, high_pressure_s=longest.high_pressure_s, observed_s=longest.observed_s
        )
    if first.vagueness <= best.vagueness and not live.time_uncertain:
        return replace(
            brushing, start=live.start, time_uncertain=False, clock_unchecked=live.clock_unchecked
        )
    return brushing


def _is_exact(brushing: Brushing) -> bool:
    return bool(brushing.duration_s and brushing.start.second and not brushing.brush)


def _join_given(given: list[Observation]) -> Iterator[Group]:
    """Those that came from no brush, which are in order of time."""
    group: Group = []
    for each in given:
        if group and not any(are_one(it.brushing, each.brushing) for it in _last_of(group)):
            yield _best_first(group)
            group = []
        group.append(each)
    if group:
        yield _best_first(group)


def _last_of(group: Group) -> Iterator[Observation]:
    """Those that could still reach a later one."""
    for each in reversed(group):
        if each.start < group[-1].start - REACH_S:
            return
        yield each


def _best_first(given: Group) -> Group:
    """The fullest account wins. Of those with one start, a later import corrects an earlier."""
    if len(given) == 1:
        return given
    timed = sorted((it.import_number, it.start) for it in given if it.duration_s)
    newest = {start: number for number, start in timed}

    def fullness(it: Observation) -> tuple[float, ...]:
        current, brushing = it.import_number >= newest.get(it.start, 0), it.brushing
        return current, bool(it.duration_s), not brushing.clock_unchecked, _is_exact(brushing)

    return sorted(given, key=lambda it: (fullness(it), it.duration_s, -it.start), reverse=True)


def _attach(given: list[Group], by_radio: list[Group]) -> list[Group]:
    """Each joins the nearest from a brush that it is one with. Returns those that joined none."""
    if not (given and by_radio):
        return given
    known, alone = _Timeline((merged(group), group) for group in by_radio), []
    for group in given:
        if own := next((it for each in group for it in known.same_as(each.brushing)), None):
            own += group
        else:
            alone.append(group)
    return alone


def _join_moved(groups: list[Group]) -> list[Group]:
    """A brushing whose start was corrected is also one with whatever is at its new time."""
    if not (moved := [group for group in groups if (edit := edit_of(group)) and edit.start]):
        return groups
    known = _Timeline((shown(group), group) for group in groups)
    for group in moved:
        for other in known.same_as(shown(group)) if group else []:
            agrees = not edit_of(other) or is_deleted(other) == is_deleted(group)
            if other and other is not group and agrees:
                group[:] = sorted(group + other, key=lambda it: not it.brushing.brush)
                other.clear()
    return [group for group in groups if group]


class _Timeline:
    """Groups, looked up by the time of their brushings."""

    def __init__(self, pairs: Iterable[tuple[Brushing, Group]]) -> None:
        self._pairs = sorted(pairs, key=lambda pair: pair[0].start.timestamp())
        self._starts = [brushing.start.timestamp() for brushing, _ in self._pairs]

    def same_as(self, brushing: Brushing) -> list[Group]:
        """The nearest first."""
        at = brushing.start.timestamp()
        first, stop = (bisect_left(self._starts, at + way * REACH_S) for way in (-1, 1))
        near = sorted(range(first, stop), key=lambda place: abs(self._starts[place] - at))
        return [self._pairs[it][1] for it in near if are_one(self._pairs[it][0], brushing)]
