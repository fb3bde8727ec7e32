"""One person's log."""

import json
import math
from datetime import tzinfo

from sqlite_utils import Database

from edge_agent.clock.trust import ClockChange, ClockEpoch, ClockReading, Trust, assess_clock
from edge_agent.store.alarms import Alarms
from edge_agent.store.brushes import Brushes
from edge_agent.store.brushings import Brushings
from edge_agent.store.context import Context
from edge_agent.store.decisions import Decisions
from edge_agent.store.deliveries import Deliveries
from edge_agent.store.outbox import Outbox
from edge_agent.store.tables import Tables
from edge_agent.store.windows import Windows


class Store(Tables):
    """Its parts, and the one thing that cuts across them all: a change of the clock."""

    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self.windows = Windows(db)
        self.brushings = Brushings(db, self.windows)
        self.brushes = Brushes(db, self.brushings, self.windows)
        self.decisions = Decisions(db, self.windows)
        self.deliveries = Deliveries(db, self.decisions, self.windows)
        self.outbox = Outbox(db)
        self.context = Context(db)
        self.alarms = Alarms(db)

    def seed(self, fresh: str) -> str:
        self._run("insert or ignore into device values (1, ?)", [fresh])
        return self._value("select seed from device")

    def epoch(self) -> ClockEpoch | None:
        row = self._run("select stretch from clock").fetchone()
        if row is None:
            return None
        fields = json.loads(row[0])
        return ClockEpoch(**fields | {"trust": Trust(fields["trust"])})

    def judge_clock(self, reading: ClockReading) -> ClockChange:
        reached = [brush.reached_at or 0 for brush in self.brushes.all()]
        latest = max(self.windows.listening.until() or 0, self.decisions.latest_time(), *reached)
        return assess_clock(self.epoch(), reading, latest)

    def follow_clock(self, reading: ClockReading, zone: tzinfo) -> ClockEpoch:
        """Re-date what can be. Returns the epoch that we are now in."""
        last, (epoch, fresh, shift_s) = self.epoch(), self.judge_clock(reading)
        if last and fresh:
            if last.is_believed:
                self.brushings.confirm()
            self.brushings.orphan(last.floor, zone)
            self.brushes.fix_times()
            self.brushings.widen_orphans(epoch.began_at - epoch.floor, zone)
        elif last and (shift_s or last.trust is Trust.WRONG):
            self.brushings.shift(shift_s, zone, still_wrong=epoch.trust is Trust.WRONG)
            self.brushings.widen_orphans(epoch.began_at - last.began_at, zone)
            if last.trust is Trust.UNCONFIRMED:  # under a wrong clock, only brushings are logged
                self._shift_rest(last.began_at, shift_s, zone)
        if last and epoch.trust is not Trust.WRONG:
            self._clear_future(reading.now.timestamp(), zone)
        if epoch.after_doubt and (fresh or shift_s):
            self.decisions.doubt_last_sent(epoch.floor, epoch.began_at - epoch.floor)
        if epoch.trust is Trust.CONFIRMED:
            self.brushings.confirm()
            self.brushes.fix_times()
        self._run("insert or replace into clock values (1, ?)", [json.dumps(epoch._asdict())])
        return epoch

    def _shift_rest(self, since: float, by_s: float, zone: tzinfo) -> None:
        windows = self.windows
        for start, stop in windows.remove_span(windows.listening, since, math.inf, zone):
            windows.add_span(windows.listening, start + by_s, stop + by_s, zone)
        opens = self._run("select window_id, at from app_opens where at >= ?", [since]).fetchall()
        self._run("delete from app_opens where at >= ?", [since])
        for window, at in opens:
            windows.settle([window], zone)
            windows.add_app_open(at + by_s, zone)
        self.decisions.shift(since, by_s, zone)
        self.brushes.shift(by_s, zone)

    def _clear_future(self, now: float, zone: tzinfo) -> None:
        for spans in (self.windows.listening, self.windows.downloaded, self.windows.doubtful):
            self.windows.remove_span(spans, now, math.inf, zone)
        self.brushings.doubt_future(now, zone)
        self.decisions.set_aside_after(now, zone)
