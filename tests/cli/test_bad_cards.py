"""A read-only or full card: a small tmpfs that only the test's own shell can see."""

import json
import shutil
import subprocess
import sys

import pytest

from edge_agent import Agent
from tests.helpers import MINE, ROOT, need_program, set_up_due

RELEASED = ROOT / "tests" / "fixtures" / "released"
READ_ONLY = "mount -o remount,ro card"
FULL = "cat /dev/zero > card/filler 2> /dev/null || true"


@pytest.fixture
def on_a_card(tmp_path):
    shell = [need_program("unshare"), "--map-root-user", "--mount", "sh", "-ec"]
    (tmp_path / "card").mkdir()
    mount = "mount -t tmpfs -o size=4m card card"
    if subprocess.run([*shell, mount], cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("this kernel allows no private mounts")

    def run(home, *lines):
        agent = (
            f'agent() {{ PYTHONPATH={ROOT} {sys.executable} -m edge_agent --home card/h "$@"; }}'
        )
        script = "\n".join([mount, f"cp -r {home} card/h", agent, *lines])
        done = subprocess.run([*shell, script], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    return run


@pytest.mark.parametrize("mishap", [READ_ONLY, FULL])
def test_a_released_log_can_be_read_and_a_change_is_refused(on_a_card, cli, tmp_path, mishap):
    done = on_a_card(
        RELEASED / "household",
        mishap,
        "agent log --json > log.json",
        "agent status",
        "agent export --everyone --out table.csv",
        "agent report --out report.html",
        "agent audit",
        "if agent add; then exit 1; fi",
        "if agent set title Hello; then exit 1; fi",
    )
    assert len(done.stderr.splitlines()) == 2
    home = "--home", shutil.copytree(RELEASED / "household", tmp_path / "writable")
    assert json.loads((tmp_path / "log.json").read_text()) == cli.json(*home, "log")
    cli(*home, "export", "--everyone", "--out", expected := tmp_path / "expected.csv")
    assert (tmp_path / "table.csv").read_text() == expected.read_text()


def test_a_read_only_log_that_a_power_cut_left_half_changed(on_a_card, person, cli, home):
    cli("add", "2025-03-04 21:00")
    crash = f"""import os, sqlite3
db = sqlite3.connect({str(home / "agent.db")!r})
db.execute("pragma cache_size = 1")
db.execute("delete from brushings")
db.executemany("insert into set_aside values (1, ?)", [["x" * 999]] * 99)
os._exit(0)"""
    subprocess.run([sys.executable, "-c", crash], check=True)
    assert (home / "agent.db-journal").exists()
    done = on_a_card(home, READ_ONLY, "agent export --format events --out /dev/stdout")
    assert "2025-03-04T21:00" in done.stdout


def test_on_a_full_card_tick_fails_and_erase_works(on_a_card, home):
    set_up_due(home)
    with Agent.open(home) as agent:
        agent.enrol(MINE)
    (home / "edit.lock").unlink()  # a released home has none
    lines = FULL, "if agent tick; then exit 1; fi", "agent erase --yes > /dev/null", "ls card/h"
    done = on_a_card(home, *lines)
    assert "full" in done.stderr
    assert done.stdout.split() == ["edit.lock", "owners.json", "run.lock"]
