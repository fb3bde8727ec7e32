"""The delivery learner on a real micro-randomized trial, judged off-policy."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edge_agent.arrays import Array
from edge_agent.decide.whether.policy import Learned, SendRule
from edge_agent.errors import InputError
from edge_agent.files.events import PARTICIPANT_TITLES, read_timed
from edge_agent.files.numbers import flag_in, steps_in
from models.whether.prior import Lessons, pooled_prior

_COLUMNS = {
    "participant": PARTICIPANT_TITLES,
    "timestamp": ("timestamputc", "timestamp"),
    "available": ("available",),
    "sent": ("sent",),
    "location": ("location",),
    "steps_prev_30min": ("stepsprev30min",),
    "steps_next_24h": ("stepsnext24h",),
}
_MOST_ROWS, _MOST_EACH = 200_000, 2000
_FOLDS, _RESAMPLES = 5, 2000
_DAY_S = 86400
# Set beforehand: any gain is worth a suggestion, within the usual bounds of such trials.
_MANNER, _HALF_LIFE = SendRule(price=0, doubt=0.3, floor=0.1, ceiling=0.9, daily_cap=5), 200


class Person(NamedTuple):
    lessons: Lessons  # the person acted if they took more steps than they usually do
    available: Array
    extra_steps: Array  # beyond their usual; NaN if unknown
    finished: Array  # how many earlier outcomes were complete at each point


def read_trial(path: Path, date_order: str | None) -> list[Person]:
    points = defaultdict(set)
    for row, time in read_timed(path, _COLUMNS, list(_COLUMNS), _MOST_ROWS, date_order):
        points[row.cells["participant"]].add(
            (
                time.replace(tzinfo=time.tzinfo or UTC).timestamp(),
                *(flag_in(path, row, name) for name in ("available", "sent")),
                *(row.cells["location"].lower() == place for place in ("home", "work")),
                *(steps_in(path, row, name) for name in ("steps_prev_30min", "steps_next_24h")),
            )
        )
    if len(points) < 2 * _FOLDS:
        raise InputError(f"{path} has {len(points)} people, and needs at least {2 * _FOLDS}")
    if max(map(len, points.values())) > _MOST_EACH:
        raise InputError(f"{path} is over the limit of {_MOST_EACH:,} rows for one person")
    return [_person(np.array(sorted(points[name]), float)) for name in sorted(points)]


def estimates(people: list[Person], trial_chance: float) -> Iterator[dict[str, Any]]:
    """Steps gained in the next 24 hours by one policy over another, at an available point.

    The comparison is of that one decision, after a past that the trial's own coin made.
    """
    chances = _held_out_chances(people)
    effects, learned, owner = [], [], []
    for number, (person, chance) in enumerate(zip(people, chances, strict=True)):
        scored = person.available & ~np.isnan(person.extra_steps)
        weight = (person.lessons.sent - trial_chance) / (trial_chance * (1 - trial_chance))
        effects.append((weight * person.extra_steps)[scored])
        learned.append(chance[scored])
        owner.append(np.full(scored.sum(), number))
    effect, chance, who = map(np.concatenate, (effects, learned, owner))
    resamples = np.random.default_rng(0).integers(len(people), size=(_RESAMPLES, len(people)))
    for policy, against, share, change in (
        ("always", "never", 1.0, 1.0),
        ("learned", "never", chance.mean(), chance),
        ("learned", "the trial", chance.mean(), chance - trial_chance),
        ("learned", "as many at random", chance.mean(), chance - chance.mean()),
    ):
        totals, counts = (np.bincount(who, each, len(people)) for each in (change * effect, None))
        gains = totals[resamples].sum(1) / np.maximum(counts[resamples].sum(1), 1)
        yield {
            "policy": policy,
            "against": against,
            "sent_share": float(share),
            "steps": totals.sum() / counts.sum(),
            "interval": np.percentile(gains, [2.5, 97.5]).tolist(),
            "points": len(effect),
        }


def _person(rows: Array) -> Person:
    time, available, sent, home, work, before, steps = rows.T
    finished = np.searchsorted(time, time - _DAY_S, "right")
    # The first day has no usual count to go by, so it is neither learned from nor scored.
    known = [steps[:count][~np.isnan(steps[:count])] for count in finished]
    extra = steps - np.array([np.median(each) if len(each) else np.nan for each in known])
    sent_before, turn = np.r_[0, sent.cumsum()], 2 * np.pi * time / _DAY_S
    features = [
        np.ones(len(time)),
        home,
        work,
        np.log1p(np.nan_to_num(before)) / 6 - 0.5,
        np.sin(turn) / 2,
        np.cos(turn) / 2,
        (sent_before[:-1] - sent_before[finished]) / 5 - 0.5,
        np.minimum((time - time[0]) / _DAY_S / 42, 1) - 0.5,
    ]
    acted = np.where((available > 0) & ~np.isnan(extra), extra > 0, np.nan)
    return Person(Lessons(np.stack(features, -1), sent > 0, acted), available > 0, extra, finished)


def _held_out_chances(people: list[Person]) -> list[Array]:
    """With a prior from other people, and only the outcomes that were complete at the time."""
    everyone, folds = Lessons.padded([it.lessons for it in people]), np.arange(len(people)) % _FOLDS
    if np.isnan(everyone.acted).all():
        raise InputError("the trial has no available point with an outcome after its first day")
    priors = [pooled_prior(everyone.only(folds != fold)) for fold in range(_FOLDS)]
    chances = []
    for person, fold in zip(people, folds, strict=True):
        policy = Learned(priors[fold], _MANNER, _HALF_LIFE)
        belief, learned, own = policy.start(()), 0, []
        for x, finished in zip(person.lessons.features, person.finished, strict=True):
            for point in range(learned, finished):
                belief = policy.learn(belief, *(part[point, ...] for part in person.lessons))
            learned = finished
            own.append(policy.probability(belief, x, np.array(0)))
        chances.append(np.array(own))
    return chances
