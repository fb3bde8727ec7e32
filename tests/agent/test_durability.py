"""Pulled plugs, full disks, damaged files and older formats."""

import os
import random
import resource
import signal
import sqlite3
import subprocess
import sys
import time
from collections import Counter, defaultdict
from contextlib import closing
from datetime import UTC, datetime

import pytest

from edge_agent import Agent, Brushing
from edge_agent.agent.backups import Backups
from edge_agent.config.home import Home
from edge_agent.errors import StoreError
from tests.helpers import MINE, ROOT, config, set_up_due
from tests.rig.victim import BATCH, day


@pytest.mark.slow
def test_200_kills_leave_a_sound_file_with_all_that_was_acknowledged(home):
    Home(home).configure(
        {"timezone": "UTC", "morning": "07:30", "evening": "22:00", "timing": "usual"}
    )
    with Agent.open(home) as agent:
        agent.enrol(MINE)
    rng, said, last_words = random.Random(0), defaultdict(list, day=[0]), Counter()
    command = [sys.executable, "-m", "tests.rig.victim", home]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": ROOT}
    with subprocess.Popen(command, **pipes) as nursery:
        for _ in range(200):
            print(said["day"][-1], file=nursery.stdin, flush=True)  # it does that day over again
            worker, target = int(nursery.stdout.readline().split()[1]), rng.randint(1, 9)
            for lines, line in enumerate(nursery.stdout, start=1):
                word, number = line.split()
                if word == "ended":
                    break
                said[last_word := word].append(int(number))
                if lines == target:
                    time.sleep(rng.uniform(0, 0.004))
                    os.kill(worker, signal.SIGKILL)
            assert int(number) == -signal.SIGKILL
            last_words[last_word] += 1
            check_log(home / "agent.db", said)
    assert all(last_words[word] for word in ("day", "heard", "fetched", "imported")), last_words


def check_log(path, said):
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("pragma integrity_check").fetchall() == [("ok",)]
        logged = Counter(
            db.execute(
                "select (start - ?) / 86400, duration_s from brushings", [int(day(0).timestamp())]
            )
        )
        sent = {row[0] for row in db.execute("select window_id from results where result = 'sent'")}
        unsettled = """select count(*) from brushings where window_id not in
            (select window_id from windows where outcome = 'brushed')"""
        assert db.execute(unsettled).fetchone() == (0,)
    assert all(logged[number, 100] + logged[number, 101] == 1 for number in said["heard"])
    assert all(logged[number, 101] == 1 for number in said["fetched"])
    assert all(logged[number, 7] == BATCH for number in said["imported"])
    assert all(logged[number, 7] in (0, BATCH) for number in said["day"])
    assert len(set(said["reminded"])) == len(said["reminded"])
    assert sent >= set(said["reminded"])


@pytest.fixture
def logged(person, home):
    with Agent.open(home) as agent:
        agent.add_brushings(Brushing(day(number), 120) for number in range(300))
    return home / "agent.db"


def test_a_full_disk_says_so_and_loses_nothing(logged):
    with Agent(config(), logged) as agent:
        agent._log.connection.db.execute("pragma max_page_count = 1")
        with pytest.raises(StoreError, match="the disk is full"):
            agent.add_brushings(Brushing(day(-number)) for number in range(1, 999))
        assert len(agent.brushings()) == 300


def test_a_backup_that_does_not_fit_leaves_the_older_ones(logged, cli, home):
    cli("backup")
    failed = subprocess.run(
        [sys.executable, "-m", "edge_agent", "backup"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
        capture_output=True,
        text=True,
    )
    assert (failed.returncode, failed.stderr.count("\n")) == (1, 1)
    assert "full" in failed.stderr
    assert [path.name for path in (home / "backups").iterdir()] == ["agent-000001.db"]


def scribble(path):
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 4096 * 4096 - 4096)
        file.write(b"\xff" * 4096)


@pytest.mark.parametrize(
    "mishap",
    [scribble, os.remove, lambda path: os.truncate(path, 0), lambda path: os.truncate(path, 9000)],
)
def test_a_damaged_or_missing_log_is_never_a_fresh_start_and_can_be_restored(logged, cli, mishap):
    pytest.importorskip("bleak")  # for `run`
    cli("backup")
    mishap(logged)
    remains = logged.read_bytes() if logged.exists() else None
    for command in ("run", "backup"):
        assert "edge-agent restore" in cli.refused(command)
    assert remains == (logged.read_bytes() if logged.exists() else None)
    cli("restore")
    assert len(cli.json("log")) == 300
    assert logged.stat().st_mode & 0o777 == 0o600
    assert [path.read_bytes() for path in logged.parent.glob("backups/replaced-*")] == [remains][
        remains is None :
    ]


def test_backups_rotate_and_a_damaged_one_is_passed_over(logged, cli, home):
    backups = Backups(Home(home))
    assert backups.is_due()
    for _ in range(7):
        cli("backup")
    assert not backups.is_due()
    assert [path.stem[-1] for path in backups.newest_first()] == list("76543")
    scribble(backups.newest_first()[0])
    os.truncate(backups.newest_first()[1], 0)
    assert "agent-000005.db" in cli("restore")
    os.utime(backups.newest_first()[0], (0, time.time() + 9e6))  # by a clock that ran ahead
    assert backups.is_due()


def test_restoring_something_else_changes_nothing(logged, cli, tmp_path):
    before = logged.read_bytes()
    assert "has no backup" in cli.refused("restore")
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("create table notes (text)")
    (tmp_path / "text.db").write_text("timestamp\n" * 99)
    for name, cause in [
        ("other.db", "holds no log"),
        ("text.db", "not a database"),
        ("no.db", "No such"),
    ]:
        assert cause in cli.refused("restore", tmp_path / name)
    assert logged.read_bytes() == before
    cli("restore", "--empty")
    assert cli.json("log") == []


def test_a_restore_does_not_repeat_the_reminder_that_its_backup_lacks(home, cli):
    set_up_due(home)
    cli("backup")
    with Agent.open(home) as agent:
        assert agent.tick(datetime.now(UTC))
    cli("restore")
    with Agent.open(home) as agent:
        assert agent.tick(datetime.now(UTC)) == []
