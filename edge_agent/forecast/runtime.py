"""Running an ONNX model. This is the only module that imports onnxruntime."""

from collections.abc import Callable
from functools import cache
from typing import TypeAlias

from edge_agent.arrays import Array

# Takes the graph's inputs by name, and returns its one output.
Inference: TypeAlias = Callable[[dict[str, Array]], Array]
# Takes an ONNX model. Raising `ImportError` means that there is no way to run one here.
Runtime: TypeAlias = Callable[[bytes], Inference]


class _Session:
    runtime = "onnxruntime"

    def __init__(self, model: bytes) -> None:
        import onnxruntime  # the package's `__init__` has switched its telemetry off

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def __call__(self, inputs: dict[str, Array]) -> Array:
        return self._session.run(None, inputs)[0]


@cache
def onnx_runtime(model: bytes) -> Inference:
    """Runs it with onnxruntime where that is installed, and elsewhere with numpy."""
    try:
        return _Session(model)
    except ImportError:
        from edge_agent.forecast.numpy_runtime import NumpyInference

        return NumpyInference(model)


def no_runtime(model: bytes) -> Inference:
    """For an agent that is to do without the network."""
    raise ImportError("it is switched off")


def runtime_name(inference: Inference) -> str:
    return getattr(inference, "runtime", "host")
