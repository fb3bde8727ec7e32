"""Running strategies on the paper's patient, and scoring every run."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from edge_agent.arrays import Array
from models.common.parallel import in_parallel
from models.fogg.patients import CONDITIONS, STEPS, Days, Patients, Period, View

_RULES: dict[str, Callable[[Patients, View], Array]] = {
    "none": lambda patients, now: np.zeros(patients.count, bool),
    "random": lambda patients, now: (
        (now.period != Period.NIGHT) & (patients.rng.random(patients.count) < 0.5)
    ),
    "hourly": lambda patients, now: now.is_waking_day,
    "oracle": lambda patients, now: patients.would_act() & (now.prompts_today < 3),
}
_FORESTS, _REINFORCEMENT = ("forest-static", "forest-adaptive"), ("dqn", "a2c", "ppo")
_ONE_AT_A_TIME = (*_FORESTS, *_REINFORCEMENT)
STRATEGIES = (*_RULES, *_ONE_AT_A_TIME, "learned-cold", "learned")
RUNS, SLOW_RUNS = 500, 20
_RUNS_AT_ONCE = 250
_LATE = slice(42, None)


class Job(NamedTuple):
    condition: str
    strategy: str
    runs: int
    sticky: bool
    seed: tuple[int, int]


def experiment(
    conditions: Sequence[str],
    strategies: Sequence[str],
    runs: int | None = None,
    *,
    sticky: bool = True,
    seed: int = 0,
    jobs: int | None = None,
) -> dict[tuple[str, str], Days]:
    """Each condition and strategy's daily totals. The number of `jobs` does not change them."""
    work = [
        Job(condition, strategy, size, sticky, (seed, part))
        for condition in conditions
        for strategy in strategies
        for part, size in enumerate(_sizes(strategy, runs))
    ]
    done = zip(work, in_parallel(run, work, jobs), strict=True)
    return {
        key: Days(*map(np.concatenate, zip(*(days for _, days in parts), strict=True)))
        for key, parts in groupby(done, lambda each: (each[0].condition, each[0].strategy))
    }


def run(job: Job) -> Days:
    rng = np.random.default_rng(job.seed)
    patients = Patients(job.runs, rng, None, CONDITIONS[job.condition], job.sticky)
    if rule := _RULES.get(job.strategy):
        for step in range(STEPS):
            patients.step(rule(patients, patients.view()) & (step > 0))
    elif job.strategy in _FORESTS:
        from models.fogg.paper import forest

        forest(patients, adaptive=job.strategy == "forest-adaptive")
    elif job.strategy in _REINFORCEMENT:
        from models.fogg.paper import reinforcement

        return reinforcement(job.strategy, job.condition, job.sticky, int(rng.integers(2**31)))
    else:
        from models.fogg.policies import follow, learned

        follow(learned(job.sticky, cold=job.strategy == "learned-cold"), patients)
    return patients.days


def scores(days: Days) -> dict[str, Any]:
    """Over all runs, but for `paper_effectiveness`. What cannot be computed is None."""
    prompts, activities = days.prompts.mean(1), days.activities.mean(1)
    effectiveness = activities.sum() / prompts.sum() if prompts.any() else math.nan
    late = daily_effectiveness(days, as_published=True)[_LATE]
    row = {
        "prompts_per_day": prompts.mean(),
        "prompts_per_day_se": _standard_error(prompts),
        "activities_per_day": activities.mean(),
        "activities_per_day_se": _standard_error(activities),
        "effectiveness": effectiveness,
        "effectiveness_se": _standard_error(activities - effectiveness * prompts)
        / (prompts.mean() or 1),
        "no_activity_share": (activities == 0).mean(),
        "paper_effectiveness": math.nan if np.isnan(late).all() else np.nanmean(late),
    }
    return {"runs": len(prompts)} | {k: None if np.isnan(v) else float(v) for k, v in row.items()}


def daily_effectiveness(days: Days, *, as_published: bool) -> Array:
    """The paper drops runs with no activity, and averages the ratios of those that prompted."""
    if not as_published:
        return np.ma.divide(days.activities.sum(0), days.prompts.sum(0)).filled(np.nan)
    prompts = days.prompts * days.activities.any(1, keepdims=True)
    return np.ma.divide(days.activities, prompts).mean(0).filled(np.nan)


def _sizes(strategy: str, runs: int | None) -> Iterator[int]:
    at_once, default = (1, SLOW_RUNS) if strategy in _ONE_AT_A_TIME else (_RUNS_AT_ONCE, RUNS)
    for left in range(runs or default, 0, -at_once):
        yield min(left, at_once)


def _standard_error(values: Array) -> float:
    return values.std(ddof=1) / math.sqrt(len(values)) if len(values) > 1 else math.nan
