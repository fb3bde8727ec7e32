"""The density forecaster's figures: each cohort is scored by a net fitted to the other cohorts."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from edge_agent.config import Config
from edge_agent.config.checks import BEST
from edge_agent.decide.when.choose import planner_for
from edge_agent.decide.when.timing import Timing
from edge_agent.decide.when.trial_planner import TrialPlanner
from edge_agent.forecast.bundle import default_bundle
from edge_agent.forecast.density import Density
from edge_agent.routine.coverage import CLOSE_H, percent_of, scored_windows
from models.common.cohort import Cohort
from models.common.progress import progress
from models.common.tables import table
from models.when.density import Examples, held_out
from models.when.evaluate import TOLERANCES_H
from models.when.forecasts import Recorded, forecasts
from models.when.scores import INTERVALS, bootstrap_interval, intervals_held, quantiles

ABLATIONS = {
    "weekdays and free days": ["kind_wide", "kind", "weekend"],
    "the short memory": ["lately_wide", "lately"],
    "the window before": ["alike", "none_before"],
    "the hidden layer": ["hidden"],
}
_SET_UPS: dict[str, dict[str, Any]] = {
    "--best, by its first reminder": {},
    "A budget of 1 and closeness 1": {"reminder_budget": 1, "closeness": 1},
}


def report(
    cohorts: Mapping[str, Cohort],
    examples: Mapping[str, Examples],
    simulated: list[Examples],
    steps: int,
    *,
    ablate: bool,
) -> Iterator[str]:
    nets = held_out(examples, simulated, (), steps)
    header = [f"{hours} h" for hours in TOLERANCES_H]
    for title, budget in (("best-window", None), ("with follow-ups, counting only those sent", 1)):
        people, sent = _scores(cohorts, nets, budget)
        rows = [[name, *_cells(each.mean(-1))] for name, each in people.items()]
        intervals = (bootstrap_interval(each) for each in zip(*people.values(), strict=True))
        rows.append(["Mean", *_cells(_mean(people))])
        rows.append(["95% interval", *("{:.1f} to {:.1f}".format(*each) for each in intervals)])
        rows.append(["Sent a window, at most", *(f"{most:.3f}" for most in sent.max(0))])
        yield f"Coverage, %: {title}\n\n{table(rows, ['', *header])}"
    yield _closeness(cohorts, nets)
    yield _calibration(cohorts, nets)
    if ablate:
        rows = [["Nothing", *_cells(_mean(_scores(cohorts, nets, None)[0]))]]
        for name, without in progress(ABLATIONS.items(), "Ablating"):
            lesser = held_out(examples, simulated, without, steps)
            rows.append([name, *_cells(_mean(_scores(cohorts, lesser, None)[0]))])
        rows.append(
            [
                "the shape (a bell instead)",
                *_cells(_mean(_scores(cohorts, nets, None, bell=True)[0])),
            ]
        )
        rows.append(
            [
                "the guards against chasing",
                *_cells(_mean(_scores(cohorts, nets, None, bare=True)[0])),
            ]
        )
        yield f"Coverage, %, leaving out:\n\n{table(rows, ['', *header])}"


def _scores(
    cohorts: Mapping[str, Cohort],
    nets: Mapping[str, Density],
    budget: float | None,
    *,
    bell: bool = False,
    bare: bool = False,
) -> tuple[dict[str, Any], Any]:
    """Each cohort's coverage, tolerances by people; and its reminders sent at each tolerance."""
    people, sent = {}, []
    for name, cohort in cohorts.items():
        planner, scored = (
            TrialPlanner(nets[name], Timing("best-window", 0, 0), bare),
            scored_windows(cohort.brushings),
        )
        if bell:
            made = forecasts(nets[name], cohort.features(), cohort.first)
            planner = replace(planner, forecaster=Recorded(made._replace(mass=None)))
        coverage, counts = [], []
        for hours in TOLERANCES_H:
            timing = replace(planner.timing, tolerance_h=hours, budget=budget)
            reminders = cohort.backtest(replace(planner, timing=timing))
            coverage.append(
                percent_of(reminders.cover(cohort.brushings, hours, sent_only=bool(budget)), scored)
            )
            counts.append(reminders.sent_count[cohort.enrolled].mean())
        people[name] = np.array(coverage)
        sent.append(counts)
    return people, np.array(sent)


def _closeness(cohorts: Mapping[str, Cohort], nets: Mapping[str, Density]) -> str:
    """The default planner, which households run, at a tolerance of 2 hours."""
    rows = []
    for title, settings in _SET_UPS.items():
        config, scores, sent = Config("UTC", "07:30", "22:00", **BEST | settings), [], []
        for name, cohort in cohorts.items():
            reminders = cohort.backtest(planner_for(config, nets[name], default_bundle().offsets))
            hits = (
                reminders.cover(cohort.brushings, hours, sent_only="reminder_budget" in settings)
                for hours in (CLOSE_H, 1, 2)
            )
            scores.append([percent_of(it, scored_windows(cohort.brushings)).mean() for it in hits])
            sent.append(reminders.sent_count[cohort.enrolled].mean())
        rows.append([title, *_cells(np.mean(scores, 0)), f"{max(sent):.3f}"])
    header = ["", "30 min", "1 h", "2 h", "Sent a window, at most"]
    return f"Closeness, %: brushings that follow a reminder within\n\n{table(rows, header)}"


def _calibration(cohorts: Mapping[str, Cohort], nets: Mapping[str, Density]) -> str:
    rows = []
    for name, cohort in cohorts.items():
        made = forecasts(nets[name], cohort.features(), cohort.first)
        places = quantiles(cohort, made)[scored_windows(cohort.brushings)]
        fifths = 100 * np.histogram(places, 5, (0, 1))[0] / len(places)
        rows.append([*intervals_held(cohort, made).values(), *fifths])
    named = [
        [name, *_cells(row)]
        for name, row in zip([*cohorts, "Mean"], [*rows, np.mean(rows, 0)], strict=True)
    ]
    header = [
        "",
        *(f"Central {level}%" for level in INTERVALS),
        *(f"Fifth {n}" for n in range(1, 6)),
    ]
    return f"First brushings in each part of the forecast, %\n\n{table(named, header)}"


def _mean(people: Mapping[str, Any]) -> Any:
    return np.mean([each.mean(-1) for each in people.values()], 0)


def _cells(values: Any) -> list[str]:
    return [f"{value:.1f}" for value in values]
