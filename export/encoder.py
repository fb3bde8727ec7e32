"""The encoder as ONNX, and the proof that it still forecasts as it did in torch."""

import logging
import warnings

import numpy as np
import torch

from edge_agent.errors import BundleError
from edge_agent.forecast.bundle import Bundle
from edge_agent.forecast.network import ENCODED, HIDDEN, PASSES, Network
from edge_agent.forecast.runtime import onnx_runtime
from edge_agent.routine.features import FEATURES
from models.network import Encoder

_PARITY_H = 1e-4


def to_onnx(encoder: Encoder) -> bytes:
    example = torch.ones(2, len(FEATURES)), torch.ones(PASSES, HIDDEN), torch.ones(PASSES, ENCODED)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists the extras that it lacks
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        program = torch.onnx.export(
            encoder,
            example,
            input_names=["features", "hidden_mask", "encoded_mask"],
            output_names=["encoded"],
            dynamic_shapes=({0: torch.export.Dim("rows")}, None, None),
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    # The exporter's notes hold stack traces, with the paths of whoever ran it.
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        del part.metadata_props[:]
    return model.SerializeToString()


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
