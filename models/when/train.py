"""Fitting everything that a bundle holds to one cohort. `python -m export` makes the bundle."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from edge_agent.errors import InputError
from edge_agent.forecast.bundle import Offsets
from edge_agent.forecast.uplift import Effects
from edge_agent.routine.features import FEATURES
from models.common.cohort import Cohort
from models.when.evaluate import TOLERANCES_H, Recipe
from models.when.forecasts import forecasts
from models.when.network import Encoder, train_network
from models.when.tuning import best_alpha, best_offset

_OFFSET_TOLERANCES_H = np.array([0.25, *TOLERANCES_H, 8, 12])
_FIT, _WEIGHTS = "fit.json", "encoder.npz"


class Fit(NamedTuple):
    numbers: dict[str, Any]  # the bundle's manifest, less its format and version
    facts: dict[str, Any]  # for the model card
    encoder: Encoder

    def with_receptivity(self, prior: Effects, source: str) -> "Fit":
        numbers = self.numbers | {"receptivity": _plain(prior)}
        return Fit(numbers, self.facts | {"receptivity": source}, self.encoder)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _FIT).write_text(json.dumps({"numbers": self.numbers, "facts": self.facts}))
        weights: dict[str, Any] = self.encoder.state_dict()
        np.savez(folder / _WEIGHTS, **weights)

    @classmethod
    def load(cls, folder: Path) -> "Fit":
        encoder = Encoder().eval()
        try:
            with np.load(folder / _WEIGHTS) as weights:
                encoder.load_state_dict({key: torch.from_numpy(weights[key]) for key in weights})
            return cls(**json.loads((folder / _FIT).read_bytes()), encoder=encoder)
        except Exception as error:  # numpy, zipfile, torch and json each have their own
            raise InputError(
                f"{folder} does not hold what `python -m models train` writes "
                f"({type(error).__name__}); train again"
            ) from error


def train(cohort: Cohort, recipe: Recipe, trained_on: str) -> Fit:
    features, hours, brushings = cohort.features(), cohort.first, cohort.brushings
    regression = recipe.regression(features, hours)
    network = train_network(features, hours, recipe.seed, recipe.search)
    mean, sd, _ = forecasts(regression, features, hours)
    usual_h, mean_h = (
        np.array([best_offset(brushings, expected, each) for each in _OFFSET_TOLERANCES_H])
        for expected in (cohort.usual, mean)
    )
    numbers = {
        "trained_on": trained_on,
        "features": list(FEATURES),
        "terms": list(regression.terms.names),
        "scaler": _plain(regression.scaler),
        "prior": _plain(regression.prior),
        "offsets": _plain(Offsets(_OFFSET_TOLERANCES_H, usual_h, mean_h)),
        "network": _plain(network.settings),
    }
    facts = {
        "people": cohort.people,
        "windows": int(cohort.enrolled.sum()),
        "brushed": int((~np.isnan(hours)).sum()),
        "app_opened": int(cohort.app_opened.sum()),
        "prior": recipe.prior,
        "searched": recipe.search,
        "seed": recipe.seed,
        "pretraining": network.pretraining._asdict(),
        "alphas": [best_alpha(brushings, mean, sd, each) for each in _OFFSET_TOLERANCES_H],
    }
    return Fit(numbers, facts, network.encoder)


def _plain(numbers: Any) -> dict[str, Any]:
    return {name: np.round(value, 8).tolist() for name, value in numbers._asdict().items()}
