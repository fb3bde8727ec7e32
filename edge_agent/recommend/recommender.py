"""Choosing an arm for one person, or saying why not."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, Self

import numpy as np

from edge_agent.errors import BundleError, InputError, one_line
from edge_agent.forecast.runtime import Inference, Runtime, onnx_runtime
from edge_agent.recommend.arms import changes_for
from edge_agent.recommend.bundle import load_model
from edge_agent.recommend.days import RECENT_DAYS, DaySeries
from edge_agent.recommend.model import CONST, Arm, Model, Weeks


class Basis(StrEnum):
    PERSONAL = "personal"
    POPULATION = "population"
    BELOW_THRESHOLD = "below_threshold"
    TOO_FEW_DAYS = "too_few_days"
    UNLIKE_TRIAL = "unlike_trial"


@dataclass(frozen=True)
class Prediction:
    """In the trial's own unit. The `similar` people had this arm, and the most alike days."""

    improvement: float
    low: float  # of the 90% interval
    high: float
    predictor: str  # "Const" is the arm's mean, the same for everyone
    similar_people: int
    similar_improvement: float
    similar_improved_share: float


@dataclass(frozen=True)
class Recommendation:
    arm: str | None
    reason: Basis
    why: str
    days: int  # the valid ones that it rests on
    predictions: dict[str, Prediction]  # empty if the days are too few, or unlike the trial's


@dataclass(frozen=True)
class Recommender:
    model: Model
    encode: Inference

    @classmethod
    def load(cls, folder: str | Path, *, runtime: Runtime = onnx_runtime) -> Self:
        model, encoder = load_model(Path(folder).expanduser())
        try:
            return cls(model, runtime(encoder))
        except Exception as error:  # a graph that cannot run here, or the host's own call
            raise BundleError(f"the encoder in {folder} cannot run ({one_line(error)})") from None

    def recommend(self, series: DaySeries, threshold: float | None = None) -> Recommendation:
        """From the person's last eight weeks. The best arm must be above `threshold`."""
        model = self.model
        if series.measure != model.day_format.measure:
            raise InputError(f"this bundle was trained on {model.day_format.measure}; give it that")
        series = series.only(series.days > series.days.max(initial=0) - RECENT_DAYS)
        days = len(series.days)
        if missing := series.missing_weekdays():
            why = f"Too few data: it needs a valid {', '.join(missing)}."
            return Recommendation(None, Basis.TOO_FEW_DAYS, why, days, {})
        weeks = model.day_format.weeks(series, self.encode)
        if model.oddness(weeks.outlines.mean(0)) > model.farthest:
            why = "These days are unlike those of anyone in the trial, so its results may not hold."
            return Recommendation(None, Basis.UNLIKE_TRIAL, why, days, {})
        predictions = {name: self._predict(arm, weeks) for name, arm in model.arms.items()}
        threshold = model.threshold if threshold is None else threshold
        return Recommendation(*_choose(predictions, threshold), days, predictions)

    def settings_for(self, arm: str) -> dict[str, Any]:
        """The changes to a `Config` that put an arm into effect."""
        if arm not in self.model.arms:
            raise InputError(f"there is no arm {arm!r}; the arms are {', '.join(self.model.arms)}")
        return changes_for(arm, self.model.arms)

    def _predict(self, arm: Arm, weeks: Weeks) -> Prediction:
        mean = float(arm.intercept + (weeks.features.mean(0) * arm.weights).sum())
        if not np.isfinite(mean):
            raise BundleError("the encoder returned something that is not a number")
        peers = arm.peers[self.model.distances(weeks.outlines.mean(0), arm).argmin()]
        return Prediction(mean, mean - arm.margin, mean + arm.margin, arm.predictor, *peers[1:])


def _choose(predictions: dict[str, Prediction], threshold: float) -> tuple[str | None, Basis, str]:
    best = max(predictions, key=lambda name: predictions[name].improvement)
    plain = [name for name, prediction in predictions.items() if prediction.predictor == CONST]
    caveat = (
        f" For {', '.join(plain)}, personalising did not beat the average in cross-validation, "
        "so that is the population's answer."
    ) * bool(plain)
    if not predictions[best].improvement > threshold:
        why = f"No arm is predicted to improve things by more than {threshold:g}.{caveat}"
        return None, Basis.BELOW_THRESHOLD, why
    if len(plain) == len(predictions):
        return best, Basis.POPULATION, f"It did best on average in the trial.{caveat}"
    return best, Basis.PERSONAL, f"It is predicted to help most, for days like these.{caveat}"
