"""Simulated participants, living through a real agent."""

import asyncio
import csv
import random
from datetime import UTC, datetime, timedelta

from edge_agent import Agent, Brushing
from edge_agent.clock.trust import ClockReading, Source
from edge_agent.config.home import Home
from edge_agent.forecast.runtime import no_runtime
from edge_agent.notify.courier import Courier
from edge_agent.report.trial_table import table
from edge_agent.routine.windows import instant, locate, wall_time
from edge_agent.sync.upload import Uploader
from tests.helpers import MINE, config, local

FIRST = locate(datetime(2026, 3, 2, 4))[0]


def reading(now=None):
    return ClockReading(now or datetime.now(UTC), 0, "", Source.NETWORK)


def live(agent, days, seed=0, first=FIRST, effect_s=0, off=(), chance=0.8):
    """A reminder adds `effect_s` to the brushing, on average. In `off` windows nothing runs."""
    rng, zone = random.Random(seed), agent.config.zone
    own_s = rng.gauss(110, 15)
    for window in range(first, first + 2 * days):
        if window - first in off:
            continue
        start, stop = instant(window, 0, zone), instant(window + 1, 0, zone)
        at = instant(window, agent.config.usual_hour(window) + rng.gauss(0, 0.7), zone)
        brushes = rng.random() < chance
        agent.tick(start)
        due = agent.next_wake(start)
        reminded = (not brushes or due < at) and agent.tick(due)
        if brushes:
            duration_s = round(
                own_s + rng.gauss(0, 15) + 20 * (window % 2) + bool(reminded) * effect_s / 0.8
            )
            agent.add_brushings(
                [Brushing(at, duration_s, MINE, "daily", 0, rng.choice([0, 2.5]), duration_s, True)]
            )
        agent.tick(max(due, at))
        agent.listened(start, stop)
    return stop + timedelta(hours=2)


class Day:
    """Each step has a new courier, as after a restart."""

    def __init__(self, **settings):
        self.agent = Agent(config(timing="usual-offset", offset_h=1, **settings))

    def at(self, clock):
        async def step():
            courier = Courier(self.agent, lambda: now)
            for reminder in self.agent.tick(now):
                courier.post(reminder)
            courier.advance()
            await asyncio.gather(*courier.under_way.values())

        now = local(f"2025-03-{clock}")
        asyncio.run(step())
        return {name: each.status for name, each in self.agent.deliveries().latest().items()}


def rows_of(lines):
    """A table's rows, from its text."""
    return list(csv.DictReader("".join(lines).splitlines()))


def as_released(rows, columns):
    """Rows of the trial table, with the released columns as they were in an unavailable row."""
    undone = (
        row | {"treatment": row["drawn"]} | ({} if row["decided"] == "1" else {"probability": "0"})
        for row in rows
    )
    return [dict(list(row.items())[: len(columns)]) for row in undone]


def day(number):
    return wall_time(FIRST + 2 * number).date()


_NEW_IN_FORMAT_2 = {
    *("format", "retracts", "source", "timing", "bundle", "sent_at", "silent", "follow_up_sent_at"),
    *("kit", "last_battery", "last_battery_at", "utc_offset_s", "host", "notifier"),
    *("randomising", "radio"),
}


def in_format_1(it):
    """An upload, or any part of one, as a released kit would have sent it."""
    if isinstance(it, dict):
        old = {name: in_format_1(it[name]) for name in it if name not in _NEW_IN_FORMAT_2}
        return {"format": 1} | old if "log" in it else old
    return list(map(in_format_1, it)) if isinstance(it, list) else it


class StudyKit:
    """A real agent in a trial, with its own home and its own clock. Days count from `FIRST`."""

    def __init__(self, folder, url=None, **settings):
        self.home, self.url, self.now = Home(folder), url, instant(FIRST, 0, UTC)
        if not self.home.config_path.exists():
            usual = {"timezone": "Europe/London", "morning": "07:30", "evening": "22:00"}
            self.set(**usual | {"probability": 0.5} | settings)

    def open(self):
        return Agent.open(self.home.folder, runtime=no_runtime)

    def set(self, **settings):
        self.home.configure(settings)
        self.open().close()
        return self

    def connect(self, token):
        return self.set(upstream_url=self.url, upstream_token=token)

    def live(self, first, stop, seed=0, **how):
        with self.open() as agent:
            self.now = live(agent, stop - first, seed + first, FIRST + 2 * first, **how)
        return self

    def idle(self, first, stop):
        """Switched on, where nobody brushes."""
        return self.live(first, stop, chance=0)

    def sync(self):
        with self.open() as agent:
            return Uploader(agent, reading(self.now)).send()

    def uploads(self):
        with self.open() as agent:
            return list(Uploader(agent, reading(self.now)).uploads(everything=True))

    def file(self):
        with self.open() as agent:
            Uploader(agent, reading(self.now)).write(path := self.home.folder / "out.jsonl")
        return path

    def rows(self, name, first=0, stop=999):
        """Its own trial table, of those days."""
        with self.open() as agent:
            summaries = agent.summaries(self.now)
        own = [it for it in summaries if 2 * first <= it["window"] - FIRST < 2 * stop]
        return rows_of(table("trial", [(name, own)]))
