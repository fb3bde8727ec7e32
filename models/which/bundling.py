"""Writing a recommender's bundle. Nothing is written unless its encoder matches torch's."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch

from edge_agent.errors import BundleError
from edge_agent.files.table import write_table
from edge_agent.forecast.checksum import CARD, with_checksum
from edge_agent.forecast.runtime import onnx_runtime
from edge_agent.recommend.bundle import ENCODER, FORMAT, MANIFEST, manifest_of
from edge_agent.recommend.model import Model
from models.common.onnx_graph import onnx_graph
from models.which.fitting import Evidence, Representation
from models.which.results import comparison, comparison_text, sign_curves
from models.which.trial import FEWEST_IN_AN_ARM

_PARITY = 1e-3  # of the embedding's sd


def write_bundle(
    model: Model, learned: Representation, evidence: Mapping[str, Evidence], folder: Path
) -> float:
    """Returns the largest difference between the exported encoder and torch's."""
    example = {"days": torch.ones(2, learned.days.shape[1])}
    encoder = onnx_graph(learned.autoencoder.encoder, example)
    gap = check_parity(encoder, learned)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ENCODER).write_bytes(encoder)
    (folder / MANIFEST).write_text(with_checksum({"format": FORMAT, **manifest_of(model)}, encoder))
    (folder / CARD).write_text(_card(model, len(learned.days), evidence), "utf-8")
    for name, rows in {"comparison": comparison, "sign_accuracy": sign_curves}.items():
        table = list(rows(evidence))
        write_table(folder / f"{name}.csv", list(table[0]), [list(row.values()) for row in table])
    return gap


def check_parity(encoder: bytes, learned: Representation) -> float:
    inputs = {"days": learned.days[:1000]}
    original = learned.autoencoder.encoder.infer(inputs)
    gap = float(np.abs(onnx_runtime(encoder)(inputs) - original).max())
    if not gap < _PARITY * max(original.std(), 1):
        raise BundleError(f"the exported encoder differs from torch's by {gap:.2g}")
    return gap


def _card(model: Model, days: int, evidence: Mapping[str, Evidence]) -> str:
    measure, bin_min, box_cox = model.day_format
    return f"""\
# Model card: a recommender

It predicts a person's improvement under each arm from their days of {measure}. It is no medical
advice, and its comparisons are causal only if the arms were assigned at random.

Trained on {model.trained_on}.

The encoder saw {days:,} baseline days and no outcomes, in bins of {bin_min} minutes, with a Box-Cox
power of {box_cox.power:.2f}.

{comparison_text(evidence)}

The bundle holds no names or dates, and only the means of groups of {FEWEST_IN_AN_ARM} or more \
people. That is no formal privacy guarantee.
"""
