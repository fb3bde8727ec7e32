"""The paired brushes."""

import json
from dataclasses import asdict

from edge_agent.brush.history import Cursor
from edge_agent.brush.paired import Brush
from edge_agent.errors import InputError
from edge_agent.store.tables import Tables


class Brushes(Tables):
    def all(self) -> list[Brush]:
        return [_brush(*row) for row in self._run("select address, brand, state from brushes")]

    def get(self, address: str) -> Brush:
        for brush in self.all():
            if brush.address == address.upper():
                return brush
        raise InputError(
            f"{address} is not a paired brush; `edge-agent status` lists those that are"
        )

    def put(self, brush: Brush) -> None:
        state = asdict(brush)
        state["provisional"] = state.pop("unconfirmed")
        row = state.pop("address"), state.pop("brand"), json.dumps(state)
        self._run("insert or replace into brushes values (?, ?, ?)", row)

    def forget(self, address: str) -> None:
        self._run("delete from brushes where address = ?", [self.get(address).address])


def _brush(address: str, brand: str, state: str) -> Brush:
    fields = json.loads(state)
    fields["cursor"] = Cursor(*fields.get("cursor", ()))
    fields["unconfirmed"] = tuple(fields.pop("provisional", ()))
    return Brush(address, brand, **fields)
