"""A simulated year of the daemon's work, in a process of its own. It prints each day's cost."""

import asyncio
import json
import os
import random
import sys
from contextlib import closing, redirect_stdout
from datetime import UTC, datetime
from io import StringIO
from pathlib import Path

from edge_agent.brush.history import Download, Record
from edge_agent.clock.system import DeviceClock
from edge_agent.clock.trust import ClockReading, Source
from edge_agent.config.home import Home
from edge_agent.service.household import Household
from edge_agent.service.scanner import ScanTimeouts

SETTINGS = {"timezone": "UTC", "morning": "07:30", "evening": "22:00"}
BRUSH, _BOOT = "AA:BB:CC:00:00:01", datetime(2026, 1, 5, tzinfo=UTC).timestamp()
_STEP_S, _HEARTBEAT_S = 600, 45  # a wake with nothing to do writes nothing, so most are left out


class _FastClock(DeviceClock):
    seconds = 0.0

    def system(self) -> ClockReading:
        now = datetime.fromtimestamp(_BOOT + self.seconds, UTC)
        return ClockReading(now, self.seconds, "boot", Source.NETWORK)

    def uptime_s(self) -> float:
        return self.seconds


async def live(home: Home) -> list[tuple[float, int]]:
    """A day has two brushings, heard and then downloaded, their reminders, and any backup."""
    home.configure(SETTINGS)
    clock, rng, days = _FastClock(home.clock_path), random.Random(0), []
    with closing(Household(home, clock)) as household:
        household.admit(home)
        [person] = household.people.values()
        person.agent.enrol(BRUSH)
        household.refresh()
        saved_s, number = 0, 0
        for day in range(365):
            before, steps = _written(), [round(6 * rng.gauss(hour, 0.4)) for hour in (7.5, 22)]
            for step in range(86400 // _STEP_S):
                clock.seconds = began = day * 86400 + step * _STEP_S
                await household.wake_and_deliver()
                overdue = began - saved_s >= ScanTimeouts().save_every
                if overdue or household.window_ended(saved_s, began):
                    household.listened(saved_s, saved_s := began)
                if step in steps:
                    for second in range(1, 121):
                        clock.seconds = began + second
                        household.hear(BRUSH, oral_b_frame(second, running=second < 120))
                        if second % _HEARTBEAT_S == 0:
                            await household.wake_and_deliver()
                    record = Record(began + 1, number := number + 1, 120)
                    download = Download(began + 121, records=[record], whole=True)
                    household.downloaded(BRUSH, download, clock.seconds)
            household.refresh()
            person.back_up()
            for backup in home.backups_folder.iterdir():  # their age is by the real clock
                os.utime(backup, (aged := backup.stat().st_mtime - 86400, aged))
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            days.append((pages * os.sysconf("SC_PAGESIZE") / 2**20, _written() - before))
    return days


def oral_b_frame(timer_s: int, *, running: bool = True) -> bytes:
    return bytes([6, 50, 107, 3 if running else 2, 0x72, *divmod(timer_s, 60), 0, 1, 0, 4])


def _written() -> int:
    """Whichever is more: what was passed to the system, or the whole blocks that it dirtied."""
    counts = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    return max(int(counts["wchar"]), int(counts["write_bytes"]))


if __name__ == "__main__":
    with redirect_stdout(StringIO()):
        costs = asyncio.run(live(Home(sys.argv[1])))
    print(json.dumps(costs))
