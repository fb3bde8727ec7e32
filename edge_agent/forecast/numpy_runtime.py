"""Runs an ONNX graph with numpy alone. It knows only the operators that our exporters write."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from edge_agent.arrays import Array
from edge_agent.forecast.onnx_file import Graph, Node, read_graph

_OPSETS = range(14, 24)  # in which the operators below mean the same


def _gemm(
    a: Array,
    b: Array,
    c: Array,
    *,
    alpha: float = 1,
    beta: float = 1,
    transA: int = 0,
    transB: int = 0,
) -> Array:
    return alpha * ((a.T if transA else a) @ (b.T if transB else b)) + beta * c


def _reshape(x: Array, shape: Array, *, allowzero: int = 0) -> Array:
    return x.reshape([size if size or allowzero else x.shape[n] for n, size in enumerate(shape)])


def _slice(x: Array, starts: Array, ends: Array, axes: Array) -> Array:
    index = [slice(None)] * x.ndim
    for start, end, axis in zip(starts.tolist(), ends.tolist(), axes.tolist(), strict=True):
        index[axis] = slice(start, end)
    return x[tuple(index)]


# Each takes a node's inputs in order, and its attributes by name.
_OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": lambda a, b: a + b,
    "Concat": lambda *parts, axis: np.concatenate(parts, axis),
    "Einsum": lambda *parts, equation: np.einsum(equation, *parts, optimize=True),
    "Expand": lambda x, shape: np.broadcast_to(x, np.broadcast_shapes(x.shape, tuple(shape))),
    "Gather": lambda x, indices, *, axis=0: np.take(x, indices, axis),
    "Gemm": _gemm,
    "MatMul": lambda a, b: a @ b,
    "Mul": lambda a, b: a * b,
    "Relu": lambda x: np.maximum(x, 0),
    "Reshape": _reshape,
    "Shape": lambda x, *, start=0, end=None: np.array(x.shape[start:end], np.int64),
    "Slice": _slice,
    "Squeeze": lambda x, axes: np.squeeze(x, tuple(axes)),
    "Tanh": lambda x: np.tanh(x),
    "Transpose": lambda x, *, perm=None: np.transpose(x, perm),
    "Unsqueeze": lambda x, axes: np.expand_dims(x, tuple(axes)),
    "Where": lambda condition, a, b: np.where(condition, a, b),
}


class NumpyInference:
    """As a class it is a `Runtime`. A model that it cannot run raises `ValueError` at once."""

    runtime = "numpy"

    def __init__(self, model: bytes) -> None:
        self._graph = read_graph(model)
        _check(self._graph)

    def __call__(self, inputs: dict[str, Array]) -> Array:
        values = self._graph.constants | inputs
        with np.errstate(all="ignore"):  # the caller checks that the output is finite
            for operator, names, [output], attributes in self._graph.nodes:
                values[output] = _OPERATORS[operator](*(values[it] for it in names), **attributes)
        return values[self._graph.output]


def _check(graph: Graph) -> None:
    if graph.opset not in _OPSETS:
        raise ValueError(f"it is of ONNX opset {graph.opset}, which needs onnxruntime")
    known, forms = {*graph.inputs, *graph.constants}, set()
    for node in graph.nodes:
        form = node.operator, len(node.inputs), len(node.outputs), *node.attributes
        if form not in forms and not _can_run(node):
            raise ValueError(f"its operator {node.operator}, as used there, needs onnxruntime")
        if missing := set(node.inputs) - known:
            raise ValueError(f"it is damaged: nothing gives {min(missing)}")
        known.update(node.outputs)
        forms.add(form)
    if graph.output not in known:
        raise ValueError("it is damaged: nothing gives its output")


def _can_run(node: Node) -> bool:
    try:
        inspect.signature(_OPERATORS[node.operator]).bind(*node.inputs, **node.attributes)
    except (KeyError, TypeError):
        return False
    return len(node.outputs) == 1
