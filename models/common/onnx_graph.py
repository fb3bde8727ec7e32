"""A torch module as an ONNX graph."""

import logging
import warnings
from collections.abc import Mapping

import torch


def onnx_graph(module: torch.nn.Module, example: Mapping[str, torch.Tensor]) -> bytes:
    """The first input may have any number of rows."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists the extras that it lacks
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        program = torch.onnx.export(
            module,
            tuple(example.values()),
            input_names=list(example),
            output_names=["encoded"],
            dynamic_shapes=({0: torch.export.Dim("rows")}, *[None] * (len(example) - 1)),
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
