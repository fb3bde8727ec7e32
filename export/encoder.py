"""The encoder as ONNX, and the proof that it still forecasts as it did in torch."""

import numpy as np
import torch

from edge_agent.errors import BundleError
from edge_agent.forecast.bundle import Bundle
from edge_agent.forecast.network import ENCODED, HIDDEN, PASSES, Network
from edge_agent.forecast.runtime import onnx_runtime
from edge_agent.routine.features import FEATURES
from models.common.onnx_graph import onnx_graph
from models.when.network import Encoder

_PARITY_H = 1e-4


def to_onnx(encoder: Encoder) -> bytes:
    example = torch.ones(2, len(FEATURES)), torch.ones(PASSES, HIDDEN), torch.ones(PASSES, ENCODED)
    names = "features", "hidden_mask", "encoded_mask"
    return onnx_graph(encoder, dict(zip(names, example, strict=True)))


def check_parity(bundle: Bundle, encoder: Encoder) -> float:
    """The largest difference in the passes' mean or spread, in hours. Too large a one raises."""
    settings = bundle.network
    rows = np.random.default_rng(0).uniform(settings.low, settings.high, (256, len(FEATURES)))
    exported, original = (
        (network := Network(settings, infer)).passes(network.start(rows.shape[:1]), rows)
        for infer in (onnx_runtime(bundle.encoder), encoder.infer)
    )
    gap = max(abs(each(exported, -1) - each(original, -1)).max() for each in (np.mean, np.std))
    if not gap < _PARITY_H:
        raise BundleError(f"the exported network differs from torch's by {gap:.2g} h")
    return float(gap)
