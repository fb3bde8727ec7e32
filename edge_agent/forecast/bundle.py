"""A bundle: what was learned from a population, as a versioned folder of JSON."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_agent.arrays import Array
from edge_agent.forecast.regression import Belief, Regression, Scaler

DEFAULT_FOLDER = Path(__file__).with_name("default_bundle")


class Offsets(NamedTuple):
    """How long before the usual or the forecast time a reminder did best, at each tolerance."""

    tolerance_h: Array
    usual_h: Array
    mean_h: Array


@dataclass(frozen=True)
class Bundle:
    version: str
    regression: Regression
    offsets: Offsets


@cache
def default_bundle() -> Bundle:
    manifest = json.loads((DEFAULT_FOLDER / "bundle.json").read_bytes())
    scaler, prior, offsets = (
        {name: np.array(value, float) for name, value in manifest[part].items()}
        for part in ("scaler", "prior", "offsets")
    )
    regression = Regression(Scaler(**scaler), Belief(**prior))
    return Bundle(manifest["version"], regression, Offsets(**offsets))
