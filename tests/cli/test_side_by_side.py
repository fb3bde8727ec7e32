"""Commands that run at once, as real processes."""

import subprocess
import sys
from datetime import date

import pytest

from edge_agent import Agent
from edge_agent.config.home import Home
from tests.helpers import ROOT

TIMES = "--timezone UTC --morning 07:00 --evening 21:00"
# Each loads first and then waits for a line, so that they really overlap.
_WORKER = """
import sys, tomlkit, edge_agent.agent.backups, edge_agent.service.household
from click.testing import CliRunner
from edge_agent.cli import main
print(flush=True)
for line in sys.stdin:
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    print(result.exit_code, flush=True)
"""


@pytest.fixture
def at_once():
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": ROOT}
    workers = [subprocess.Popen([sys.executable, "-c", _WORKER], **options) for _ in range(3)]

    def run(*commands):
        for worker, command in zip(workers, commands, strict=True):
            print(command, file=worker.stdin, flush=True)
        return [int(worker.stdout.readline()) for worker in workers]

    for worker in workers:
        worker.stdout.readline()
    yield run
    for worker in workers:
        worker.communicate()


def test_no_change_of_settings_is_lost(person, home, at_once):
    for day in range(1, 13):
        pauses = (f"pause --from 2090-0{month}-{day:02} --days 1" for month in (1, 2))
        assert at_once(f"set title T{day}", *pauses) == [0, 0, 0]
        routines = (f"routine {name} --morning 16:{day:02} --evening 08:00" for name in "ab")
        assert at_once(f"set participant P{day}", *routines) == [0, 0, 0]
        saved = Home(home).config()
        assert (saved.title, saved.participant) == (f"T{day}", f"P{day}")
        assert len(saved.coming_pauses(date.today())) == 2 * day
        assert [it["morning"] for it in saved.routines.values()] == [f"16:{day:02}"] * 2


def test_people_who_are_set_up_at_once_each_get_a_folder(home, at_once):
    for _ in range(4):
        assert at_once(*(f"init --person {name} {TIMES}" for name in "abc")) == [0, 0, 0]
        assert sorted(each.name for each in Home(home).everyone()) == ["a", "b", "c"]
        assert at_once(*(f"erase --person {name} --yes" for name in "abc")) == [0, 0, 0]


def test_backups_and_restores_survive_each_other(person, cli, home, at_once):
    cli("add", "2025-03-04 21:00")
    assert at_once("backup", "backup", "backup") == [0, 0, 0]
    assert len(list(home.glob("backups/agent-*.db"))) == 3
    for _ in range(6):
        assert at_once("backup", "restore", "backup") == [0, 0, 0]
    for path in (home / "agent.db", *home.glob("backups/*")):
        with Agent(Home(home).config(), path) as agent:
            assert len(agent.brushings()) == 1


def test_a_brushing_logged_beside_a_restore_is_kept(person, cli, home, at_once):
    cli("backup")
    for day in range(1, 9):
        adds = [f"2025-03-{day:02} {hour}:00" for hour in (10, 21)]
        assert at_once("restore", *(f"add {it}" for it in adds)) == [0, 0, 0]
        kept = set()
        for path in (home / "agent.db", *home.glob("backups/replaced-*.db")):
            with Agent(Home(home).config(), path) as agent:
                agent.check_database()
                kept |= {f"{it.start:%F %H:%M}" for it in agent.brushings()}
        assert kept >= set(adds)


def test_nothing_outlives_an_erasure_that_ran_beside_it(cli, home, at_once):
    cli("init", *TIMES.split())
    for other in ["backup", "add", "status", "restore --empty", "set title T"] * 3:
        cli("init", "--person", "sam", *TIMES.split())
        assert at_once("erase --yes --person sam", f"{other} --person sam", "tick")[0] == 0
        assert not [path for path in (home / "people").rglob("*") if path.is_file()]
