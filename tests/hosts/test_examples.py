"""The hosts in docs/examples, as their users run them."""

import asyncio
import os
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from edge_agent import Agent
from tests.helpers import ROOT, set_up_due, until

EXAMPLES = ROOT / "docs" / "examples"


def test_the_plain_host(home):
    lines = subprocess.check_output([sys.executable, EXAMPLES / "host.py", home], text=True)
    reminded = [line[:3] + line.split()[-1] for line in lines.splitlines() if "Remember" in line]
    # On Tuesday evening they brush first.
    assert reminded == ["Monmorning.", "Monevening.", "Tuemorning.", "Wedmorning.", "Wedevening."]


def test_termux_reminds_from_its_job_and_takes_it_down_from_its_button(home, tmp_path, cli):
    programs = "termux-job-scheduler", "termux-notification", "termux-notification-remove"
    for program in [*(tmp_path / "bin" / it for it in programs), tmp_path / "libexec/termux-api"]:
        program.parent.mkdir(exist_ok=True)
        program.write_text(f'#!/bin/sh\necho "{program.name} $*" >>"$HOME/calls"\n')
        program.chmod(0o700)
    path = os.pathsep.join(
        [str(tmp_path / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]]
    )

    def run(*command):
        (tmp_path / "calls").write_text("")
        subprocess.run(command, env=os.environ | {"HOME": str(tmp_path), "PATH": path}, check=True)
        return (tmp_path / "calls").read_text()

    set_up_due(home)
    scheduled = run("sh", EXAMPLES / "termux.sh").split()
    job = scheduled[scheduled.index("--script") + 1]
    assert "Remember to brush" in run(job)
    assert run(job) == ""
    assert run(tmp_path / ".shortcuts" / "Brushed").startswith("termux-notification-remove")
    assert len(cli.json("log")) == 1


def test_the_beeware_app_on_togas_test_backend(home, monkeypatch):
    monkeypatch.setenv("TOGA_BACKEND", "toga_dummy")
    paths = pytest.importorskip("toga.paths")
    monkeypatch.syspath_prepend(EXAMPLES / "beeware" / "src")
    monkeypatch.setattr(paths.Paths, "data", home)
    from brushapp import app as example

    set_up_due(home)
    with Agent.open(home) as agent:  # this window's reminder is now decided, and due
        monkeypatch.setattr(example, "get_localzone_name", lambda: agent.config.timezone)
        with agent._log.writing():
            now, window = agent._locate(datetime.now(UTC))
            agent._reminders.decide(window, now)

    async def use():
        app = example.main()
        await until(lambda: "Remember to brush" in app.banner.text)
        await until(lambda: "07:30" in app.next.text)
        app.button._impl.simulate_press()
        await until(app.companion.brushings)
        assert app.banner.text == "Well done."

    asyncio.run(use())
    with Agent.open(home) as agent:
        assert [each.status for each in agent.deliveries().latest().values()] == ["delivered"]
