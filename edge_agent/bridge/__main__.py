"""Prints the JSON Schema. `python -m edge_agent.bridge` is how schema.json is made."""

import json

from edge_agent.bridge.calls import json_schema

print(json.dumps(json_schema(), indent=1))
