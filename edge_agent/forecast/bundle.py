"""A bundle: what was learned from a population, as a folder of JSON and ONNX."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edge_agent.arrays import Array
from edge_agent.forecast.checksum import load_checked, numbers
from edge_agent.forecast.network import ENCODED, NetworkSettings
from edge_agent.forecast.regression import Belief, Regression
from edge_agent.forecast.terms import Scaler, Terms
from edge_agent.forecast.uplift import Effects
from edge_agent.routine.features import FEATURES, SITUATION

FORMAT = 1
DEFAULT_FOLDER = Path(__file__).with_name("default_bundle")
MANIFEST, ENCODER = "bundle.json", "encoder.onnx"


class Offsets(NamedTuple):
    """How long before the usual or the forecast time a reminder did best, at each tolerance."""

    tolerance_h: Array
    usual_h: Array
    mean_h: Array


@dataclass(frozen=True)
class Bundle:
    version: str
    trained_on: str
    regression: Regression
    offsets: Offsets
    network: NetworkSettings
    encoder: bytes
    receptivity: Effects  # what reminders add, over `SITUATION`


@cache
def default_bundle() -> Bundle:
    return load_bundle(DEFAULT_FOLDER)


def load_bundle(folder: Path) -> Bundle:
    remedy = "export it again, or go back to the shipped one with `edge-agent bundle --default`"
    return load_checked(folder, (MANIFEST, ENCODER), FORMAT, parse_bundle, remedy)


def parse_bundle(manifest: dict[str, Any], encoder: bytes) -> Bundle:
    """A `ValueError` says what is wrong with it."""
    if manifest["features"] != list(FEATURES):
        raise ValueError("it was made for other features")
    scaler, prior, offsets, network = (
        numbers(manifest[part]) for part in ("scaler", "prior", "offsets", "network")
    )
    if "receptivity" in manifest:
        receptivity = Effects(**numbers(manifest["receptivity"]))
    else:  # its cohort was no trial
        receptivity = default_bundle().receptivity
    bundle = Bundle(
        manifest["version"],
        str(manifest["trained_on"]),
        Regression(Terms(tuple(manifest["terms"])), Scaler(**scaler), Belief(**prior)),
        Offsets(**offsets),
        NetworkSettings(**network),
        encoder,
        receptivity,
    )
    _check(bundle)
    return bundle


def _check(bundle: Bundle) -> None:
    regression, offsets, network = bundle.regression, bundle.offsets, bundle.network
    terms, (weights, covariance, shape, scale) = regression.terms.names, regression.prior
    if not {part for term in terms for part in term.split("*", 1)} <= set(FEATURES):
        raise ValueError("it was made for other features")
    shapes = [
        *((part, (len(terms),)) for part in regression.scaler),
        (weights, (len(terms) + 1,)),
        (covariance, (len(terms) + 1,) * 2),
        *((part, (len(offsets.tolerance_h),)) for part in offsets),
        *((part, (len(FEATURES),)) for part in network[:4]),
        (network.head, (ENCODED + 1,)),
        (bundle.receptivity.weights, (2 * len(SITUATION),)),
        (bundle.receptivity.covariance, (2 * len(SITUATION),) * 2),
    ]
    if any(np.shape(part) != expected for part, expected in shapes):
        raise ValueError("its arrays have the wrong sizes")
    positive: list[Any] = [regression.scaler.spread, shape - 1, scale]
    positive += [np.linalg.eigvalsh(it) for it in (covariance, bundle.receptivity.covariance)]
    positive += [network.spread, network.noise_variance, 1 - network.dropout]
    if not all(np.all(part > 0) for part in positive):
        raise ValueError("it has a variance that is not above zero")
    if not (0 < network.buffer_size <= 1000 and 0 < network.steps <= 100):
        raise ValueError("its replay buffer or its steps are out of range")
