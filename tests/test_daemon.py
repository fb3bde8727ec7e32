"""Real processes and unmodified bleak, on a fake BlueZ."""

import asyncio
import json
import signal
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest

from edge_agent import Agent
from edge_agent.decide.decision import Result
from edge_agent.home import Home
from edge_agent.service.daemon import Daemon
from edge_agent.service.listener import Listener
from tests.helpers import CHARGER, IDLE, MINE, NEIGHBOURS, RUNNING, config, frame, wait_until


@pytest.fixture
def start(tmp_path):
    """Starts `edge-agent` as a process. Its `output()` is all that it has printed."""
    processes = []

    def start(*args):
        path = tmp_path / f"output-{len(processes)}"
        with path.open("w") as out:
            command = [sys.executable, "-m", "edge_agent", *map(str, args)]
            processes.append(process := subprocess.Popen(command, stdout=out, stderr=out))
        process.output = path.read_text
        return process

    yield start
    for process in processes:
        process.kill()
        process.wait()


def set_up_due(home, **settings):
    """A person for whom it is about 20:00, and whose reminder is due now."""
    now = datetime.now(UTC)
    zone = f"Etc/GMT{(now.hour - 20 + 12) % 24 - 12:+}"
    stated = {"timezone": zone, "morning": "07:30", "evening": f"20:{now:%M}", "timing": "usual"}
    Home(home).configure(stated | settings)


def results(home):
    with Agent.open(home) as agent:
        return [decision.result for decision in agent.decisions()]


def test_pair_then_run_delivers_a_reminder_and_logs_a_brushing(bluez, start, cli, home, tmp_path):
    note = tmp_path / "note; touch pwned"
    script = "import sys; open(sys.argv[1], 'a').write(sys.argv[2])"
    set_up_due(home, notify_command=[sys.executable, "-c", script, str(note), "{message}"])

    pair = start("pair")
    wait_until(lambda: "Switch your brush on" in pair.output())
    bluez.advertise(NEIGHBOURS, frame(RUNNING, 80))
    bluez.advertise("AA:BB:CC:00:00:03", CHARGER)
    bluez.advertise(MINE, frame(RUNNING, 0))
    assert pair.wait(30) == 0
    assert cli.json("status")["brushes"] == [MINE]

    run = start("run")
    wait_until(lambda: "Listening" in run.output() and note.exists() and note.read_text())
    bluez.advertise(NEIGHBOURS, frame(RUNNING, 90))
    bluez.advertise("AA:BB:CC:00:00:04", frame(RUNNING, 30), company=76)
    bluez.advertise(MINE, frame(RUNNING, 118, flags=0xF2, mode=1))
    bluez.advertise(MINE, frame(IDLE, 120))
    wait_until(lambda: "Brushed for 120 s" in run.output())

    second = start("run")
    assert second.wait(30) != 0
    assert "already running" in second.output()

    run.send_signal(signal.SIGTERM)
    assert run.wait(30) == 0
    assert not bluez.scanning
    assert "Reminder: Remember to brush" in run.output()
    assert "Traceback" not in run.output()
    [brushing] = cli.json("log")
    assert (
        brushing.items() >= {"duration_s": 120, "mode": "sensitive", "high_pressure_s": 1}.items()
    )
    assert cli.json("status")["listened_until"]

    again = start("run")
    wait_until(lambda: "Listening" in again.output())
    again.send_signal(signal.SIGINT)
    assert again.wait(30) == 0
    assert note.read_text() == "Remember to brush your teeth this evening."


def test_without_bluetooth_it_says_why_still_reminds_and_survives_a_kill(start, cli, home):
    set_up_due(home, notify_command=["false"])
    assert "Bluetooth is not available" in cli.refused("pair")
    run = start("run")
    wait_until(lambda: "Bluetooth is not available" in run.output())
    wait_until(lambda: results(home) == [Result.FAILED])
    run.kill()
    run.wait()
    again = start("run")
    wait_until(lambda: "Bluetooth is not available" in again.output())
    assert "Reminder:" not in again.output()
    assert cli.json("status")["listened_until"] is None


def test_capture_records_the_brush_switched_on_and_no_address(bluez, start, cli, tmp_path):
    trace = tmp_path / "trace.jsonl"
    capture = start("capture", "--out", trace)
    wait_until(lambda: "Recording" in capture.output())
    bluez.advertise(NEIGHBOURS, frame(RUNNING, 80))
    for timer_s in range(8):
        bluez.advertise(MINE, frame(RUNNING, timer_s))
    bluez.advertise(NEIGHBOURS, frame(IDLE, 81))
    bluez.advertise(MINE, frame(IDLE, 8))
    wait_until(lambda: trace.exists() and len(trace.read_text().splitlines()) == 10)
    capture.send_signal(signal.SIGINT)
    assert capture.wait(30) == 0
    assert "AA:BB" not in trace.read_text().upper()
    assert json.loads(trace.read_text().splitlines()[0])["kind"] == "meta"
    assert [each["duration_s"] for each in cli.json("decode", trace)] == [8]
    assert "exists already" in cli.refused("capture", "--out", trace)


def test_pair_gives_up_with_advice(bluez, person, cli):
    assert "no Oral-B brush was switched on" in cli.refused("pair", "--timeout", 0.1)


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


def test_the_scheduler_wakes_it_on_time_between_heartbeats(home, capsys):
    async def scenario(agent):
        daemon = asyncio.create_task(Daemon(Home(home), agent, heartbeat_s=600).run())
        await until(lambda: results(home) == [Result.SENT])
        signal.raise_signal(signal.SIGTERM)
        await daemon

    set_up_due(home)
    with Agent.open(home) as agent:
        # Plans fall on whole minutes, so move this one to a moment from now.
        agent.tick(datetime.now(UTC) - timedelta(minutes=5))
        now = datetime.now(agent.config.zone)
        hour = now.hour - 16 + now.minute / 60 + (now.second + 2) / 3600
        agent._connection.db.execute("update decisions set hour = ?", [hour])
        asyncio.run(scenario(agent))
    assert capsys.readouterr().out.count("Reminder:") == 1


def test_new_settings_are_picked_up_and_broken_ones_are_not(home, caplog):
    async def scenario(agent):
        daemon = asyncio.create_task(Daemon(Home(home), agent, heartbeat_s=0.01).run())
        Home(home).configure({"timezone": "Asia/Tokyo"})
        await until(lambda: agent.config.timezone == "Asia/Tokyo")
        Home(home).config_path.write_text("timezone = ")
        await until(lambda: "earlier settings stay" in caplog.text)
        signal.raise_signal(signal.SIGTERM)
        await daemon

    set_up_due(home)
    with Agent.open(home) as agent:
        asyncio.run(scenario(agent))
        assert agent.config.timezone == "Asia/Tokyo"


def test_a_silent_scanner_is_rebuilt_and_an_outage_is_not_listening(bluez, caplog):
    async def scenario(agent):
        listener = asyncio.create_task(Listener(agent, 0.02, quiet_limit_s=0.05).run())
        await until(lambda: bluez.scans_started >= 3)
        bluez.refuses_scans = True
        await until(lambda: "Bluetooth is not available" in caplog.text)
        outage, scans = time.time(), bluez.scans_started
        bluez.refuses_scans = False
        await until(lambda: bluez.scans_started >= scans + 3)
        listener.cancel()
        await asyncio.wait([listener])
        return outage

    with Agent(config()) as agent:
        agent.enrol(MINE)
        outage = asyncio.run(scenario(agent))
        before, after = agent._connection.db["listening"].rows
    assert before["start"] < before["stop"] < outage < after["start"] < after["stop"]
