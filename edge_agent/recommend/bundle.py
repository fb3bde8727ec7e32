"""A recommender's bundle: a folder of JSON and ONNX, with a checksum as a forecaster's has."""

from pathlib import Path
from typing import Any

import numpy as np

from edge_agent.errors import ConfigError
from edge_agent.forecast.checksum import load_checked, numbers
from edge_agent.recommend.arms import check_arm_settings
from edge_agent.recommend.days import MINUTES, BoxCox
from edge_agent.recommend.model import BLOCKS, EMBEDDING, Arm, DayFormat, Model, Peers

FORMAT = 1
MANIFEST, ENCODER = "recommender.json", "day_encoder.onnx"
_STORED_AS = {"day_format": "reading"}


def load_model(folder: Path) -> tuple[Model, bytes]:
    remedy = "make it with `python -m models recommender`"
    return load_checked(folder, (MANIFEST, ENCODER), FORMAT, _parse, remedy)


def manifest_of(part: Any) -> Any:
    """A model as plain values."""
    if hasattr(part, "_asdict"):
        return manifest_of(part._asdict())
    if isinstance(part, dict):
        return {_STORED_AS.get(name, name): manifest_of(value) for name, value in part.items()}
    if isinstance(part, list | tuple):
        return [manifest_of(value) for value in part]
    return part.tolist() if isinstance(part, np.ndarray | np.generic) else part


def _parse(manifest: dict[str, Any], encoder: bytes) -> tuple[Model, bytes]:
    day_format = manifest["reading"]
    box_cox = BoxCox(**numbers(day_format["box_cox"]))
    model = Model(
        str(manifest["trained_on"]),
        DayFormat(day_format["measure"], day_format["bin_min"], box_cox),
        {name: _arm(**arm) for name, arm in manifest["arms"].items()},
        **numbers({name: manifest[name] for name in ("threshold", "spread", "farthest")}),
    )
    arms, bin_min = model.arms.values(), model.day_format.bin_min
    outlines = [model.spread, *(peers.outline for arm in arms for peers in arm.peers)]
    if not (
        arms
        and all(arm.peers and np.shape(arm.weights) == (7, EMBEDDING + 1) for arm in arms)
        and all(np.shape(outline) == (BLOCKS,) for outline in outlines)
        and bin_min > 0
        and MINUTES % bin_min == 0
    ):
        raise ValueError("its arrays have the wrong sizes")
    return model, encoder


def _arm(predictor: str, peers: list[Any], settings: dict[str, Any], **rest: Any) -> Arm:
    try:
        settings = check_arm_settings(settings)
    except ConfigError as error:
        raise ValueError(str(error)) from None
    groups = [Peers(**numbers(group)) for group in peers]
    return Arm(str(predictor), peers=groups, settings=settings, **numbers(rest))
