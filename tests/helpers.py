import asyncio
import os
import random
import shutil
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from edge_agent import Config
from edge_agent.config.home import Home
from edge_agent.decide.when.choose import planner_for
from edge_agent.forecast.bundle import default_bundle
from edge_agent.forecast.fallback import assemble
from edge_agent.forecast.runtime import no_runtime

ROOT = Path(__file__).parent.parent
MINE, NEIGHBOURS = "AA:BB:CC:00:00:01", "AA:BB:CC:00:00:02"
IDLE, RUNNING, MENU, PAUSED, SUMMARY = 2, 3, 8, 9, 10
CHARGER = bytes([2, 0xA2, *range(12)])


def frame(state, timer_s, *, flags=0x32, mode=0, protocol=8):
    payload = bytes([protocol, 54, 82, state, flags, *divmod(timer_s, 60), mode, 1, 0, 4])
    return payload[:9] if protocol == 1 else payload


def config(**settings):
    return Config(
        **{"timezone": "Europe/London", "morning": "07:30", "evening": "22:00"} | settings
    )


def planner_with(**settings):
    chosen, bundle = config(**settings), default_bundle()
    forecaster, _ = assemble(bundle, chosen.forecaster, no_runtime)
    return planner_for(chosen, forecaster, bundle.offsets)


def set_up_due(home, **settings):
    """A person for whom it is about 20:00, and whose reminder is due now."""
    now = datetime.now(UTC)
    zone = f"Etc/GMT{(now.hour - 20 + 12) % 24 - 12:+}"
    stated = {"timezone": zone, "morning": "07:30", "evening": f"20:{now:%M}", "timing": "usual"}
    Home(home).configure(stated | settings)


def local(text, zone="Europe/London"):
    return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(zone))


def run_until(agent, now, stop):
    """Ticks as a host would. Returns each reminder with the time it went out."""
    sent = []
    while now.timestamp() <= stop.timestamp():
        sent += [(now, reminder) for reminder in agent.tick(now)]
        now = agent.next_wake(now)
    return sent


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def real_data(name):
    folder = os.environ.get("EDGE_AGENT_DATA")
    if not (folder and Path(folder, name).exists()):
        missing(f"the real data {name} is not in $EDGE_AGENT_DATA")
    return Path(folder, name)


def need_program(name):
    """Its path. Debian keeps servers off an ordinary user's PATH."""
    places = [os.environ["PATH"], "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    return shutil.which(name, path=os.pathsep.join(places)) or missing(f"{name} is not installed")


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


def routine(seed, days=30):
    rng = random.Random(seed)
    return sorted(
        datetime(2025, 3, 1) + timedelta(days=day, minutes=round(rng.gauss(hour * 60, 60)))
        for day in range(days)
        for hour in (9, 23.5)
        if rng.random() < 0.85
    )


def write_events(path, people):
    rows = [f"{name},{time.isoformat()}" for name, times in people.items() for time in times]
    path.write_text("\n".join(["participant,timestamp", *rows]))
    return path
