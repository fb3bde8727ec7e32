"""Simulated brushers who respond to reminders, ignore them or tire of them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from edge_agent.arrays import Array, Batch
from edge_agent.config import Config
from edge_agent.decide.backtest import run
from edge_agent.decide.when.timing import Timing
from edge_agent.decide.when.trial_planner import TrialPlanner
from edge_agent.decide.whether.policy import ALWAYS, Policy, Randomised
from edge_agent.decide.whether.receptivity import brushing_policy
from edge_agent.forecast.bundle import default_bundle
from edge_agent.forecast.uplift import Effects
from edge_agent.routine.features import Slot
from models.common.cohort import Cohort
from models.common.survival import SimulatedPeople, Survival, fit_survival
from models.common.synthetic import TRIAL_LIKE, synthetic_cohort
from models.whether.prior import Lessons, pooled_prior

KINDS = ("respond", "ignore", "habituate")
_FITTED_DAYS = 70
_WORN_PER_REMINDER = 0.05
_RECOVERY_HALF_LIFE = 56  # windows
_PRIOR_PEOPLE, _PRIOR_RUNS = 150, 4


class Responders(NamedTuple):
    """How people take to reminders."""

    kinds: Array
    response: Array  # the chance of brushing soon after one, before they tire of it
    worn: Array

    @classmethod
    def drawn(cls, batch: Batch, rng: np.random.Generator) -> "Responders":
        """A third of each kind. Responses lie between the timing paper's moderate and strong."""
        kinds = np.array(KINDS)[np.indices(batch).sum(0) % len(KINDS)]
        return cls(kinds, rng.uniform(0.5, 1, batch) * (kinds != "ignore"), np.zeros(batch))

    @property
    def chance(self) -> Array:
        return self.response * (1 - self.worn)

    def after(self, sent: Array) -> "Responders":
        worn = self.worn + (1 - self.worn) * _WORN_PER_REMINDER * sent * (self.kinds == "habituate")
        return self._replace(worn=worn * 0.5 ** (1 / _RECOVERY_HALF_LIFE))


class Brushers(NamedTuple):
    cohort: Cohort
    survival: Survival
    planner: TrialPlanner
    responders: Responders  # runs by people

    @classmethod
    def drawn(cls, people: int, runs: int, seed: int) -> "Brushers":
        rng, bundle = np.random.default_rng(seed), default_bundle()
        cohort = synthetic_cohort(TRIAL_LIKE, people, _FITTED_DAYS, rng)
        timing = Timing.configured(Config("UTC", "07:30", "22:00", probability=0.5), bundle.offsets)
        planner = TrialPlanner(bundle.regression, timing)
        return cls(cohort, fit_survival(cohort), planner, Responders.drawn((runs, people), rng))


class Lives(NamedTuple):
    """Runs by people by windows."""

    brushed: Array
    lessons: Lessons


def live(brushers: Brushers, policy: Policy, days: int, seed: int) -> Lives:
    """One seed gives every policy the same random numbers."""
    cohort, survival, planner, responders = brushers
    rng, batch, steps = np.random.default_rng(seed), responders.kinds.shape, []

    def slot(number: int) -> Slot:
        usual = cohort.usual[:, number % (2 * _FITTED_DAYS)]
        return Slot(cohort.windows[:, 0] + number, usual, np.array(number // 2))

    def respond(number: int, features: Array, reminders: Array) -> tuple[Array, Array]:
        return people.respond(number, features, reminders, responders.chance)

    people = SimulatedPeople(survival, slot, planner, batch, rng)
    for step in run(planner, map(slot, range(2 * days)), batch, respond, policy, rng.random):
        sent = ~np.isnan(step.sent[..., 0])
        responders = responders.after(sent)
        steps.append((~step.facts.missed, step.situation, sent, step.lesson))
    outcomes, *lessons = (np.stack(part, 2) for part in zip(*steps, strict=True))
    return Lives(outcomes, Lessons(*lessons))


def simulated_prior() -> Effects:
    """From a simulated ten-week trial that sends half of the reminders."""
    brushers = Brushers.drawn(_PRIOR_PEOPLE, _PRIOR_RUNS, seed=2**40)
    lessons = live(brushers, Randomised(0.5), _FITTED_DAYS, seed=2**40 + 1).lessons
    return pooled_prior(Lessons(*map(np.concatenate, lessons)))


def comparison(
    brushers: Brushers, prior: Effects, days: int, seed: int
) -> Iterator[dict[str, Any]]:
    """A row for each policy and kind of person. Extra brushings are beyond those with none sent."""
    alone, always, learned = (
        live(brushers, policy, days, seed)
        for policy in (Randomised(0), ALWAYS, brushing_policy(prior, Config.daily_cap))
    )
    as_few = Randomised(learned.lessons.sent.sum() / always.lessons.sent.sum())
    randomised = live(brushers, as_few, days, seed)
    for name, lives in {"always": always, "learned": learned, "randomised": randomised}.items():
        for kind in ("all", *KINDS):
            who = (brushers.responders.kinds == kind) | (kind == "all")
            sent, brushed = lives.lessons.sent[who], lives.brushed[who]
            yield {
                "policy": name,
                "people": kind,
                "reminders_per_day": 2 * sent.mean(),
                "extra_brushings_per_day": 2 * (brushed.mean() - alone.brushed[who].mean()),
            }
