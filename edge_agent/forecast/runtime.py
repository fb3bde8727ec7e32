"""Running an ONNX model. This is the only module that imports onnxruntime."""

from collections.abc import Callable
from functools import cache
from typing import TypeAlias

from edge_agent.arrays import Array

# Takes the graph's inputs by name, and returns its one output.
Inference: TypeAlias = Callable[[dict[str, Array]], Array]
# Takes an ONNX model. Raising `ImportError` means that there is no way to run one here.
Runtime: TypeAlias = Callable[[bytes], Inference]


@cache
def onnx_runtime(model: bytes) -> Inference:
    import onnxruntime  # the package's `__init__` has switched its telemetry off

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return lambda inputs: session.run(None, inputs)[0]


def no_runtime(model: bytes) -> Inference:
    """For an agent that is to do without the network."""
    raise ImportError("it is switched off")
