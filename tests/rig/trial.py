"""A seeded 135-day field trial: `python -m tests.rig.trial --seeds 1000`.

A brushing's mode carries its serial number. Nothing in the agent matches by mode, so every row
of the log can be traced to the brushing that it came from.
"""

import asyncio
import logging
import random
import re
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

import click

from edge_agent.routine.brushing import LATEST
from edge_agent.routine.windows import Outcome, locate
from edge_agent.service.scanner import ScanTimeouts
from tests.rig.fast import EPOCH, run_fast, true_time
from tests.rig.handles import OralB, Session, Sonicare
from tests.rig.kit import DAY, HOUR, Kit, until

DAYS = 135
END = EPOCH + DAYS * DAY
FAULTS = ("lost", "counted twice", "reminders doubled", "errors")
UNMARKED = "unmarked, and over 15 min out"
_SLOW_WATCHDOG = ScanTimeouts(silence=HOUR, longest_silence=4 * HOUR, save_every=4 * HOUR)


class Truth(NamedTuple):
    start: float
    session: Session


class Person:
    def __init__(self, kit, name, rng):
        self.kit, self.name, self.rng = kit, name, rng
        address, kind = f"AA:BB:CC:00:00:0{len(name)}", rng.choice([1, 2, 3, 4, 6, 7, 8, "k", "s"])
        if isinstance(kind, int):
            self.handle = OralB(true_time, kind, address)
        else:
            self.handle = Sonicare(true_time, kind == "k", address)
        self.handle.drift = rng.uniform(-1e-4, 1e-4)
        self.handle.set_clock(rng.choice([1000, 820_000_000]))
        self.zone = ZoneInfo(rng.choice(["Europe/London", "America/New_York", "Asia/Tokyo"]))
        self.loss, self.away_until = rng.choice([0.1, 0.5, 0.8]), 0
        self.truths, self.owed = [], set()
        kit.add_person(name, self.handle, self.zone.key)

    async def live(self):
        rng = self.rng
        midnight = datetime(2026, 2, 3, tzinfo=self.zone).timestamp()
        for day in range(DAYS - 3):
            if rng.random() < 0.02:
                self.away_until = true_time() + rng.uniform(2, 20) * DAY
            if rng.random() < 0.006:  # a flat battery, or the app sets the clock
                self.handle.set_clock(rng.choice([10, self.handle.clock() + HOUR, 830_000_000]))
            for hour in (7.5, 22):
                await until(midnight + day * DAY + rng.gauss(hour, 0.7) * HOUR)
                for _ in range(rng.choices([0, 1, 2], [10, 87, 3])[0]):
                    await self.brush()
        await until(END + DAY)
        self.handle.refusal = self.handle.drops_after = None
        await self.rest(0, seconds=900, loss=0)

    async def brush(self):
        rng, handle, serial = self.rng, self.handle, len(self.truths) % 251
        away, app_has_it = true_time() < self.away_until, rng.random() < 0.15
        loss = 1 if away or app_has_it else self.loss
        handle.refusal = "no" if away or app_has_it or rng.random() < 0.2 else None
        handle.drops_after = rng.choice([None, None, None, rng.randint(1, 40)])
        duration_s = rng.choice([120, 120, rng.randint(20, 200)])
        pause_at, pause_s = rng.randint(1, duration_s), rng.choice([0, 0, rng.randint(3, 25)])
        start, handle.mode, sonicare = true_time(), serial, isinstance(handle, Sonicare)
        handle.running, timer_s = True, 0
        if sonicare:
            handle.switch(True)
        while timer_s < duration_s:
            step_s = min(rng.randint(5, 10), duration_s - timer_s)
            await asyncio.sleep(step_s + pause_s * (timer_s < pause_at <= timer_s + step_s))
            timer_s += step_s
            if sonicare:
                handle.count(timer_s)
            self.advertise(timer_s, loss)
        handle.running = False
        self.truths.append(Truth(start, handle.remember(start, duration_s, serial)))
        if sonicare:
            handle.switch(False)
        elif rng.random() < 0.1:
            stale = [handle.record(each) for each in handle.memory[1:2]]
            handle.bad_replies = {rng.randint(0, 2): [rng.choice([*stale, b"\xff\2" + bytes(18)])]}
        if app_has_it and not away:
            handle.refusal = None
        await self.rest(duration_s, rng.choice([45, 60, 120]), 1 if away else self.loss)

    async def rest(self, timer_s, seconds, loss):
        for second in range(0, seconds, 15):
            self.advertise(timer_s * (second < 30), loss)
            await asyncio.sleep(15)
        self.kit.beat()

    def advertise(self, timer_s, loss):
        if self.rng.random() >= loss:
            handle = self.handle
            payload = isinstance(handle, OralB) and handle.payload(timer_s, handle.mode)
            self.kit.air.advertise(handle, payload)
        # Once the agent says that it has read everything, all that the brush held is owed.
        _, brush = self.kit.household.brushes.get(self.handle.address, (None, None))
        if brush and self.handle.memory and brush.cursor.mark:
            stamp = int(brush.cursor.mark.partition("/")[0])
            if stamp == self.handle.memory[0].stamp:
                self.owed.update(self.handle.memory)

    def audit(self, tally):
        with self.kit.agent(self.name) as agent:
            agent.check_database()
            rows, windows = agent.brushings(), agent.summaries(LATEST - timedelta(1))
        owed = self.owed | set(self.handle.memory)
        logged = Counter(row.raw_mode for row in rows)
        tally["brushings"] += len(self.truths)
        tally["logged"] += len(rows)
        tally["still held by the brush"] += len(owed)
        tally["lost"] += (Counter(each.mode for each in owed) - logged).total()
        tally["counted twice"] += (logged - Counter(it.session.mode for it in self.truths)).total()
        tally["with figures from its memory"] += sum(row.stored for row in rows)
        tally["marked time uncertain"] += sum(row.time_uncertain for row in rows)
        for row in rows:
            starts = (it.start for it in self.truths if it.session.mode == row.raw_mode)
            is_out = min(abs(row.start.timestamp() - start) for start in starts) > 900
            tally["over 15 min out"] += is_out
            tally[UNMARKED] += is_out and not row.time_uncertain
        brushed = {self.window(truth.start) for truth in self.truths}
        missed = [it for it in windows if it["outcome"] is Outcome.MISSED]
        wrongly = [it for it in missed if it["window"] in brushed]
        tally["windows called missed"] += len(missed)
        tally["windows wrongly called missed"] += len(wrongly)
        tally["of those, unmarked"] += sum("clock_unchecked" not in it for it in wrongly)
        sent = [each for each in self.kit.sent if each.name == self.name]
        tally["reminders"] += len(sent)
        tally["reminders on a clock over 15 min out"] += sum(
            abs(it.clock_error_s) > 900 for it in sent
        )
        # Two in one true window count too, unless the second was timed by a clock that was out.
        again = sum(
            self.window(first.at.timestamp()) == self.window(second.at.timestamp())
            for first, second in pairwise(each for each in sent if not each.reminder.follow_up)
            if abs(second.clock_error_s) <= 900
        )
        named = [each.reminder.id for each in sent if abs(each.clock_error_s) < DAY]
        tally["reminders doubled"] += again + len(named) - len(set(named))

    def window(self, at):
        return locate(datetime.fromtimestamp(at, self.zone))[0]


