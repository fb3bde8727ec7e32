"""What a host app has said about its person's circumstances."""

import json

from edge_agent.store.tables import Tables


class Context(Tables):
    def put(self, features: dict[str, float], at: float) -> None:
        for name in sorted(features):
            self._run("insert or ignore into context_names (name) values (?)", [name])
        self._run("insert or replace into context values (1, ?, ?)", [at, json.dumps(features)])

    def at(self, now: float, within_s: float) -> dict[str, float]:
        query = "select features from context where abs(at - ?) <= ?"
        row = self._run(query, [now, within_s]).fetchone()
        return json.loads(row[0]) if row else {}

    def names(self) -> list[str]:
        """In the order of their first use, which gives each its place among the features."""
        return self._column("select name from context_names order by place")

    def logged(self, first: int, stop: int) -> dict[int, dict[str, float]]:
        """What it was when each of these windows' reminders fell due."""
        rows = self._run(
            """select window_id, weighing from results
            where window_id >= ? and window_id < ? and weighing is not null""",
            [first, stop],
        )
        return {window: json.loads(weighing)["context"] for window, weighing in rows}
