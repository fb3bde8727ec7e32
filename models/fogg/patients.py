"""Patients who walk when prompted if motivation × ability × trigger passes their threshold.

These are the rules of the authors' program, which differs from their paper: see docs/methods.md.
A step is an hour, and a day is 24 steps from the start. Every array has a value for each patient.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edge_agent.arrays import Array

DAYS = 56
STEPS = 24 * DAYS
_SHIFT_STEP = 841
_HABITUATION_PER_DAY = 0.15
_LOW, _MIDDLE, _HIGH = range(3)
_ORDINARY_AWAKE = np.array(
    [0.473, 0.396, 0.355, 0.355, 0.395, 0.471, 0.579, 0.708, *[0.98] * 13, 0.708, 0.579, 0.471]
)
_SLEEPY_HOURS = _ORDINARY_AWAKE < 0.98


class Period(IntEnum):
    MORNING = 0
    MIDDAY = 1
    EVENING = 2
    NIGHT = 3


_PERIODS = np.repeat([Period.NIGHT, *Period], [6, 5, 7, 4, 2])


class Condition(NamedTuple):
    habituates: bool
    shifts: bool


CONDITIONS = {
    "stable": Condition(False, False),
    "habituation": Condition(True, False),
    "shift": Condition(False, True),
    "both": Condition(True, True),
}


class Traits(NamedTuple):
    """One value for everyone, or one each. The defaults are the paper's patient."""

    threshold: ArrayLike = 20
    period: ArrayLike = Period.MIDDAY
    family: ArrayLike = True
    prefers_weekend: ArrayLike = True
    prefers_home: ArrayLike = True
    later_period: ArrayLike = Period.EVENING  # after a shift

    @classmethod
    def varied(cls, count: int, rng: np.random.Generator) -> "Traits":
        """None has the paper's patient's threshold, or one that acts like it."""
        period = rng.integers(Period.NIGHT, size=count)
        threshold = rng.choice([12, 15, 16, 18, 24, 27, 30], count)
        later = (period + rng.integers(1, Period.NIGHT, count)) % Period.NIGHT
        return cls(threshold, period, rng.random(count) < 0.8, later_period=later)


class View(NamedTuple):
    """All that a strategy may see."""

    positive: Array
    arousal: Array
    high_load: Array
    asleep: Array
    slept_enough: Array
    benefit: Array
    no_activity_today: Array
    at_home: Array
    walking: Array
    period: Array
    weekend: Array
    prompts_today: Array
    activities_today: Array

    @property
    def is_waking_day(self) -> Array:
        return ~self.asleep & (self.period != Period.NIGHT)

    def numbers(self) -> Array:
        return np.stack(self, -1)


LEVELS = (2, 3, 2, 2, 2, 2, 2, 2, 2, 4, 2, 24, 24)


class Days(NamedTuple):
    """Totals, as patients by days. The last three are hours."""

    prompts: Array
    activities: Array
    asleep: Array
    positive: Array
    walking: Array