async def mishaps(kit, rng, networked):
    while (at := true_time() + rng.expovariate(1 / (3 * DAY))) < END - 3 * DAY:
        # Half of them strike about brushing time in London.
        await until(rng.choice([at, (at // DAY + 1) * DAY + rng.gauss(22, 0.5) * HOUR]))
        kind = rng.choice(["crash", "restart", "power", "power", "adapter", "stall", "step"])
        if kind in ("crash", "restart"):
            await kit.stop(cleanly=kind == "restart")
            await asyncio.sleep(rng.choice([5, 20, HOUR]))
            kit.start()
        elif kind == "power":
            for _ in range(rng.choice([1, 1, 2])):
                off_s = rng.choice([30, 600, 5 * HOUR, 30 * HOUR]) * rng.uniform(0.5, 1.5)
                await kit.cut_power(off_s, off_s + rng.choice([0, rng.uniform(0, HOUR)]))
                await asyncio.sleep(rng.choice([20, 20, 300, 3 * HOUR, 20 * HOUR]))
        elif kind == "adapter":
            kit.air.power(False)
            await asyncio.sleep(rng.choice([5, 600, 20 * HOUR]))
            kit.air.power(True)
        elif kind == "stall":
            kit.air.scanner = None
        elif networked:
            kit.clock.synchronised = False
            kit.clock.error_s = rng.choice([-400 * DAY, -5 * HOUR, 90, 7 * HOUR, 3 * DAY])
            kit.beat()
            await asyncio.sleep(rng.choice([60, 3 * HOUR, 20 * HOUR]))
        if networked:
            kit.clock.synchronise()
        kit.beat()


class Errors(logging.Handler):
    """asyncio logs what a task raises, and the daemon what a person's work does."""

    count = 0

    def emit(self, record):
        if record.name == "asyncio" or re.search("unexpected|cannot use", record.getMessage()):
            self.count += 1
            logging.lastResort.emit(record)


async def trial(seed, folder):
    rng, networked = random.Random(seed), seed % 4 > 0
    kit = Kit(folder, networked, _SLOW_WATCHDOG)
    names = ["Al", "Bea"][: rng.choice([1, 1, 1, 2])]
    people = [Person(kit, name, random.Random(f"{seed}{name}")) for name in names]
    kit.start()
    await asyncio.gather(mishaps(kit, rng, networked), *(person.live() for person in people))
    await kit.stop()
    tally = Counter()
    for person in people:
        person.audit(tally)
    return tally


def run_trial(seed):
    """Seeds that divide by four never see a network, and have no clock battery."""
    logging.getLogger().addHandler(errors := Errors())
    with tempfile.TemporaryDirectory() as folder:
        tally = run_fast(trial(seed, folder))
    logging.getLogger().removeHandler(errors)
    tally["errors"] = errors.count
    return tally


@click.command()
@click.option("--seeds", default=1000, show_default=True)
@click.option("--first", default=0, show_default=True)
def main(seeds, first):
    totals, numbers = [Counter(), Counter()], range(first, first + seeds)
    with ProcessPoolExecutor() as pool:
        for seed, tally in zip(numbers, pool.map(run_trial, numbers), strict=True):
            totals[seed % 4 == 0].update(tally)
            if faults := {name: tally[name] for name in FAULTS if tally[name]}:
                click.echo(f"seed {seed}: {faults}")
    click.echo(f"{'Simulated':40}{'with network':>14}{'with none':>14}")
    for name in totals[0] | totals[1] | Counter(FAULTS):
        click.echo(f"{name:40}{totals[0][name]:14,}{totals[1][name]:14,}")
    misdated = any(total[UNMARKED] > total["logged"] / 100 for total in totals)
    raise SystemExit(misdated or any(total[name] for total in totals for name in FAULTS))


if __name__ == "__main__":
    main()
