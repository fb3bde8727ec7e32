"""Participants whose real agents report to a receiver's database, at times that a test chooses."""

import asyncio
import json
from datetime import UTC, datetime, timedelta

from edge_agent import Agent
from edge_agent.brush.history import Download
from edge_agent.collector import reading as receiver
from edge_agent.collector.access import Role
from edge_agent.collector.coordinator import Coordinator
from edge_agent.collector.formats import Upload
from edge_agent.collector.overview import Assessed
from edge_agent.collector.receive import Arrival, receive
from edge_agent.notify.courier import Courier
from edge_agent.routine.windows import instant, locate, wall_time
from edge_agent.sync.upload import Uploader
from edge_agent.system.http import encode
from edge_agent.system.tokens import tag_of
from tests.helpers import MINE, config
from tests.rig.study import FIRST, in_format_1, live, reading


def days_ago(days):
    """The first window of a kit that then lives that many whole days, and ends before now."""
    return locate(datetime.now(UTC) - timedelta(hours=2))[0] - 2 * days


def researcher(archive, name="Dr Zoë"):
    return Coordinator(archive, "set-up").issue([name], Role.RESEARCHER).tokens[name]


class Kit:
    """Days count from the window `first`. It is given its token as its first day begins."""

    def __init__(self, archive, name="P1", first=FIRST, *, brand="oral-b", token=True, **settings):
        usual = {"participant": name, "probability": 0.5, "notify_command": ["true"]}
        settings = {key: it for key, it in (usual | settings).items() if it is not None}
        self.archive, self.name, self.first = archive, name, first
        self.agent = Agent(config(**{"timing": "usual-offset", "offset_h": 1} | settings))
        self.now = instant(first, 0, self.agent.config.zone)
        self.coordinator = Coordinator(archive, "set-up", lambda: self.now.timestamp())
        self.coordinator.enrol({name: {}})
        self.token = tag_of(self.coordinator.issue([name]).tokens[name]) if token else None
        self.listens = self.carries = False
        if brand:
            self.agent.enrol(MINE, brand)

    def day(self, number):
        return wall_time(self.first + 2 * number).date()

    def live(self, first, stop, *, listens=True, carries=False, chance=1, seed=0, **how):
        """If it `carries` reminders, they go to its real notifiers, as under the daemon."""
        self.listens, self.carries = listens, carries
        self.now = live(
            self, stop - first, seed + first, self.first + 2 * first, chance=chance, **how
        )
        return self

    def __getattr__(self, name):
        return getattr(self.agent, name)

    def listened(self, start, stop):
        if self.listens:
            self.agent.listened(start + timedelta(hours=self.listens == "partly"), stop)

    def tick(self, now):
        async def carry():
            courier = Courier(self.agent, lambda: now, failed=lambda _: None)
            for reminder in reminders:
                courier.post(reminder)
            courier.advance()
            await asyncio.gather(*courier.under_way.values())

        if (reminders := self.agent.tick(now)) and self.carries:
            asyncio.run(carry())
        return reminders

    def battery(self, percent):
        self.agent.add_history(MINE, Download(5, battery=percent), self.now)
        return self

    def wait(self, **span):
        self.now += timedelta(**span)
        return self

    def sync(self, *, clock=None, released=False):
        """`clock` is the kit's own reading, if that is not the true time."""
        now = self.now.timestamp()
        for body in Uploader(self.agent, clock or reading(self.now)).uploads(everything=True):
            body = json.loads(encode(body))
            upload = Upload(**in_format_1(body) if released else body)
            with self.archive.transaction() as db:
                receive(db, [Arrival(self.name, self.token, upload, now)], now)
        return self

    def assessed(self, **options):
        standing = receiver.participant(self.archive, self.name).standing
        return Assessed.of(standing, self.now.timestamp(), **options)

    def said(self, **options):
        """Each concern's evidence, by its code."""
        found = self.assessed(**options).findings
        return {it.concern.code: " ".join(it.evidence.split()) for it in found}

    def codes(self, **options):
        return list(self.said(**options))


def add_conflict(kit, stop):
    """A second kit is used beside it on its last two days, and all their draws differ."""
    spare = Kit(kit.archive, kit.name, kit.first + 2 * (stop - 2), probability=0.6)
    return spare.live(0, 2, seed=7).sync()
