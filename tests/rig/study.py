"""Simulated participants, living through a real agent."""

import asyncio
import random
from datetime import UTC, datetime, timedelta

from edge_agent import Agent, Brushing
from edge_agent.clock.trust import ClockReading, Source
from edge_agent.notify.courier import Courier
from edge_agent.routine.windows import instant, locate
from tests.helpers import MINE, config, local

FIRST = locate(datetime(2026, 3, 2, 4))[0]


def reading(now=None):
    return ClockReading(now or datetime.now(UTC), 0, "", Source.NETWORK)


def live(agent, days, seed=0, first=FIRST, effect_s=0, off=()):
    """A reminder adds `effect_s` to the brushing, on average. In `off` windows nothing runs."""
    rng, zone = random.Random(seed), agent.config.zone
    own_s = rng.gauss(110, 15)
    for window in range(first, first + 2 * days):
        if window - first in off:
            continue
        start, stop = instant(window, 0, zone), instant(window + 1, 0, zone)
        at = instant(window, agent.config.usual_hour(window) + rng.gauss(0, 0.7), zone)
        brushes = rng.random() < 0.8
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
