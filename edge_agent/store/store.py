"""One person's log, table by table. It reads and writes; `edge_agent.agent` holds the rules."""

import json

from sqlite_utils import Database

from edge_agent.clock.trust import ClockEpoch, Trust
from edge_agent.store.alarms import Alarms
from edge_agent.store.brushes import Brushes
from edge_agent.store.brushings import Brushings
from edge_agent.store.context import Context
from edge_agent.store.decisions import Decisions
from edge_agent.store.deliveries import Deliveries
from edge_agent.store.imports import Imports
from edge_agent.store.memberships import Memberships
from edge_agent.store.observations import Observations
from edge_agent.store.outbox import Outbox
from edge_agent.store.sendings import Sendings
from edge_agent.store.tables import Tables
from edge_agent.store.windows import Windows


class Store(Tables):
    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self.brushes = Brushes(db)
        self.observations = Observations(db)
        self.brushings = Brushings(db)
        self.imports = Imports(db)
        self.context = Context(db)
        self.decisions = Decisions(db)
        self.alarms = Alarms(db)
        self.deliveries = Deliveries(db)
        self.windows = Windows(db)
        self.outbox = Outbox(db)
        self.memberships = Memberships(db)
        self.sendings = Sendings(db)

    def seed(self, fresh: str) -> str:
        self._run("insert or ignore into device (id, seed) values (1, ?)", [fresh])
        return self._value("select seed from device")

    def must_regroup(self) -> bool:
        """Whether the brushings were derived by an earlier release's rule."""
        return self._value("select must_regroup from device")

    def regrouped(self) -> None:
        self._run("update device set must_regroup = 0")

    def calendar(self) -> str:
        return self._value("select calendar from device")

    def save_calendar(self, calendar: str) -> None:
        self._run("update device set calendar = ?", [calendar])

    def change_zone(self, zone: str) -> str | None:
        """Returns the one before, if it was another."""
        if (before := self._value("select zone from device")) == zone:
            return None
        self._run("update device set zone = ?", [zone])
        return before

    def epoch(self) -> ClockEpoch | None:
        row = self._run("select stretch from clock").fetchone()
        fields = row and json.loads(row[0])
        return fields and ClockEpoch(**fields | {"trust": Trust(fields["trust"])})

    def save_epoch(self, epoch: ClockEpoch) -> None:
        self._run("insert or replace into clock values (1, ?)", [json.dumps(epoch._asdict())])
