import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from edge_agent import Agent
from tests.helpers import MINE


def test_the_demo_says_it_is_simulated_and_the_agent_follows_the_drift(cli, home, monkeypatch):
    monkeypatch.chdir(home.parent)
    assert "simulated person" in cli("demo")
    assert "A simulated person" in (home.parent / "demo-report.html").read_text()
    weeks = cli.json("demo", "--seed", 1)
    brushings, fixed, agent = (
        sum(weeks[column][-3:]) for column in ("brushings", "fixed_covered", "agent_covered")
    )
    assert fixed < 0.3 * brushings < 0.8 * brushings < agent
    assert not home.exists()


def test_status_says_when_and_why(person, cli):
    status = cli.json("status")
    wait = datetime.fromisoformat(status["next_reminder"]) - datetime.now(UTC)
    assert timedelta(minutes=-31) < wait < timedelta(hours=24)
    assert "usual time" in status["why"]
    assert "Next reminder:" in cli("status")


def test_log_shows_the_last_few_and_json_has_all(person, cli, home):
    assert "No brushings" in cli("log")
    with Agent.open(home) as agent:
        for day in range(1, 26):
            agent.add_brushing(datetime(2025, 1, day, 22, tzinfo=UTC), 125)
    assert cli("log").splitlines()[-1] == "Sat 2025-01-25 22:00  2:05"
    assert len(cli("log", "--last", 3).splitlines()) == 3
    assert len(cli.json("log")) == 25


def test_a_brush_can_be_forgotten(person, cli, home):
    pytest.importorskip("bleak")
    with Agent.open(home) as agent:
        agent.enrol(MINE)
    cli("pair", "--forget", MINE.lower())
    assert cli.json("status")["brushes"] == []


@pytest.mark.parametrize("command", [["status"], ["log"], ["run"], ["pair"], ["import", "x.csv"]])
def test_before_init_commands_say_so(cli, command):
    if command[0] in ("run", "pair"):
        pytest.importorskip("bleak")
    assert "edge-agent init" in cli.refused(*command)


@pytest.mark.parametrize("args", [["statsu"], ["--nope"], ["decode"], ["decode", "absent.jsonl"]])
def test_a_slip_gives_one_line(cli, args):
    assert cli.refused(*args).startswith("Error: ")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("timestamp\n", "line 1"),
        ('\n{"t": 1, "hex": "0g"}', "line 2"),
        ('{"t": NaN, "hex": "00"}', "line 1"),
        ("[]", "line 1"),
        ('{"kind": "meta", "brand": "acme"}', "must be one of oral-b"),
    ],
)
def test_a_bad_trace_says_why(cli, tmp_path, text, cause):
    (tmp_path / "trace.jsonl").write_text(text)
    assert cause in cli.refused("decode", tmp_path / "trace.jsonl")


def test_help_needs_no_numpy():
    program = "import sys; sys.modules['numpy'] = None; from edge_agent.cli import main; main()"
    assert b"replay" in subprocess.check_output([sys.executable, "-c", program, "--help"])


def test_without_bleak_it_says_what_to_use(person):
    program = "import sys; sys.modules['bleak'] = None; from edge_agent.cli import main; main()"
    for command in ("run", "pair", "doctor"):
        done = subprocess.run(
            [sys.executable, "-c", program, command], capture_output=True, text=True
        )
        assert "use `edge-agent add` and `tick`" in done.stdout + done.stderr
        assert "Traceback" not in done.stderr
