"""The paper's three figures, with every run counted."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from edge_agent.arrays import Array
from models.fogg.experiment import STRATEGIES, daily_effectiveness
from models.fogg.patients import DAYS, Days

_STATES = {"asleep": "hours asleep", "positive": "hours in good mood", "walking": "hours walking"}
_COLOURS = dict(zip(STRATEGIES, [*(f"C{n}" for n in (7, *range(7), 8, 9)), "k"], strict=True))


def draw_figures(results: Mapping[tuple[str, str], Days], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    prompts, effectiveness, states = {}, {}, {}
    for key, days in results.items():
        prompts[key] = {"prompts a day": days.prompts.mean(0)}
        effectiveness[key] = {
            "activities per prompt, all runs": daily_effectiveness(days, as_published=False),
            "the paper's measure": daily_effectiveness(days, as_published=True),
        }
        states[key] = {label: getattr(days, name).mean(0) for name, label in _STATES.items()}
    _draw(prompts, folder / "1-prompts.png")
    _draw(effectiveness, folder / "2-effectiveness.png")
    _draw(states, folder / "3-patient.png")


def _draw(curves: Mapping[tuple[str, str], Mapping[str, Array]], path: Path) -> None:
    """A column for each condition, a row for each measure, and a line for each strategy."""
    conditions = list(dict.fromkeys(condition for condition, _ in curves))
    measures = len(next(iter(curves.values())))
    figure = Figure((2.5 + 3.5 * len(conditions), 0.8 + 2.8 * measures), layout="constrained")
    grid = figure.subplots(measures, len(conditions), sharex=True, sharey="row", squeeze=False)
    for (condition, strategy), rows in curves.items():
        column = grid[:, conditions.index(condition)]
        for axes, first, (label, values) in zip(column, grid[:, 0], rows.items(), strict=True):
            axes.plot(np.arange(DAYS) + 1, values, color=_COLOURS[strategy], label=strategy)
            first.set_ylabel(label)
        column[0].set_title(condition)
        column[-1].set_xlabel("day")
    lines = grid[0, 0].get_legend_handles_labels()
    figure.legend(*lines, loc="outside right center", frameon=False)
    figure.suptitle("Simulated patients")
    figure.savefig(path)
