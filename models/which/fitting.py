"""From a trial to the model that a device runs."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import median_low
from typing import NamedTuple

import numpy as np
from scipy.stats import combine_pvalues
from scipy.stats import t as student

from edge_agent.arrays import Array
from edge_agent.errors import InputError
from edge_agent.recommend.days import DaySeries
from edge_agent.recommend.model import CONST, Arm, DayFormat, Model, Peers, Weeks
from models.which.autoencoder import Autoencoder, Clockwork, Lstm, fit_autoencoder, fit_box_cox
from models.which.fit_settings import FitSettings
from models.which.predictors import MEAN, PREDICTORS, RIDGES, Cases, Ridge
from models.which.trial import FEWEST_IN_AN_ARM
from models.which.validation import REPEATS, held_out, luck, partitions, person_rmse, week_rmse

FALSE_CLAIMS = 0.05  # the most chance that any arm is personalised, if nothing predicts it
_ARM_BY_LUCK = 0.2  # and that an unpredictable arm is, beside a predictable one
_CLEARLY = 0.8
_BEYOND_THE_ODDEST = 1.25


class Representation(NamedTuple):
    day_format: DayFormat
    autoencoder: Autoencoder
    days: Array  # that it was fitted to, after Box-Cox

    @classmethod
    def fit(
        cls,
        people: Sequence[DaySeries],
        fit_settings: FitSettings,
        kind: type[Clockwork | Lstm] = Clockwork,
    ) -> "Representation":
        bin_min = fit_settings.bin_min or max(10, median_low(it.resolution_min for it in people))
        bins = np.concatenate([series.binned(bin_min) for series in people])
        if not bins.any():
            raise InputError("there is no valid day to learn from")
        day_format = DayFormat(people[0].measure, bin_min, fit_box_cox(bins, fit_settings.power))
        days = day_format.box_cox(bins).astype(np.float32)
        autoencoder = fit_autoencoder(days, kind, fit_settings.updates, fit_settings.seed)
        return cls(day_format, autoencoder, days)

    def weeks(self, series: DaySeries) -> Weeks:
        return self.day_format.weeks(series, self.autoencoder.encoder.infer)


class Evidence(NamedTuple):
    """For one arm."""

    cases: Cases
    predictions: dict[str, Array]  # held out, by predictor
    p_value: float
    chosen: str


def fit_model(
    day_format: DayFormat,
    weeks: Mapping[str, Weeks],
    arms: Mapping[str, Mapping[str, float]],
    seed: int,
    *,
    predictors: Sequence[str] = PREDICTORS,
    repeats: int = REPEATS,
) -> tuple[Model, dict[str, Evidence]]:
    everyone = [weeks[name] for people in arms.values() for name in people]
    features, outlines = (np.concatenate(part) for part in zip(*everyone, strict=True))
    centre, scale = features.mean((0, 1)), features.std((0, 1)) + 1e-9
    scale[:-1] = np.sqrt((scale[:-1] ** 2).mean())  # the embedding keeps its proportions
    spread = outlines.std(0) + (0.1 * outlines.std() or 1)  # some hours are idle for everyone
    rng, fitted, evidence, trial = np.random.default_rng(seed), {}, {}, {}
    for name, people in arms.items():
        own = [weeks[person].features for person in people]
        owner = np.repeat(np.arange(len(own)), [len(it) for it in own])
        standardised = (np.concatenate(own) - centre) / scale
        trial[name] = Cases(standardised, owner, np.array([*people.values()]))
    p_values = [luck(cases, rng) for cases in trial.values()]
    any_skill = combine_pvalues(p_values).pvalue <= FALSE_CLAIMS  # Fisher's method
    for (name, cases), p_value in zip(trial.items(), p_values, strict=True):
        own_outlines = np.array([weeks[person].outlines.mean(0) for person in arms[name]])
        folds = partitions(len(own_outlines), repeats, rng)
        predictions = {each: held_out(each, cases, folds, seed) for each in predictors}
        chosen = _best(cases, predictions) if any_skill and p_value <= _ARM_BY_LUCK else CONST
        evidence[name] = Evidence(cases, predictions, p_value, chosen)
        weights, intercept = _as_week_weights(chosen, cases)
        fitted[name] = Arm(
            chosen,
            weights / scale,
            intercept - (weights * centre / scale).sum(),
            student.ppf(0.95, len(own_outlines) - 1) * week_rmse(cases, predictions[chosen]).mean(),
            list(_peers(own_outlines, cases.improvement, spread)),
            {},
        )
    model = Model("", day_format, fitted, 0, spread, 0)
    return model._replace(farthest=_BEYOND_THE_ODDEST * model.oddness(outlines).max()), evidence


def _best(cases: Cases, predictions: Mapping[str, Array]) -> str:
    """Errors from so few people are noisy, so the steadiest ridge stands unless clearly beaten."""
    errors = {each: person_rmse(cases, predictions[each]).mean() for each in RIDGES}
    if errors[MEAN] < errors[CONST]:
        errors[MEAN] *= _CLEARLY
    return min(errors, key=errors.__getitem__)


def _as_week_weights(predictor: str, cases: Cases) -> tuple[Array, float]:
    """Each ridge is linear in the week's features, so a device needs only the one form."""
    weights, intercept = Ridge(predictor, cases).fit(np.arange(len(cases.improvement)))
    shape = cases.weeks.shape[1:]
    units = np.eye(cases.weeks[0].size).reshape(-1, *shape)
    return (RIDGES[predictor](units).mean(1) @ weights).reshape(shape), intercept


def _peers(outlines: Array, improvement: Array, spread: Array) -> Iterator[Peers]:
    """Microaggregation: the most unusual person left, with those nearest to them, in turn."""
    left, places = np.arange(len(outlines)), outlines / spread
    while len(left):
        unusual = left[np.linalg.norm(places[left] - places[left].mean(0), axis=1).argmax()]
        left = left[np.linalg.norm(places[left] - places[unusual], axis=1).argsort()]
        size = FEWEST_IN_AN_ARM if len(left) >= 2 * FEWEST_IN_AN_ARM else len(left)
        group, left = left[:size], left[size:]
        own = improvement[group]
        yield Peers(outlines[group].mean(0), len(group), own.mean(), (own > 0).mean())
