"""Rebuilds the bundle that ships in the wheel: `python -m models.default`."""

import hashlib
import json

import numpy as np

from edge_agent.arrays import Array
from edge_agent.forecast.bundle import DEFAULT_FOLDER, Bundle, Offsets
from edge_agent.routine.coverage import is_covered, scored_windows
from models.cohort import Cohort
from models.forecasts import cohort_features, forecasts
from models.priors import evidence_prior
from models.synthetic import STEADY, TRIAL_LIKE, synthetic_cohort

TOLERANCES_H = np.array([0.25, 1, 2, 3, 4, 5, 8, 12])


def best_offset(cohort: Cohort, expected: Array, tolerance_h: float) -> float:
    scored = scored_windows(cohort.brushings)
    offsets = np.arange(-1, tolerance_h + 1, 0.05)
    brushings, expected = cohort.brushings[scored], expected[scored]
    hits = [is_covered(brushings, expected - offset, tolerance_h).mean() for offset in offsets]
    return offsets[np.argmax(hits)]


def fit_default() -> Bundle:
    rng = np.random.default_rng(0)
    parts = [synthetic_cohort(population, 500, 70, rng) for population in (TRIAL_LIKE, STEADY)]
    cohort = Cohort([], *(np.concatenate(pair) for pair in list(zip(*parts, strict=True))[1:]))
    rows = cohort_features(cohort)
    regression = evidence_prior(rows, cohort.first)
    means, _ = forecasts(regression, rows, cohort.first)
    usual_h, mean_h = (
        np.array([best_offset(cohort, expected, tolerance) for tolerance in TOLERANCES_H])
        for expected in (cohort.usual, means)
    )
    return Bundle("", regression, Offsets(TOLERANCES_H, usual_h, mean_h))


if __name__ == "__main__":
    bundle = fit_default()
    parts = {
        "scaler": bundle.regression.scaler,
        "prior": bundle.regression.prior,
        "offsets": bundle.offsets,
    }
    numbers = {
        name: {key: np.round(value, 6).tolist() for key, value in part._asdict().items()}  # type: ignore[attr-defined]
        for name, part in parts.items()
    }
    version = hashlib.sha256(json.dumps(numbers).encode()).hexdigest()[:12]
    DEFAULT_FOLDER.mkdir(exist_ok=True)
    (DEFAULT_FOLDER / "bundle.json").write_text(
        json.dumps({"version": version} | numbers, indent=1)
    )