class Patients:
    """With `sticky`, one walk goes on in every waking hour until a prompt fails, as published."""

    def __init__(
        self,
        count: int,
        rng: np.random.Generator,
        traits: Traits | None = None,
        condition: Condition = CONDITIONS["stable"],
        sticky: bool = True,
    ) -> None:
        self.count, self.traits, self.steps = count, traits or Traits(), 0
        self.rng, self._condition, self.sticky = rng, condition, sticky
        self._totals = np.zeros((DAYS + 1, len(Days._fields), count), int)
        self._hour_of_week = rng.integers(7 * 24, size=count)
        self._slept = rng.random((24, count)) < 0.15  # a ring, whose newest row is `steps % 24`
        self._hours_slept = self._slept.sum(0)
        self._walked_at = np.full(count, -24)
        self._hours_walked, self._activities = np.zeros((2, count), int)
        self._walking, self._succeeded, self._high_load = np.zeros((3, count), bool)
        self._benefit = rng.random(count) < 0.5
        hour = self._hour_of_week % 24
        self._at_home = ((hour >= 2) & (hour <= 6)) | (rng.random(count) < 0.5)
        self._positive, self._arousal = self._mood(self._totals[0, 0])

    @property
    def days(self) -> Days:
        return Days(*self._totals[: self.steps // 24].transpose(1, 2, 0))

    def view(self) -> View:
        prompts, activities = self._totals[self.steps // 24, :2].copy()
        return View(
            self._positive,
            self._arousal,
            self._high_load,
            self._slept[self.steps % 24].copy(),
            self._hours_slept >= 7,
            self._benefit,
            activities == 0,
            self._at_home,
            self._walking,
            _PERIODS[self._hour_of_week % 24],
            self._hour_of_week >= 5 * 24,
            prompts,
            activities,
        )

    def would_act(self) -> Array:
        """Hidden from every strategy but the oracle."""
        now, traits = self.view(), self.traits
        shifted = self._condition.shifts and self.steps >= _SHIFT_STEP
        motivation = _points(now.positive, traits.family, now.benefit, self._hours_slept >= 8)
        fresh = np.array([2, 0, -1])[np.minimum(now.activities_today, 2)]
        ability = _points(~now.high_load, self._activities >= 4) + fresh
        trigger = ~now.asleep * _points(
            now.arousal == _MIDDLE,
            now.weekend == traits.prefers_weekend,
            now.period == (traits.later_period if shifted else traits.period),
            now.at_home == traits.prefers_home,
            ~now.walking,
        )
        habituation = self._condition.habituates * _HABITUATION_PER_DAY * (self.steps // 24)
        return motivation * ability * trigger > np.add(traits.threshold, habituation)

    def step(self, prompt: Array) -> tuple[Array, Array]:
        """Who acted, and their reward."""
        today = Days(*self._totals[self.steps // 24])
        acted = prompt & self.would_act() if prompt.any() else prompt
        today.prompts[:] += prompt
        today.activities[:] += acted
        self._activities += acted
        self._benefit = np.where(acted, self._positive, self._benefit)
        self._succeeded = acted | (self.sticky & self._succeeded & ~prompt)
        self._pass_an_hour(today)
        return acted, np.where(acted, 20, prompt * np.where(today.prompts <= 2, -1, -10))

    def _pass_an_hour(self, today: Days) -> None:
        wakes, walks, stays = self.rng.random((3, self.count))
        self.steps += 1
        self._hour_of_week = (self._hour_of_week + 1) % (7 * 24)
        hour = self._hour_of_week % 24
        stressed = ~self._positive & (self._arousal == _HIGH)
        restless = np.where(today.activities > 0, -0.2, 0.25 * stressed)
        awake = wakes < _ORDINARY_AWAKE[hour] + restless * _SLEEPY_HOURS[hour]
        self._hours_slept = self._hours_slept - self._slept[self.steps % 24] + ~awake
        self._slept[self.steps % 24] = ~awake

        habit = np.minimum(self._hours_walked / (23 + self.steps), 0.3)
        self._walking = awake & (self._succeeded | (walks < habit))
        self._hours_walked += self._walking
        self._walked_at[self._walking] = self.steps
        self._at_home = ~awake | (~self._walking & (stays < 0.8))
        positive, arousal = self._mood(today.prompts)
        self._positive = np.where(awake, positive, self._positive)
        self._arousal = np.where(awake, arousal, _LOW)
        self._high_load = awake & (2 * today.activities < today.prompts)
        today.asleep[:] += ~awake
        today.positive[:] += self._positive
        today.walking[:] += self._walking

    def _mood(self, prompts_today: Array) -> tuple[Array, Array]:
        cheer, stir = self.rng.random((2, self.count))
        idle = self.steps - self._walked_at >= 24
        stressors = _points(idle, prompts_today > 3, self._hours_slept < 7)
        arousal = np.where(stressors > 1, _HIGH, _points(stir >= 0.3, stir >= 0.7 - stressors / 10))
        positive = self._walking | (cheer < 1 - stressors / 2)
        return positive, np.where(self._walking, _MIDDLE, arousal)


def _points(*terms: ArrayLike) -> Array:
    return sum(map(np.asarray, terms), np.zeros((), int))
