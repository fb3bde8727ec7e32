"""Each page's commands and examples, run in order as a new user would run them."""

import os
import re
import shlex
import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

from edge_agent import Agent
from edge_agent.cli import main as agent_main
from edge_agent.files.table import write_table
from export.__main__ import main as export_main
from models.__main__ import main as workshop_main
from tests.helpers import ROOT, config, routine, write_events
from tests.rig.samples import EXPORT, PEAKS, STATE, WALKS, history, write_steps, zipped
from tests.rig.study import live

PROGRAMS = {
    "edge-agent": agent_main,
    "python -m models": workshop_main,
    "python -m export": export_main,
}
# The system's own programs. CI, `test_install` and `test_examples` do the like.
SET_UP = ("make ", "source ", "pip ", "python3 -m venv", "sudo apt ", "pkg ", "sh docs/examples/")
# These wait for a radio, root or a signal, and have tests of their own. Here they are only parsed.
WAITING = ("pair", "run", "doctor", "service", "collect --host")
# So that they are quick, and ask nothing.
ADDED = {
    "erase": "--yes",
    "evaluate": "--forecasters blr",
    "simulate": "--runs 1 --tolerances 2 --jobs 1",
    "density": "--steps 1",
    "receptivity": "--runs 5 --jobs 1",
    "recommender": "--updates 100 --bin 120",
}
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    return re.findall(r"```(sh|python|toml)\n(.*?)```", page.read_text(), re.DOTALL)


def cohort(folder, name, seed=0):
    write_events(folder / name, {f"p{n}": routine(seed + n, days=20) for n in range(4)})


def prepare(page, folder, home, cli):
    """What the page expects its reader to have."""
    if "edge-agent init --timezone" not in page.read_text():
        cli("init", "--timezone", "Europe/London", "--morning", "07:30", "--evening", "22:00")
    if page.stem == "pi":
        zipped(folder / "export.zip", EXPORT)
        history(folder / "history.csv", state=STATE)
    elif page.stem == "record":
        cli("add", "2025-03-14 22:05")
    elif page.stem == "trial":
        for name in ("cert.pem", "key.pem"):
            (folder / name).touch()
        (folder / "roster.csv").write_text("participant,start\nP002,2026-03-02\n")
        with Agent(config(probability=0.5), home / "agent.db") as agent:
            live(agent, 20)
    elif page.stem == "workshop":
        for seed, name in enumerate(("EVENTS.csv", "A.csv", "B.csv", "C.csv")):
            cohort(folder, name, 10 * seed)
        (folder / "edge_agent" / "forecast").mkdir(parents=True)
    elif page.stem == "recommend":
        write_steps(folder / "STEPS.csv", WALKS)
        rows = [(name, ["early", "late"][n % 2], 0.2 - n % 2 / 10) for n, name in enumerate(PEAKS)]
        write_table(folder / "TRIAL.csv", ["participant", "arm", "improvement"], rows)
        [arms] = (text for kind, text in blocks(page) if kind == "toml")
        (folder / "arms.toml").write_text(arms)


def run(line, folder):
    [(name, program)] = (each for each in PROGRAMS.items() if line.startswith(f"{each[0]} "))
    rest = line.removeprefix(f"{name} ").replace("[EVENTS.csv]", "EVENTS.csv")
    words = shlex.split(rest, comments=True)
    if rest.startswith(WAITING):
        program.commands[words[0]].make_context(words[0], words[1:], click.Context(program))
        return
    if words[:2] == ["train", "trial.csv"]:
        cohort(folder, "trial.csv")  # a fleet has more than this one device
    words += ADDED.get(words[0], "").split()
    result = CliRunner().invoke(program, words, input="a-token\n", catch_exceptions=False)
    assert result.exit_code == 0, (line, result.output)


def marked(page):
    return pytest.param(page, marks=[pytest.mark.experiment] * (page.stem == "workshop"))


@pytest.mark.parametrize("page", [marked(it) for it in PAGES if blocks(it)], ids=lambda it: it.stem)
def test_a_page_can_be_followed(page, cli, home, tmp_path, monkeypatch, stand_in):
    monkeypatch.chdir(tmp_path)
    prepare(page, tmp_path, home, cli)
    for kind, text in blocks(page):
        if kind == "python":
            environment = os.environ | {"PYTHONPATH": str(ROOT)}
            output = subprocess.check_output([sys.executable, "-c", text], env=environment)
            assert output
            assert b'"error"' not in output
        elif kind == "sh":
            local = text.replace("https://ntfy.sh", stand_in.url).replace(
                "~/.edge-agent", str(home)
            )
            for line in local.splitlines():
                if not line.startswith(SET_UP):
                    run(line, tmp_path)
