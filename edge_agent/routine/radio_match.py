"""Which of one brush's live brushings belongs to which of its stored records."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator

from edge_agent.routine.brushing import BUZZ_S
from edge_agent.routine.observation import NEAR_S, REACH_S, Group, Observation

_CLOCKS_APART_S = 360  # a small step of ours can go uncorrected
_TIMER_SLACK_S = 3


def match_radio(observations: list[Observation]) -> list[Group]:
    """A record takes one live brushing, then any other pieces of itself."""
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
                far = (lag_s := abs(live.start - record.start)) > _CLOCKS_APART_S
                if far and shortfall_s and live.brushing.end_seen and live.duration_s < BUZZ_S:
                    continue  # a brush need not store a buzz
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
