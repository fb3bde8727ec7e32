"""A person's own spread of brushing times, which sharpens any forecaster's forecast."""

from typing import NamedTuple

import numpy as np

from edge_agent.arrays import Array, Batch, median, push_known
from edge_agent.decide.when.base import AdjustedForecast
from edge_agent.forecast.base import BINS, CENTRES_H
from edge_agent.routine.features import Slot
from edge_agent.routine.windows import is_weekend

_KEPT = 28
_AGES = np.arange(_KEPT, dtype=np.float32)[::-1]  # in brushings, not days
_MOVES, _KEEPS = (1.3, 2.8), (0.97, 0.75)  # the more a routine has moved, the shorter the memory
_DRIFT_BRUSHINGS, _DRIFTS = 21, (1.5, 3)  # a slope is believed between these standard errors
_LEAST_LIE_IN_H = 0.5
_OTHER_KIND = 0.5  # what a weekday says of a weekend, and the reverse
_PRIOR_WEIGHT, _PRIOR_SPREAD_H = 2, 0.8  # in brushings; what a stranger's spread is taken to be
_NARROWEST_H, _WIDEST_H, _WIDTH = 0.22, 0.7, 0.7  # of a kernel; the last is a share of the spread
_ROOT_OF_NORMAL = 0.822  # the mean square root of |z|
_FORECAST_POWER, _DENSITY_POWER = 0.3, 0.8  # a forecaster's say, against the person's own times
_NEW_BRUSHINGS = 7
_NEAR_H, _REGULAR_H, _PULL = 0.7, 0.2, 0.9  # for `_drawn_together`
_STRAY_SHARE = 0.02
_MORNINGS_SEEN, _FEWEST_WEEKENDS, _LIE_IN_H = 8, 2, 3


class RecentTimes(NamedTuple):
    """Of mornings or of evenings, oldest first, with NaN before the first."""

    hours: Array  # after the usual time, which may differ at weekends
    errors: Array  # after the forecast; 0 before the first
    weekend: Array
    lie_in: Array  # how much later weekends are than the usual times say; 0 unless that is plain

    @classmethod
    def start(cls, batch: Batch) -> "RecentTimes":
        nothing = np.full((*batch, _KEPT), np.nan, np.float32)
        return cls(nothing, np.zeros_like(nothing), nothing, np.zeros(batch))

    def after(self, hour: Array, forecast: AdjustedForecast) -> "RecentTimes":
        unseen, slot = hour * 0, forecast.slot
        new = (
            hour - slot.usual,
            np.where(np.isnan(forecast.mean), unseen, hour - forecast.mean),
            is_weekend(slot.window) + unseen,
        )
        hours, errors, weekend = (
            push_known(old, it.astype(np.float32)) for old, it in zip(self, new, strict=False)
        )
        lie_in = self.lie_in
        if (is_news := new[2] == 1).any():
            lie_in = np.where(is_news, _lie_in(hours, weekend + 0 * hours), lie_in)
        return RecentTimes(hours, errors, weekend, lie_in)

    def usual(self, slot: Slot) -> Array:
        """With any lie-in."""
        return slot.usual + self.lie_in * is_weekend(slot.window)

    def typical(self, slot: Slot) -> Array:
        return self.usual(slot) + median(self._after_usual()[..., -7:])

    def mass(self, forecast: AdjustedForecast) -> Array:
        """The product of two kernel densities: of recent times, and of the forecast's errors."""
        known = ~np.isnan(self.hours)
        hours, usual = self._after_usual(), self.usual(forecast.slot)
        spread = _spread(hours, known)
        hours = hours + known * _drift(hours, known, spread) * (_AGES + 1)
        weights = known * _memory(hours, spread) ** _AGES
        count = weights.sum(-1, keepdims=True)
        width = np.clip(_WIDTH * spread * (count / 10 + 0.1) ** -0.2, _NARROWEST_H, _WIDEST_H)

        def density(centre: Array, offsets: Array, weights: Array) -> Array:
            from_centre = (CENTRES_H - np.asarray(centre)[..., None]).astype(np.float32)
            kernels = _kernel(from_centre[..., None, :] - offsets[..., None], width[..., None])
            prior = _kernel(from_centre, _WIDTH * np.maximum(spread, _NARROWEST_H))
            mass = (weights[..., None, :] @ kernels)[..., 0, :] + _PRIOR_WEIGHT * prior
            return mass / mass.sum(-1, keepdims=True) + _STRAY_SHARE / BINS

        alike = self.weekend == np.asarray(is_weekend(forecast.slot.window))[..., None]
        by_kind = weights * np.where(alike, 1, _OTHER_KIND)
        mass = density(usual, _drawn_together(hours, by_kind, spread), by_kind)
        # A forecaster knows no more of a new person than this does.
        knows = known.sum(-1, keepdims=True) >= _NEW_BRUSHINGS
        errors = density(np.nan_to_num(forecast.mean), self.errors, weights)
        mass = mass * np.where(knows, errors, mass) ** _FORECAST_POWER
        if forecast.mass is not None:  # its own shape is best, unless they are very regular
            say = knows * np.clip(spread / _REGULAR_H - 1, 0, _DENSITY_POWER)
            mass = mass ** (1 - say) * forecast.mass**say
        return mass / mass.sum(-1, keepdims=True)

    def surely_up(self, forecast: AdjustedForecast) -> Array:
        """The latest of the last few mornings of this kind. A new person may lie in at weekends."""
        weekend = np.asarray(is_weekend(forecast.slot.window))
        alike = _last(_MORNINGS_SEEN, (self.weekend == weekend[..., None]) & ~np.isnan(self.hours))
        latest = np.where(alike, self.hours, -np.inf).max(-1)
        unsure = alike.sum(-1) < _FEWEST_WEEKENDS
        return forecast.slot.usual + np.where(
            unsure, np.maximum(latest, _LIE_IN_H * weekend), latest
        )

    def _after_usual(self) -> Array:
        return np.where(np.isnan(self.hours), 0, self.hours - self.weekend * self.lie_in[..., None])


