"""The bridge's calls and their JSON Schema, both worked out from `Companion`'s annotations."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, get_type_hints

from edge_agent.bridge.shapes import Schema, Shape, answer_schema, parameters_shape
from edge_agent.hosts.companion import Companion

CALLS = [*(name for name in vars(Companion) if name[0] != "_" and name != "agent"), "schema"]


class Error(NamedTuple):
    kind: str
    message: str


@cache
def arguments_of(name: str) -> Shape:
    return parameters_shape(_function(name))


def json_schema() -> dict[str, Any]:
    """The JSON Schema of every request and answer."""
    definitions: dict[str, Schema] = {}
    error = _only("error", answer_schema(Error, definitions))
    for name in CALLS:
        request, function = arguments_of(name).schema, _function(name)
        definitions[f"{name}.request"] = request | {
            "properties": {"call": {"const": name}, **request["properties"]},
            "required": ["call", *request["required"]],
        }
        result = answer_schema(get_type_hints(function)["return"], definitions)
        definitions[f"{name}.answer"] = {"oneOf": [_only("result", result), error]}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "A request to edge_agent.bridge.call",
        "oneOf": [{"$ref": f"#/$defs/{name}.request"} for name in CALLS],
        "$defs": definitions,
    }


def _function(name: str) -> Callable[..., Any]:
    return json_schema if name == "schema" else getattr(Companion, name)


def _only(key: str, schema: Schema) -> Schema:
    return {"type": "object", "properties": {key: schema}, "required": [key], "maxProperties": 1}
