"""From each person's result to the rows of the paper's tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.stats import norm, wilcoxon

from edge_agent.arrays import Array
from edge_agent.forecast.base import Forecast
from edge_agent.routine.coverage import is_covered, percent_of, scored_windows
from models.cohort import Cohort
from models.evaluate import Evaluation

INTERVALS = (50, 80, 95)


def compare(coverage: Array, baseline: Array) -> dict[str, Any]:
    """Mean and SD over people, and a paired Wilcoxon test against the usual time."""
    kept = ~np.isnan(coverage - baseline)
    gain = np.round(coverage - baseline, 9)[kept]  # so that equal gains rank as ties
    return {
        "coverage": float(coverage[kept].mean()),
        "sd": float(coverage[kept].std(ddof=1)),
        "gain": float(gain.mean()),
        "p_value": float(wilcoxon(gain).pvalue) if gain.any() else None,
        "people": int(kept.sum()),
    }


def evaluation_rows(cohort: Cohort, evaluation: Evaluation) -> Iterator[dict[str, Any]]:
    scored = scored_windows(cohort.brushings)
    held = {name: intervals_held(cohort, made) for name, made in evaluation.forecasts.items()}
    for method, parameters in evaluation.parameters.items():
        planned = evaluation.planned(method, cohort)
        coverage, baseline = (
            percent_of(is_covered(cohort.brushings, hours, method.tolerance_h), scored)
            for hours in (planned, cohort.usual)
        )
        wait = cohort.first - planned
        in_time = is_covered(cohort.first[..., None], planned, tolerance_h=np.inf)
        late = percent_of(~in_time, scored)
        yield {
            **method._asdict(),
            **compare(coverage, baseline),
            "late": float(late.mean()),
            "late_sd": float(late.std(ddof=1)),
            "wait_h": float(wait[scored & in_time].mean()) if (scored & in_time).any() else None,
            "parameter": float(parameters.mean()),
            "intervals": held.get(method.forecaster or ""),
        }


def intervals_held(cohort: Cohort, forecast: Forecast) -> dict[int, float]:
    """How often the first brushing fell inside each central normal interval, in percent."""
    scored, distance = scored_windows(cohort.brushings), abs(cohort.first - forecast.mean)
    return {
        level: float(
            percent_of(distance <= norm.ppf(0.5 + level / 200) * forecast.sd, scored).mean()
        )
        for level in INTERVALS
    }
