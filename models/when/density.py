"""Fitting the density forecaster's net, and scoring it on cohorts that it was not fitted to."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from edge_agent.arrays import Array
from edge_agent.forecast.base import BINS, CENTRES_H
from edge_agent.forecast.density import CONTEXT, STRAY_SHARE, VIEWS, Density, Weights, inputs
from edge_agent.routine.coverage import scored_windows
from edge_agent.routine.windows import WINDOW_H
from models.common.cohort import Cohort
from models.common.synthetic import STEADY, TRIAL_LIKE, synthetic_cohort

_HIDDEN, _STEPS, _BATCH, _RATE, _DECAY = 12, 1000, 384, 0.04, 3e-4
_BLUR_H = 0.15  # a guess this close counts, so that times typed to the half hour teach no comb
_MOST_EXAMPLES = 20_000
SIMULATED_SEED = 5


class Examples(NamedTuple):
    views: Array
    context: Array
    hours: Array
    weights: Array  # each cohort counts once, and each person in it

    @classmethod
    def of(cls, cohort: Cohort, *, stated: bool = False) -> "Examples":
        """Unless times were `stated`, those that stand in for them are left out."""
        forecaster, features = Density(blank_weights()), cohort.features()
        wanted = ~np.isnan(cohort.first) if stated else scored_windows(cohort.brushings)
        for part in () if stated else (0, 1):
            wanted[:, part::2] &= (~np.isnan(cohort.first[:, part::2])).cumsum(1) > 1
        wanted &= np.random.default_rng(0).random(wanted.shape) < _MOST_EXAMPLES / wanted.sum()
        share = 1 / np.maximum(wanted.sum(1), 1) / cohort.people
        state, parts = forecaster.start((cohort.people,)), []
        for step, (hour, some) in enumerate(zip(cohort.first.T, wanted.T, strict=True)):
            views, context = inputs(state, features[:, step])
            parts.append((views[some], context[some], hour[some], share[some]))
            state = forecaster.learn(state, features[:, step], hour)
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def simulated_examples() -> list[Examples]:
    """What recorded habits lack: noisy routines, two peaks, and first days with a usual time."""
    rng = np.random.default_rng(SIMULATED_SEED)
    cohorts = []
    for population in (TRIAL_LIKE, STEADY):
        cohorts.append(_with_two_peaks(synthetic_cohort(population, 80, 70, rng), rng))
        cohorts.append(synthetic_cohort(population, 400, 4, rng))
    cohorts.append(synthetic_cohort(TRIAL_LIKE, 80, 70, rng))
    return [Examples.of(cohort, stated=True) for cohort in cohorts]


def _with_two_peaks(cohort: Cohort, rng: np.random.Generator) -> Cohort:
    """On some of their days, most people brush hours earlier or later."""
    people = cohort.people, 1, 1
    moved = rng.random(cohort.brushings.shape) < rng.uniform(-0.2, 0.5, people)
    hours = cohort.brushings + moved * rng.choice([-1, 1], people) * rng.uniform(1.5, 5, people)
    return cohort._replace(brushings=np.where((hours >= 0) & (hours < WINDOW_H), hours, np.nan))


def blank_weights() -> Weights:
    shapes = len(VIEWS), (len(VIEWS), _HIDDEN), (len(CONTEXT), _HIDDEN), _HIDDEN, _HIDDEN
    return Weights(*(np.zeros(shape, np.float32) for shape in shapes))


def fit_density(
    cohorts: Collection[Examples], without: Collection[str] = (), steps: int = _STEPS
) -> Density:
    """`without` names inputs to leave out, or the "hidden" layer."""
    torch.set_num_threads(1)
    views, context, hours, weights = (
        torch.tensor(np.concatenate(part), dtype=torch.float32)
        for part in zip(*cohorts, strict=True)
    )
    used_views, used_context = (
        torch.tensor([name not in without for name in names]) for names in (VIEWS, CONTEXT)
    )
    masks: Any = (
        used_views,
        used_views[:, None],
        used_context[:, None],
        True,
        "hidden" not in without,
    )
    generator = torch.Generator().manual_seed(0)
    free = [
        (0.2 * torch.randn(part.shape, generator=generator)).requires_grad_()
        for part in blank_weights()
    ]
    optimiser = torch.optim.Adam(free, _RATE, weight_decay=_DECAY)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.02, steps)
    near = torch.exp(
        -(((torch.tensor(CENTRES_H).float() - hours[:, None]) / _BLUR_H) ** 2).clamp(max=60) / 2
    )
    tanh: Any = torch.tanh
    for some in torch.multinomial(weights, steps * _BATCH, True, generator=generator).view(
        steps, -1
    ):
        masked: list[Any] = [part * mask for part, mask in zip(free, masks, strict=True)]
        scores: Any = Weights(*masked).scores(views[some], context[some], tanh)  # type: ignore[arg-type]
        mass = (1 - STRAY_SHARE) * scores.softmax(-1) + STRAY_SHARE / BINS
        loss: Any = -torch.log((mass * near[some]).sum(-1)).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return Density(Weights(*(part.detach().numpy().round(4) for part in masked)))


def held_out(
    examples: Mapping[str, Examples],
    simulated: list[Examples],
    without: Collection[str],
    steps: int,
) -> dict[str, Density]:
    """For each cohort, a forecaster that was fitted to the others."""
    return {
        name: fit_density(
            [*(it for other, it in examples.items() if other != name), *simulated], without, steps
        )
        for name in examples
    }


def save(density: Density, fitted_on: Collection[str], path: Path) -> None:
    numbers = {
        name: part.astype(float).round(4).tolist()
        for name, part in density.weights._asdict().items()
    }
    path.write_text(json.dumps({"fitted_on": [*fitted_on], **numbers}) + "\n")
