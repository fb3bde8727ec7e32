"""Each life under the agent, a fixed alarm and the timing paper's rule."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from random import Random
from typing import Any, NamedTuple

from models.common.parallel import in_parallel
from models.lives.life import Lived, live
from models.lives.lives import LIVES, Person

# A participant's agent keeps to the plain rules of a trial.
_PLAIN = {"participant": "P", "quiet_hours": "usual"}
SET_UPS: dict[str, dict[str, Any]] = {
    "agent": {},
    "fixed alarm": _PLAIN | {"timing": "usual-offset", "offset_h": 0.25},
    "paper's rule": _PLAIN | {"alpha": 0.8},
}
_LAPSE_SHARE = 0.38  # as in the ROBAS 2 study


class Job(NamedTuple):
    life: str
    set_up: str
    seed: int
    lapses: Sequence[bool] | None


def lived(job: Job) -> Lived:
    """People keep their own usual times, from 06:00 to 09:00 and from 20:00 to 23:00."""
    rng = Random(job.seed)
    lapses = job.lapses or [rng.random() < _LAPSE_SHARE for _ in range(100)]
    person = Person(rng, lapses, rng.randint(24, 36) / 4, rng.randint(80, 92) / 4)
    return live(LIVES[job.life](person), SET_UPS[job.set_up])


def scores(
    people: int, patterns: Sequence[Sequence[bool]], seed: int, processes: int | None
) -> Iterator[dict[str, Any]]:
    """A row for each life and set-up, in percent. With no `patterns`, lapses come at random."""
    jobs = [
        Job(life, set_up, seed * people + n, patterns[n % len(patterns)] if patterns else None)
        for life, set_up, n in product(LIVES, SET_UPS, range(people))
    ]
    pooled: dict[tuple[str, ...], dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for job, counts in zip(jobs, in_parallel(_counts, jobs, processes), strict=True):
        for measure, hits in counts.items():
            pooled[job[:2]][measure] += hits
    for (life, set_up), measures in pooled.items():
        shares = {
            name: 100 * sum(hits) / len(hits) if hits else None for name, hits in measures.items()
        }
        yield {"life": life, "set_up": set_up, **shares}


def _counts(job: Job) -> dict[str, list[bool]]:
    return lived(job).counts()
