"""The paper's strategies that learn: random forests, and three kinds of reinforcement learning."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from edge_agent.arrays import Array
from models.fogg.patients import STEPS, Days, Patients

_GATHERING_STEPS = 21 * 24
_SETTINGS: dict[str, dict[str, Any]] = {
    "dqn": {"learning_starts": 24},
    "a2c": {"n_steps": 24},
    "ppo": {"n_steps": 24, "batch_size": 24},  # its default batch would be cut to this
}


def forest(patient: Patients, *, adaptive: bool) -> None:
    """Prompts hourly for three weeks, and then whenever the forest expects an activity."""
    views: list[Array] = []
    outcomes: list[bool] = []
    expects = None
    for step in range(STEPS):
        view = patient.view()
        numbers = view.numbers()[0]
        if step < _GATHERING_STEPS:
            prompt = step > 0 and view.is_waking_day[0]
        else:
            expects = expects or _fitted(views, outcomes, int(patient.rng.integers(2**32)))
            prompt = expects(*numbers)
        [acted], _ = patient.step(np.array([prompt]))
        if prompt:
            views.append(numbers)
            outcomes.append(acted)
            expects = None if adaptive else expects


def _fitted(views: list[Array], outcomes: list[bool], seed: int) -> Callable[..., bool]:
    model = RandomForestClassifier(class_weight="balanced", random_state=seed).fit(views, outcomes)

    @cache
    def expects(*view: int) -> bool:
        # The forest's own `predict` gives the same, but takes milliseconds to start.
        row = np.array([view], np.float32)
        votes = sum(each.tree_.predict(row) for each in model.estimators_)
        return bool(model.classes_[np.argmax(votes)])

    return expects


def reinforcement(method: str, condition: str, sticky: bool, seed: int) -> Days:
    """Scored while it learns from scratch, in one run."""
    import stable_baselines3
    import torch

    from models.fogg.environment import PatientEnv

    def note(variables: dict[str, Any], _: object) -> bool:
        last.update(variables["infos"][0])
        return True

    torch.set_num_threads(1)
    last: dict[str, Any] = {}
    environment = PatientEnv(condition, sticky=sticky, daily=True)
    model = getattr(stable_baselines3, method.upper())(
        "MlpPolicy", environment, seed=seed, device="cpu", **_SETTINGS[method]
    )
    model.set_logger(stable_baselines3.common.logger.Logger(None, []))  # or it makes a folder
    model.learn(STEPS, note)
    return last["days"]
