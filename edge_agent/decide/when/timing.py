"""The timing strategies: how long before the expected brushing to remind."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edge_agent.arrays import Array, Batch
from edge_agent.config import Config
from edge_agent.config.checks import FIXED_TIMINGS
from edge_agent.forecast.bundle import Offsets

_LEAD_STEPS_H = np.linspace(-2.5, 2.5, 61)  # every five minutes, around half the tolerance
_KEPT_PER_BRUSHING = 0.97
_POPULATION_WEIGHT = 4  # in brushings
_POPULATION_BLUR_H = 0.5


@dataclass(frozen=True)
class Timing:
    """The settings that a planner goes by, and the trial planner's way to a personal alpha.

    That keeps a score for each candidate lead: how many of the person's recent brushings it would
    have covered. The best lead, divided by the forecast's sd, is that window's alpha.
    """

    strategy: str
    tolerance_h: float
    offset_h: Array | float
    alpha: Array | float | None = None
    budget: float | None = None  # reminders a window, if follow-ups are rationed
    closeness: float = 0
    follows_up: bool = False
    only_if_late: bool = False
    probes: bool = False  # whether it may remind late to look for a later routine

    @classmethod
    def configured(cls, config: Config, offsets: Offsets) -> "Timing":
        table = offsets.usual_h if config.timing == "usual-offset" else offsets.mean_h
        offset = config.offset_h
        if offset is None or config.timing == "mean-sigma":
            offset = float(np.interp(config.tolerance_h, offsets.tolerance_h, table))
        follows_up, rationed = config.follows_up, config.reminder_budget
        return cls(
            config.timing,
            config.tolerance_h,
            offset,
            config.alpha,
            budget=(rationed or (1 if config.keeps_trial_method else None)) if follows_up else None,
            closeness=config.closeness_in_use,
            follows_up=follows_up,
            only_if_late=config.only_if_late,
            probes=config.policy != "learned" and config.fixed_probability == 1,
        )

    @property
    def adapts(self) -> bool:
        return self.strategy not in FIXED_TIMINGS

    @property
    def learns_lead(self) -> bool:
        return self.strategy == "best-window" or (self.strategy, self.alpha) == ("mean-sigma", None)

    def start(self, batch: Batch) -> Array:
        return np.zeros((*batch, len(self._leads)))

    def lead(self, scores: Array, sd: Array) -> Array:
        if self.strategy == "usual":
            return np.zeros_like(sd)
        if self.strategy == "best-window":
            return np.zeros_like(sd) + self.tolerance_h / 2  # nominal: the distribution decides
        if self.strategy != "mean-sigma":
            return np.zeros_like(sd) + self.offset_h
        if self.alpha is not None:
            return self.alpha * sd
        return self._leads[(scores + self._population_scores).argmax(-1)]

    def learn(self, scores: Array, error: Array, sd: Array) -> Array:
        """`error` is how much later than expected the brushing was."""
        if self.strategy != "mean-sigma" or self.alpha is not None:
            return scores
        # An erratic person's single brushing says little about the minutes around it.
        covered = self._covered(error[..., None], blur_h=0.12 + 0.15 * sd[..., None])
        return np.where(np.isnan(covered), scores, scores * _KEPT_PER_BRUSHING + covered)

    @cached_property
    def _leads(self) -> Array:
        return self.tolerance_h / 2 + _LEAD_STEPS_H

    @cached_property
    def _population_scores(self) -> Array:
        peak_error = self.tolerance_h / 2 - np.asarray(self.offset_h)[..., None]
        return _POPULATION_WEIGHT * self._covered(peak_error, _POPULATION_BLUR_H)

    def _covered(self, error: Array, blur_h: Array | float) -> Array:
        """For each lead, a smooth 1 where the brushing comes within the tolerance after it."""
        wait = error + self._leads
        return (np.tanh(wait / blur_h / 2) - np.tanh((wait - self.tolerance_h) / blur_h / 2)) / 2
