"""What a host app has said about its person's circumstances."""

import json
from collections.abc import Mapping
from numbers import Real

from edge_agent.errors import InputError
from edge_agent.store.tables import Tables

MOST_CONTEXTS = 32
_HOLDS_FOR_S = 12 * 3600
_LONGEST_NAME = 100


class Context(Tables):
    def put(self, context: Mapping[str, str | bool | float], at: float) -> None:
        features = dict(_feature(name, value) for name, value in context.items())
        if len(features.keys() | self.names()) > MOST_CONTEXTS:
            raise InputError(
                f"the context is over the limit of {MOST_CONTEXTS} names and texts, counting "
                "those given before; use a few broad ones, such as home and away"
            )
        for name in sorted(features):
            self._run("insert or ignore into context_names (name) values (?)", [name])
        self._run("insert or replace into context values (1, ?, ?)", [at, json.dumps(features)])

    def at(self, now: float) -> dict[str, float]:
        query = "select features from context where abs(at - ?) <= ?"
        row = self._run(query, [now, _HOLDS_FOR_S]).fetchone()
        return json.loads(row[0]) if row else {}

    def names(self) -> list[str]:
        """In the order of their first use, which gives each its place among the features."""
        return [name for (name,) in self._run("select name from context_names order by place")]

    def logged(self, first: int, stop: int) -> dict[int, dict[str, float]]:
        """What it was when each of these windows' reminders fell due."""
        rows = self._run(
            """select window_id, weighing from results
            where window_id >= ? and window_id < ? and weighing is not null""",
            [first, stop],
        )
        return {window: json.loads(weighing)["context"] for window, weighing in rows}


def _feature(name: str, value: object) -> tuple[str, float]:
    if isinstance(value, str):
        name, value = f"{name}={value.strip().casefold()}", 1
    if not (isinstance(name, str) and name.isprintable() and 0 < len(name) <= _LONGEST_NAME):
        raise InputError(f"a context's name and text must be 1 to {_LONGEST_NAME} characters")
    if not (isinstance(value, Real) and -1 <= float(value) <= 1):
        raise InputError(f"the context {name!r} must be text, true, false or a number from -1 to 1")
    return name, float(value)
