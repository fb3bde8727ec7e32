"""From each person's result to the rows of the paper's tables."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.stats import norm, wilcoxon

from edge_agent.arrays import Array
from edge_agent.forecast.base import BINS, Forecast
from edge_agent.routine.coverage import CLOSE_H, is_caught, is_covered, percent_of, scored_windows
from edge_agent.routine.windows import WEEK, WINDOW_H
from models.common.cohort import Cohort
from models.when.evaluate import Evaluation
from models.when.leads import leads_needed

INTERVALS = (50, 80, 95)
_RESAMPLES = 2000


def compare(coverage: Array, baseline: Array) -> dict[str, Any]:
    """Mean and SD over people, and a paired Wilcoxon test against the usual time."""
    kept = ~np.isnan(coverage - baseline)
    gain = np.round(coverage - baseline, 9)[kept]  # so that equal gains rank as ties
    return {
        "coverage": float(coverage[kept].mean()),
        "sd": float(coverage[kept].std(ddof=1)),
        "interval": bootstrap_interval([coverage[kept]]),
        "gain": float(gain.mean()),
        "p_value": float(wilcoxon(gain).pvalue) if gain.any() else None,
        "people": int(kept.sum()),
    }


def bootstrap_interval(cohorts: Sequence[Array]) -> list[float]:
    """95%, for the mean of the cohorts' means, resampling people within each."""
    rng = np.random.default_rng(0)
    means = [rng.choice(people, (_RESAMPLES, len(people))).mean(1) for people in cohorts]
    return np.percentile(np.mean(means, 0), [2.5, 97.5]).tolist()


def evaluation_rows(cohort: Cohort, evaluation: Evaluation) -> Iterator[dict[str, Any]]:
    scored = scored_windows(cohort.brushings)
    lapses = np.isnan(cohort.first) & cohort.enrolled & ~cohort.unobserved
    lapses[:, :WEEK] = False
    held = {name: intervals_held(cohort, made) for name, made in evaluation.forecasts.items()}
    leads = leads_needed(cohort, evaluation.forecasts)
    for method, parameters in evaluation.parameters.items():
        reminders = evaluation.reminders(method, cohort)
        covered = reminders.cover(cohort.brushings, method.tolerance_h, sent_only=method.follow_up)
        coverage, planned = percent_of(covered, scored), reminders.planned[..., 0]
        baseline = percent_of(
            is_covered(cohort.brushings, cohort.usual, method.tolerance_h), scored
        )
        close = reminders.cover(cohort.brushings, CLOSE_H, sent_only=method.follow_up)
        caught = is_caught(cohort.first, cohort.usual, reminders.sent)[lapses]
        wait = cohort.first - planned
        in_time = is_covered(cohort.first[..., None], planned, tolerance_h=np.inf)
        late = percent_of(~in_time, scored)
        yield {
            **method._asdict(),
            **compare(coverage, baseline),
            "within_30_min": float(percent_of(close, scored).mean()),
            "lapses_caught": float(100 * caught.mean()) if caught.size else None,
            "late": float(late.mean()),
            "late_sd": float(late.std(ddof=1)),
            "wait_h": float(wait[scored & in_time].mean()) if (scored & in_time).any() else None,
            "sent": float(reminders.sent_count[cohort.enrolled].mean()),
            "parameter": float(parameters.mean()),
            "intervals": held.get(method.forecaster or ""),
            "leads": leads.get((method.forecaster, method.timing)),
        }


def intervals_held(cohort: Cohort, forecast: Forecast) -> dict[int, float]:
    """How often the first brushing fell inside each central interval, in percent."""
    scored, off_centre = scored_windows(cohort.brushings), abs(quantiles(cohort, forecast) - 0.5)
    return {
        level: float(percent_of(off_centre <= level / 200, scored).mean()) for level in INTERVALS
    }


def quantiles(cohort: Cohort, forecast: Forecast) -> Array:
    """Where each first brushing fell in its forecast: a normal curve, unless it has its own."""
    if forecast.mass is None:
        return norm.cdf(cohort.first, forecast.mean, forecast.sd)
    share_of_bin = np.clip(cohort.first[..., None] * (BINS / WINDOW_H) - np.arange(BINS), 0, 1)
    return (forecast.mass * share_of_bin).sum(-1)