def _spread(hours: Array, known: Array) -> Array:
    """An sd from each day's change, through square roots, so that a move or a stray adds little."""
    changes = np.sqrt(np.abs(np.diff(hours, prepend=0)) / 2**0.5) / _ROOT_OF_NORMAL
    weights = known * _KEEPS[0] ** _AGES
    total = (changes * weights).sum(-1, keepdims=True) + _PRIOR_SPREAD_H**0.5
    return (total / (weights.sum(-1, keepdims=True) + 1)) ** 2


def _memory(hours: Array, spread: Array) -> Array:
    """What each brushing weighs, as a share of the next."""
    lately = np.clip((hours[..., -7:] - median(hours[..., 1:])[..., None]) / spread, -2, 2)
    moved = np.abs(lately.sum(-1, keepdims=True)) / 7**0.5  # in standard errors
    return np.interp(moved, _MOVES, _KEEPS).astype(np.float32)


def _lie_in(hours: Array, weekend: Array) -> Array:
    """The mean gap, if the last few weekend times all lie well to one side of the weekdays'."""
    weekdays = np.sort(np.where(_last(7, weekend == 0), hours, np.inf))[..., :7]
    count = np.isfinite(weekdays).sum(-1, keepdims=True)
    low, middle, high = np.moveaxis(
        np.take_along_axis(np.where(count > 0, weekdays, 0), count * [1, 2, 3] // 4, -1), -1, 0
    )
    recent = _last(4, weekend == 1)
    gaps, seen = np.where(recent, hours - middle[..., None], 0), recent.sum(-1)
    sides = (
        np.sign(gaps) * (np.abs(gaps) > np.maximum(high - low, _LEAST_LIE_IN_H)[..., None])
    ).sum(-1)
    return np.where(
        (np.abs(sides) == seen) & (seen >= _FEWEST_WEEKENDS), gaps.sum(-1) / np.maximum(seen, 1), 0
    )


def _drift(hours: Array, known: Array, spread: Array) -> Array:
    """How much later each brushing is than the last, if the routine is plainly creeping."""
    weights = known & (_AGES < _DRIFT_BRUSHINGS)
    ages = weights * (
        (weights * _AGES).sum(-1, keepdims=True) / np.maximum(weights.sum(-1, keepdims=True), 1)
        - _AGES
    )
    centre, size = (
        median(hours[..., -_DRIFT_BRUSHINGS:])[..., None],
        (ages**2).sum(-1, keepdims=True) + 1,
    )
    slope = (ages * np.clip(hours - centre, -2 * spread, 2 * spread)).sum(-1, keepdims=True) / size
    return slope * np.interp(np.abs(slope) * size**0.5 / spread, _DRIFTS, (0, 1))


def _last(count: int, chosen: Array) -> Array:
    return chosen & (chosen[..., ::-1].cumsum(-1)[..., ::-1] <= count)


def _drawn_together(hours: Array, weights: Array, spread: Array) -> Array:
    """A regular person's times move toward their mean, which is steadier than a density's peak."""
    near = np.abs(hours - median(hours[..., -7:])[..., None]) < _NEAR_H
    weights = weights * near
    mean = (hours * weights).sum(-1, keepdims=True) / (weights.sum(-1, keepdims=True) + 1e-6)
    return hours + near * np.clip(2 - spread / _REGULAR_H, 0, _PULL) * (mean - hours)


def _kernel(distance: Array, width: Array) -> Array:
    """Student's t with seven degrees of freedom, but for a constant."""
    root = 1 / (1 + (distance / width) ** 2 / 7)
    return np.square(np.square(root)) / width
