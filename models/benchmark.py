"""Speed, measured beside the alternative in the same run. All inputs are simulated."""

import math
import platform
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from river.linear_model import BayesianLinearRegression

from edge_agent import Agent, Brushing, Config
from edge_agent.files.table import write_table
from edge_agent.forecast.bundle import default_bundle
from edge_agent.routine.windows import instant, locate, wall_time
from edge_agent.settings import BEST
from models.forecasts import forecasts
from models.synthetic import STEADY, TRIAL_LIKE, synthetic_cohort
from models.tables import table

_RIVER_PEOPLE = 69  # a loop's rate does not depend on how many people it is given


def run_benchmark(show: Callable[[str], None]) -> None:
    show(f"Python {platform.python_version()}, numpy {np.__version__}, {platform.machine()}\n")
    show(table(list(_regression()), ["People", "Ours, windows/s", "river, windows/s", "Ratio"]))
    with tempfile.TemporaryDirectory() as folder:
        weeks, years = (dict(_person(Path(folder, str(days)), days)) for days in (70, 3650))
        rows = [[name, _duration(weeks[name]), _duration(years[name])] for name in weeks]
    show("\n" + table(rows, ["", "Ten weeks of history", "Ten years"]))


def _regression() -> Iterator[list[str]]:
    """Both forecast a mean and an sd, then learn, in every window, from the same features."""
    regression = default_bundle().regression
    for people in (1, 69, 690, 6900):
        cohort = synthetic_cohort(TRIAL_LIKE, people, 70, np.random.default_rng(1))
        features, hours = cohort.features(), cohort.first
        design = regression.design(features[:_RIVER_PEOPLE])
        streams = [
            [(dict(enumerate(x)), y) for x, y in zip(rows, own, strict=True)]
            for rows, own in zip(design.tolist(), hours.tolist(), strict=False)
        ]
        ours = hours.size / _best_of(5, partial(forecasts, regression, features, hours))
        theirs = design[..., 0].size / _best_of(5, partial(_river_loop, streams))
        yield [f"{people:,}", f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.1f}"]


def _river_loop(streams: list[list[tuple[dict[Any, float], float]]]) -> None:
    for stream in streams:
        model = BayesianLinearRegression()
        for x, y in stream:
            model.predict_dist_one(x)
            if not math.isnan(y):
                model.learn_one(x, y)


def _person(home: Path, days: int) -> Iterator[tuple[str, float]]:
    def command(*words: object) -> float:
        call = [sys.executable, "-m", "edge_agent", "--home", *map(str, (home, *words))]
        return _best_of(1, lambda: subprocess.run(call, check=True, capture_output=True))

    cohort = synthetic_cohort(STEADY, 1, days, np.random.default_rng(1))
    now = datetime.now(UTC)
    first = locate(now)[0] // 2 * 2 - 2 * days
    hours = [(step, hour) for step, hour in enumerate(cohort.first[0]) if not np.isnan(hour)]
    times = [wall_time(first + step, hour) for step, hour in hours]
    events = home.with_suffix(".csv")
    write_table(events, ["participant", "timestamp"], [("a", time) for time in times])

    command("init", "--timezone", "UTC", "--morning", "07:30", "--evening", "22:00")
    yield "`--help`", command("--help")
    yield "`import`", command("import", events)
    yield "`status`, first after the import", command("status")
    yield "`status`", command("status")
    yield "`log --json`", command("log", "--json")
    for words in (["report", "--days", days], ["export"], ["sync"]):
        yield f"`{words[0]} --out`, of it all", command(*words, "--out", home / "out")
    yield "`delete`, of the first", command("delete", times[0].isoformat())
    yield "`backup`", command("backup")
    yield "`replay`", command("replay", events)
    with Agent.open(home) as agent:
        agent.enrol("BRUSH")
        agent.tick(now)
        running = [bytes([8, 54, 82, 3, 0, *divmod(s, 60), 0, 0, 0, 4]) for s in range(300)]
        frames = iter([(frame, now + timedelta(seconds=s)) for s, frame in enumerate(running)])
        yield (
            "`hear`, a running frame",
            _best_of(3, lambda: agent.hear("BRUSH", *next(frames)), 100),
        )
        yield "`tick`, nothing due", _best_of(3, lambda: agent.tick(now), 100)
        yield "`upcoming`", _best_of(3, lambda: agent.upcoming(now), 10)
        agent.add_brushing(times[0].replace(tzinfo=UTC) - timedelta(days=1))
        tomorrow = now + timedelta(days=1)
        yield (
            "`tick`, after a brushing added at the start",
            _best_of(1, lambda: agent.tick(tomorrow)),
        )
    with Agent(Config("UTC", "07:30", "22:00", **BEST)) as agent:
        agent.add_brushings(Brushing(time.replace(tzinfo=UTC)) for time in times)
        agent.tick(now)
        seconds = []
        for window in range(first + 2 * days + 2, first + 2 * days + 58):
            agent.add_brushing(instant(window - 1, 5, UTC))
            seconds.append(_best_of(1, partial(agent.tick, instant(window, 0, UTC))))
        yield "A decision with `--best`, in memory: median of 56", median(seconds)


def _best_of(repeats: int, work: Callable[[], object], calls: int = 1) -> float:
    return min(timeit.repeat(work, repeat=repeats, number=calls)) / calls


def _duration(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 1 else f"{seconds:.1f} s"
