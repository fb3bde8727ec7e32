"""The timing paper's simulation (its Tables 7 and 13), in which reminders can change brushing."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from edge_agent.arrays import Array
from edge_agent.decide.backtest import Reminders, run
from edge_agent.decide.when.trial_planner import TrialPlanner
from edge_agent.decide.whether.policy import Randomised
from edge_agent.forecast.density import shipped_density
from edge_agent.forecast.regression import Belief, Regression
from edge_agent.forecast.terms import Scaler
from edge_agent.routine.coverage import percent_of, scored_windows
from models.common.cohort import Cohort
from models.common.parallel import in_parallel
from models.common.survival import SimulatedPeople, Survival, fit_survival
from models.when.evaluate import Evaluation, Method, Recipe, evaluate
from models.when.fidelity import brushing_statistics
from models.when.scores import compare

# The chance of brushing within the tolerance of a reminder, for someone who has not yet brushed.
VARIANTS = {"data-driven": 0.0, "moderate": 0.5, "strong": 1.0}
DELIVERY = 0.5
AGENT = "agent"  # mean-sigma as a trial's device runs it: a personal alpha, and no chasing
_DENSITY_COSTS = 4  # so it gets this many times fewer runs
_PEOPLE_AT_ONCE = 2000  # few enough to stay in the processor's cache


class World(NamedTuple):
    cohort: Cohort
    survival: Survival
    runs: int
    seed: int


class Scenario(NamedTuple):
    variant: str
    method: Method
    planner: TrialPlanner


class ScenarioResult(NamedTuple):
    coverage: Array  # each person's, averaged over the runs
    sent: float  # in each window
    statistics: dict[str, Array]  # runs by people


def simulate(
    cohort: Cohort, recipe: Recipe, runs: int, tolerances_h: Sequence[int], jobs: int | None = None
) -> Iterator[dict[str, Any]]:
    """A row for each variant, tolerance and strategy."""
    world = World(cohort, fit_survival(cohort), runs, recipe.seed)
    planners = list(_planners(evaluate(cohort, recipe)))
    scenarios = [
        Scenario(variant, method, planner)
        for variant in VARIANTS
        for method, planner in planners
        if method.tolerance_h in tolerances_h
    ]
    outcomes = in_parallel(partial(run_scenario, world), scenarios, jobs)
    for (variant, method, _), outcome in zip(scenarios, outcomes, strict=True):
        if method.timing == "usual":  # the first of its variant and tolerance
            baseline = outcome.coverage
        yield {
            "variant": variant,
            **method._asdict(),
            **compare(outcome.coverage, baseline),
            "sent": outcome.sent,
            "statistics": summarise(outcome.statistics),
        }


def summarise(statistics: dict[str, Array]) -> dict[str, dict[str, float]]:
    """Each statistic's mean and SD over people, averaged over the runs."""
    people = {name: np.ma.masked_invalid(values) for name, values in statistics.items()}
    return {
        name: {"mean": float(each.mean(-1).mean()), "sd": float(each.std(-1, ddof=1).mean())}
        for name, each in people.items()
    }


def run_scenario(world: World, scenario: Scenario) -> ScenarioResult:
    # Every scenario meets the same random numbers, which sharpens the comparisons.
    rng = np.random.default_rng(world.seed)
    at_once = max(_PEOPLE_AT_ONCE // world.cohort.people, 1)
    coverages, counts, statistics = [], [], []
    runs = (
        math.ceil(world.runs / _DENSITY_COSTS)
        if scenario.method.forecaster == "density"
        else world.runs
    )
    for done in range(0, runs, at_once):
        brushed, reminders = _live(world, scenario, min(at_once, runs - done), rng)
        _, _, tolerance_h, follow_up = scenario.method
        covered = reminders.cover(brushed[..., None], tolerance_h, sent_only=follow_up)
        counts.append(reminders.sent_count[:, world.cohort.enrolled].mean(1))
        coverages.append(percent_of(covered, scored_windows(brushed[..., None])))
        statistics.append(brushing_statistics(brushed, world.cohort.enrolled))
    return ScenarioResult(
        np.ma.masked_invalid(np.concatenate(coverages)).mean(0).filled(np.nan),
        float(np.concatenate(counts).mean()),
        {name: np.concatenate([each[name] for each in statistics]) for name in statistics[0]},
    )


def _live(
    world: World, scenario: Scenario, runs: int, rng: np.random.Generator
) -> tuple[Array, Reminders]:
    """Runs by people by windows. A first reminder counts as sent whichever way the coin fell."""
    cohort, planner, batch = world.cohort, scenario.planner, (runs, world.cohort.people)
    people = SimulatedPeople(world.survival, cohort.slot, planner, batch, rng)
    target, steps = VARIANTS[scenario.variant], cohort.windows.shape[1]

    def respond(number: int, features: Array, reminders: Array) -> tuple[Array, Array]:
        return people.respond(number, features, reminders, target)

    brushed, (planned, sent) = np.empty((*batch, steps)), np.empty((2, *batch, steps, 2))
    slots = map(cohort.slot, range(steps))
    for n, step in enumerate(run(planner, slots, batch, respond, Randomised(DELIVERY), rng.random)):
        brushed[..., n], planned[..., n, :], sent[..., n, :] = step.facts.hour, *step[:2]
    sent[..., 0] = np.where(brushed <= planned[..., 0], np.nan, planned[..., 0])
    return np.where(cohort.enrolled, brushed, np.nan), Reminders(planned, sent)


def _planners(evaluation: Evaluation) -> Iterator[tuple[Method, TrialPlanner]]:
    """Each person gets the prior, offset and alpha that were fitted without them."""
    own: list[Any] = [models["blr"] for models in evaluation.models]
    regression = Regression(
        own[0].terms,
        Scaler(*map(np.array, zip(*(each.scaler for each in own), strict=True))),
        Belief(*map(np.array, zip(*(each.prior for each in own), strict=True))),
    )
    for method in evaluation.parameters:
        if method.timing == "best-window":  # as the device runs it
            planner = TrialPlanner(shipped_density(), evaluation.timing(method))
            yield method._replace(forecaster="density"), planner
        else:
            yield method, TrialPlanner(regression, evaluation.timing(method), as_published=True)
        if method.timing == "mean-sigma":
            offsets = evaluation.timing(method._replace(timing="mean-offset"))
            personal = replace(offsets, strategy="mean-sigma", alpha=None)
            yield method._replace(timing=AGENT), TrialPlanner(regression, personal)
