"""Works on a log until it is killed, and says what it has been told is saved.

Each line of input forks one such worker, so that 200 of them need not each load numpy.
"""

import os
import sys
from datetime import UTC, datetime, timedelta
from itertools import count

from edge_agent import Brushing
from edge_agent.brush.history import Download, Record
from tests.helpers import IDLE, MINE, RUNNING, frame
from tests.rig.kit import open_agent

BATCH = 25


def day(number):
    return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=number)


def say(*words):
    os.write(1, f"{' '.join(map(str, words))}\n".encode())


def work(home, first):
    agent = open_agent(home)
    say("ready", os.getpid())
    for number in count(first):
        morning = day(number) + timedelta(hours=9)
        say("day", number)
        agent.hear(MINE, frame(RUNNING, 60), morning + timedelta(seconds=60))
        agent.hear(MINE, frame(IDLE, 100), morning + timedelta(seconds=100))
        say("heard", number)
        stamp = number * 86400
        download = Download(stamp + 900, records=[Record(stamp, number, 101)], whole=True)
        agent.add_history(MINE, download, morning + timedelta(seconds=900))
        say("fetched", number)
        agent.add_brushings(
            Brushing(morning + timedelta(minutes=30 + 5 * n), 7) for n in range(BATCH)
        )
        say("imported", number)
        for reminder in agent.tick(morning.replace(hour=22)):
            say("reminded", reminder.window)


if __name__ == "__main__":
    for line in sys.stdin:
        if not (worker := os.fork()):
            try:
                work(sys.argv[1], int(line))
            finally:
                os._exit(1)
        say("ended", os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1]))
