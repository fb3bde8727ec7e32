"""One simulated patient as a Gymnasium environment."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete

from edge_agent.arrays import Array
from models.fogg.patients import CONDITIONS, LEVELS, STEPS, Patients, Traits

NAME = "FoggPatient-v0"


class PatientEnv(gymnasium.Env[Array, np.int64]):
    """Action 1 prompts. An observation is a `View`, and an episode is a new patient's eight weeks.

    `traits` may be a function like `Traits.varied`, to draw each patient. With `daily`, as in the
    paper, an episode is a day, and the patient carries over until eight weeks end or a seed is set.
    """

    def __init__(
        self,
        condition: str = "stable",
        traits: Traits | Callable[[int, np.random.Generator], Traits] | None = None,
        *,
        sticky: bool = True,
        daily: bool = False,
    ) -> None:
        if condition not in CONDITIONS:
            raise ValueError(f"condition must be one of {', '.join(CONDITIONS)}, not {condition!r}")
        self.action_space, self.observation_space = Discrete(2), MultiDiscrete(list(LEVELS))
        self._condition, self._traits = CONDITIONS[condition], traits
        self._sticky, self._daily = sticky, daily
        self._patient: Patients | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        patient, rng = self._patient, self.np_random
        if not (self._daily and seed is None and patient and patient.steps < STEPS):
            traits = self._traits(1, rng) if callable(self._traits) else self._traits
            patient = self._patient = Patients(1, rng, traits, self._condition, self._sticky)
        return patient.view().numbers()[0], {}

    def step(self, action: np.int64) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """The last step's `info` has the run's `days`."""
        if (patient := self._patient) is None or patient.steps == STEPS:
            raise gymnasium.error.ResetNeeded("call reset first")
        [acted], [reward] = patient.step(np.array([action == 1]))
        day_is_over, run_is_over = patient.steps % 24 == 0, patient.steps == STEPS
        info = {"acted": bool(acted)} | ({"days": patient.days} if run_is_over else {})
        observation = patient.view().numbers()[0]
        return observation, float(reward), self._daily and day_is_over, run_is_over, info


gymnasium.register(NAME, f"{__name__}:PatientEnv")
