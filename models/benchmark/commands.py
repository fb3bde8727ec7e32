"""Each command and public call, with little history and with much. All inputs are simulated."""

import json
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median

from edge_agent import Agent, Brushing, Companion, Config
from edge_agent.bridge import call
from edge_agent.config.checks import BEST
from edge_agent.routine.windows import instant, locate
from models.benchmark.tools import USUAL, Cost, Device, best_of, duration, side_by_side
from models.common.tables import table


def start_up(folder: Path) -> str:
    device = Device(folder)
    device.agent("init", *USUAL)
    device.agent("import", device.history(3650)[0])
    device.agent("status")
    programs = {
        "Importing numpy and sqlite-utils": ["-c", "import numpy, sqlite_utils"],
        "`status`, with ten years": ["-m", "edge_agent", "status"],
        "`--help`, which runs without numpy": ["-m", "edge_agent", "--help"],
    }
    seconds = side_by_side(15, *(partial(device.python, *words) for words in programs.values()))
    Device(folder / "bare", "numpy").agent("--help")
    timed = zip(programs, seconds, strict=True)
    rows = [[name, duration(own), f"{own / seconds[0]:.2f}"] for name, own in timed]
    return table(rows, ["A whole process", "Time", "Ratio"])


def growth(folder: Path) -> str:
    small, large = (dict(_heavy_work(Device(folder / str(days)), days)) for days in (365, 3650))
    rows = []
    for name, one, ten in zip(small, small.values(), large.values(), strict=True):
        costs = [f"{duration(it.seconds)}, {it.megabytes:.0f} MB" for it in (one, ten)]
        rows.append([name, *costs, f"{ten.seconds / one.seconds:.1f}"])
    return table(rows, ["Beyond start-up", "One year", "Ten years", "Time, ratio"])


def calls(folder: Path) -> str:
    weeks, years = (dict(_everything(Device(folder / str(days)), days)) for days in (70, 3650))
    rows = [[name, duration(weeks[name]), duration(years[name])] for name in weeks]
    return table(rows, ["", "Ten weeks of history", "Ten years"])


def _heavy_work(device: Device, days: int) -> Iterator[tuple[str, Cost]]:
    events, _ = device.history(days)
    device.agent("init", *USUAL)
    yield "`import`", device.cost(f"cli('import', {str(events)!r})")
    device.agent("status")
    late = f"""
with Agent.open({str(device.home)!r}) as agent:
    agent.add_brushing(datetime.now(UTC) - timedelta({days + 2}))
    agent.upcoming(datetime.now(UTC))"""
    yield "A late brushing, before all the others", device.cost(late)
    out = str(device.folder / "out")
    yield "`report`, of it all", device.cost(f"cli('report', '--days', '{days}', '--out', {out!r})")
    yield "`replay`", device.cost(f"cli('replay', {str(events)!r})")


def _everything(device: Device, days: int) -> Iterator[tuple[str, float]]:
    events, times = device.history(days)
    yield "`init`", device.agent("init", *USUAL)
    yield "`import`", device.agent("import", events)
    yield "`status`, first after the import", device.agent("status")
    lines = "status", "log --json", "tick", "add", "audit", "backup", "clock"
    settings = "pause --days 1", "resume", "set policy learned"
    for line in lines + settings:
        yield f"`{line}`", device.agent(*line.split())
    yield "`status`, first under that policy", device.agent("status")
    for name in ("report", "export"):
        yield f"`{name} --out`", device.agent(name, "--out", device.folder / name)
    yield "`delete`, of the first", device.agent("delete", times[0].isoformat())

    now = datetime.now(UTC)
    with Agent.open(device.home) as agent:
        agent.tick(now)
        work: dict[str, Callable[[], object]] = {
            "`tick`, nothing due": partial(agent.tick, now),
            "`next_wake`": partial(agent.next_wake, now),
            "`upcoming`": partial(agent.upcoming, now),
            "`day_series`": partial(agent.day_series, now),
            "`brushings`, all": agent.brushings,
            "`summaries`, all": partial(agent.summaries, now),
        }
        yield from ((f"Agent's {name}", best_of(3, each)) for name, each in work.items())
    with Companion(device.home) as companion:
        hours = (now + timedelta(hours=12 * n) for n in count())
        brushed = lambda: companion.brushed(at := next(hours), 120, at)  # noqa: E731
        planning = median(best_of(1, brushed) for _ in range(15))
        yield "Companion's `brushed`, planning a week", planning
    request = json.dumps({"call": "schedule", "now": next(hours).isoformat()})
    yield "`schedule` through JSON", best_of(5, partial(call, str(device.home), request))
    with Agent(Config("UTC", "07:30", "22:00", **BEST)) as agent:
        agent.add_brushings(Brushing(time.replace(tzinfo=UTC)) for time in times)
        agent.tick(now)
        seconds, coming = [], locate(now)[0] + 2
        for window in range(coming, coming + 56):
            agent.add_brushing(instant(window - 1, 5, UTC))
            seconds.append(best_of(1, partial(agent.tick, instant(window, 0, UTC))))
        yield "A decision with `--best`, in memory", median(seconds)
