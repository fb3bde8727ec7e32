"""Each person's routine, drawn with their reminders."""

import re
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from edge_agent.routine.windows import WINDOW_H, part_of_day, wall_time
from models.common.cohort import Cohort
from models.common.progress import progress
from models.when.evaluate import Evaluation, Method


def draw_routines(cohort: Cohort, evaluation: Evaluation, method: Method, folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    planned = evaluation.reminders(method, cohort).planned[..., 0]
    for person, name in enumerate(progress(cohort.names, "Drawing")):
        figure = Figure(figsize=(9, 5.5))
        for part, axes in enumerate(figure.subplots(2, sharex=True)):
            steps = np.nonzero(cohort.enrolled[person])[0][part::2]
            days, reminders = steps // 2 + 1, planned[person, steps]
            ends = reminders + method.tolerance_h
            axes.fill_between(days, reminders, ends, step="mid", alpha=0.15, lw=0, label="in time")
            axes.step(days, reminders, where="mid", label="reminder")
            axes.step(days, cohort.usual[person, steps], "C1--", where="mid", label="usual time")
            dots = axes.plot(days, cohort.brushings[person, steps], "k.")
            dots[0].set_label("brushing")
            hours = range(0, WINDOW_H + 1, 2)
            axes.set_yticks(hours, [f"{wall_time(part, hour):%H:%M}" for hour in hours])
            axes.set(ylim=(0, WINDOW_H), ylabel=part_of_day(part))
        axes.set_xlabel("day")
        figure.axes[0].legend(ncols=4, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)
        title = f"{name}: {method.forecaster} {method.timing}, {method.tolerance_h} h tolerance"
        figure.suptitle(title, parse_math=False)
        safe_name = re.sub(r"[^\w-]", "_", name)[:40]
        figure.savefig(folder / f"{person + 1:03}-{safe_name}.png")
