"""Reads the graph in an ONNX file. The onnx and protobuf packages are not built for every phone.

The file is a Protocol Buffers message, and the field numbers are those of `onnx.proto`.
"""

import struct
from collections import defaultdict
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from edge_agent.arrays import Array

_Message: TypeAlias = defaultdict[int, list[Any]]  # each field's values, by its number
_VARINT, _SIZED, _FIXED_SIZES = 0, 2, {1: 8, 5: 4}
_FLOAT, _INT, _STRING, _INTS = 1, 2, 3, 7
_ELEMENT_TYPES = {1: "<f4", 7: "<i8", 9: "?"}


class Node(NamedTuple):
    operator: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any]


class Graph(NamedTuple):
    opset: int
    inputs: list[str]
    output: str
    constants: dict[str, Array]
    nodes: list[Node]  # each after those that it needs


def read_graph(model: bytes) -> Graph:
    """A `ValueError` says what is wrong with it."""
    try:
        top = _message(model)
        [graph] = map(_message, top[7])
        [opset] = (it[2][0] for it in map(_message, top[8]) if not any(it[1]))
        inputs, [output] = ([_message(it)[1][0].decode() for it in graph[n]] for n in (11, 12))
        constants = dict(map(_tensor, graph[5]))
        return Graph(int(opset), inputs, output, constants, list(map(_node, graph[1])))
    except (ValueError, LookupError, TypeError, AttributeError, struct.error) as error:
        raise ValueError(f"it is damaged, or no ONNX that our exporters write: {error}") from None


def _node(data: bytes) -> Node:
    node = _message(data)
    inputs, outputs = ([it.decode() for it in node[number]] for number in (1, 2))
    operator = b".".join(filter(None, node[7] + node[4])).decode()  # after its domain, if any
    return Node(operator, inputs, outputs, dict(map(_attribute, node[5])))


def _attribute(data: bytes) -> tuple[str, Any]:
    attribute = _message(data)
    name, [kind] = attribute[1][0].decode(), attribute[20]
    if kind == _FLOAT:
        return name, struct.unpack("<f", attribute[2][0])[0]
    if kind == _INT:
        return name, attribute[3][0]
    if kind == _STRING:
        return name, attribute[4][0].decode()
    if kind == _INTS:
        return name, attribute[8]
    raise ValueError(f"the attribute {name} is of type {kind}")


def _tensor(data: bytes) -> tuple[str, Array]:
    tensor = _message(data)
    name, [kind] = tensor[8][0].decode(), tensor[2]
    if kind not in _ELEMENT_TYPES:
        raise ValueError(f"the elements of {name} are of type {kind}")
    return name, np.frombuffer(tensor[9][0], _ELEMENT_TYPES[kind]).reshape(tensor[1])


def _message(data: bytes) -> _Message:
    fields, at = _Message(list), 0
    while at < len(data):
        key, at = _varint(data, at)
        number, wire_type = divmod(key, 8)
        if wire_type == _VARINT:
            value, at = _varint(data, at)
            fields[number].append(value)
            continue
        size, at = _varint(data, at) if wire_type == _SIZED else (_FIXED_SIZES[wire_type], at)
        if not 0 <= size <= len(data) - at:
            raise ValueError("it is cut short")
        fields[number].append(data[at : at + size])
        at += size
    return fields


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """A signed 64-bit number, seven bits to a byte, and where the next value starts."""
    value = 0
    for count, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return (value + 2**63) % 2**64 - 2**63, at + count + 1
    raise ValueError("it is cut short")
