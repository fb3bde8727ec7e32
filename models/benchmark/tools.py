"""What the benchmark's parts share."""

import compileall
import os
import subprocess
import sys
import timeit
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

import edge_agent
from edge_agent.files.table import write_table
from edge_agent.routine.windows import locate, wall_time
from models.common.synthetic import STEADY, synthetic_cohort

USUAL = "--timezone", "UTC", "--morning", "07:30", "--evening", "22:00"


class Cost(NamedTuple):
    seconds: float
    megabytes: float


class Device:
    """Runs Python as it would be on a device, where sqlite-utils finds no pandas to import."""

    def __init__(self, folder: Path, *absent: str) -> None:
        self.folder, hidden = folder, folder / "absent"
        hidden.mkdir(parents=True)
        compileall.compile_dir(Path(edge_agent.__file__).parent, quiet=1)  # as pip does
        for name in ("pandas", *absent):
            (hidden / f"{name}.py").write_text("raise ImportError('it is not installed')")
        self.home = folder / "home"
        places = {"PYTHONPATH": str(hidden), "EDGE_AGENT_HOME": str(self.home)}
        self.environment = os.environ | places

    def start(self, *words: object) -> "subprocess.Popen[str]":
        command = [sys.executable, *map(str, words)]
        return subprocess.Popen(command, env=self.environment, stdout=subprocess.PIPE, text=True)

    def python(self, *words: object) -> str:
        with self.start(*words) as process:
            output, _ = process.communicate()
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        return output

    def agent(self, *words: object) -> float:
        """How long the command took."""
        return best_of(1, lambda: self.python("-m", "edge_agent", *words))

    def cost(self, program: str) -> Cost:
        """Its time and its peak memory, beyond those of importing the package's modules."""
        return Cost(*map(float, self.python("-c", _METER.format(program)).split()[-2:]))

    def history(self, days: int) -> tuple[Path, list[datetime]]:
        """A file of one simulated person's brushings, up to yesterday."""
        hours = synthetic_cohort(STEADY, 1, days, np.random.default_rng(1)).first[0]
        first = locate(datetime.now(UTC))[0] // 2 * 2 - 2 * days
        times = [wall_time(first + n, hour) for n, hour in enumerate(hours) if not np.isnan(hour)]
        path = self.folder / "events.csv"
        write_table(path, ["participant", "timestamp"], [("a", it) for it in times])
        return path, times


_METER = """
import edge_agent.cli, edge_agent.hosts.replay, edge_agent.report.person, onnxruntime
from datetime import *
from time import perf_counter
from edge_agent import Agent
def cli(*words): edge_agent.cli.main(list(words), standalone_mode=False)
def peak(): return int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) / 1024
before, began = peak(), perf_counter()
{}
print(perf_counter() - began, peak() - before)
"""


def best_of(repeats: int, work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, repeat=repeats, number=1))


def side_by_side(repeats: int, *works: Callable[[], object]) -> list[float]:
    """Each one's best time. They take turns, so that a slow spell slows them all."""
    return np.min([[best_of(1, work) for work in works] for _ in range(repeats)], 0).tolist()


def duration(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{seconds * 1e6:.3g} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.1f} s"
