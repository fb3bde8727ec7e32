"""A bundle: what was learned from a population, as a folder of JSON and ONNX.

Its version is a hash of its contents, so any damage shows when it is loaded.
"""

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edge_agent.arrays import Array
from edge_agent.errors import BundleError
from edge_agent.forecast.inputs import Scaler, Terms
from edge_agent.forecast.network import ENCODED, NetworkSettings
from edge_agent.forecast.regression import Belief, Regression
from edge_agent.forecast.uplift import Effects
from edge_agent.routine.features import FEATURES, SITUATION

FORMAT = 1
DEFAULT_FOLDER = Path(__file__).with_name("default_bundle")
MANIFEST, ENCODER, CARD = "bundle.json", "encoder.onnx", "MODEL_CARD.md"
_LARGEST_MB = 10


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


def content_version(manifest: dict[str, Any], encoder: bytes) -> str:
    """Of the values, not their layout, so that changed line endings do no harm."""
    contents = {key: value for key, value in manifest.items() if key != "version"}
    return hashlib.sha256(json.dumps(contents, sort_keys=True).encode() + encoder).hexdigest()[:16]


@cache
def default_bundle() -> Bundle:
    return load_bundle(DEFAULT_FOLDER)


def load_bundle(folder: Path) -> Bundle:
    try:
        if any((folder / name).stat().st_size > _LARGEST_MB * 1e6 for name in (MANIFEST, ENCODER)):
            raise ValueError(f"a file is over the limit of {_LARGEST_MB} MB")
        return parse_bundle(
            json.loads((folder / MANIFEST).read_bytes()), (folder / ENCODER).read_bytes()
        )
    except OSError as error:
        cause = f"cannot read {error.filename}: {error.strerror}"
    except (json.JSONDecodeError, KeyError, TypeError, AttributeError, RecursionError) as error:
        cause = f"{MANIFEST} is damaged ({error})"
    except ValueError as error:
        cause = str(error)
    raise BundleError(
        f"the bundle {folder} is refused: {cause}; export it again, or go back to the shipped "
        "one with `edge-agent bundle --default`"
    )


def parse_bundle(manifest: dict[str, Any], encoder: bytes) -> Bundle:
    """A `ValueError` says what is wrong with it."""
    if manifest["format"] != FORMAT:
        raise ValueError(f"it has format {manifest['format']!r}, and this release reads {FORMAT}")
    if manifest["features"] != list(FEATURES):
        raise ValueError("it was made for other features")
    if manifest["version"] != content_version(manifest, encoder):
        raise ValueError("its contents do not match its checksum")
    if "receptivity" not in manifest:  # its cohort was no trial
        manifest = manifest | {"receptivity": _shipped_manifest()["receptivity"]}
    scaler, prior, offsets, network, receptivity = (
        {name: _numbers(name, value) for name, value in manifest[part].items()}
        for part in ("scaler", "prior", "offsets", "network", "receptivity")
    )
    bundle = Bundle(
        manifest["version"],
        str(manifest["trained_on"]),
        Regression(Terms(tuple(manifest["terms"])), Scaler(**scaler), Belief(**prior)),
        Offsets(**offsets),
        NetworkSettings(**network),
        encoder,
        Effects(**receptivity),
    )
    _check(bundle)
    return bundle


def _shipped_manifest() -> dict[str, Any]:
    return json.loads((DEFAULT_FOLDER / MANIFEST).read_bytes())


def _numbers(name: str, value: Any) -> Any:
    array = np.array(value, float)
    if not np.isfinite(array).all():
        raise ValueError(f"its {name} is not a number")
    return array if isinstance(value, list) else value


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
    positive: list[Any] = [
        regression.scaler.spread,
        np.linalg.eigvalsh(covariance),
        np.linalg.eigvalsh(bundle.receptivity.covariance),
        shape - 1,
        scale,
    ]
    positive += [network.spread, network.noise_variance, 1 - network.dropout]
    if not all(np.all(part > 0) for part in positive):
        raise ValueError("it has a variance that is not above zero")
    if not (0 < network.buffer_size <= 1000 and 0 < network.steps <= 100):
        raise ValueError("its replay buffer or its steps are out of range")
