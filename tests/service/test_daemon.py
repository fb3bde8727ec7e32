"""Real processes and unmodified bleak, on a fake BlueZ."""

import asyncio
import json
import os
import signal
import socket
import sys
import time
from datetime import UTC, datetime, timedelta

from edge_agent import Agent
from edge_agent.clock.system import DeviceClock
from edge_agent.config.device import read_adapter, save_adapter
from edge_agent.config.home import Home
from edge_agent.decide.decision import Result
from edge_agent.service.daemon import Daemon
from edge_agent.service.household import Household
from tests.helpers import (
    CHARGER,
    IDLE,
    MINE,
    NEIGHBOURS,
    RUNNING,
    frame,
    set_up_due,
    until,
    wait_until,
)
from tests.rig.handles import OralB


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
    assert "no brush was switched on" in cli.refused("pair", "--timeout", 0.1)


async def serve(home, heartbeat_s, scenario):
    household = Household(Home(home), DeviceClock(Home(home).clock_path))
    household.refresh()
    daemon = asyncio.create_task(
        Daemon(household, heartbeat_s, lambda: read_adapter(Home(home))).run()
    )
    await asyncio.sleep(0)
    await scenario(household)
    signal.raise_signal(signal.SIGTERM)
    await daemon
    household.close()


def test_the_scheduler_wakes_it_on_time_between_heartbeats(home, capsys):
    set_up_due(home)
    with Agent.open(home) as agent:
        # Plans fall on whole minutes, so move this one to a moment from now.
        agent.tick(datetime.now(UTC) - timedelta(minutes=5))
        now = datetime.now(agent.config.zone)
        hour = now.hour - 16 + now.minute / 60 + (now.second + 2) / 3600
        agent._log.connection.db.execute("update decisions set hour = ?", [hour])
    asyncio.run(serve(home, 600, lambda _: until(lambda: results(home) == [Result.SENT])))
    assert capsys.readouterr().out.count("Reminder:") == 1


def test_new_settings_are_picked_up_and_broken_ones_are_not(home, caplog):
    async def scenario(household):
        agent = household.people[home].agent
        Home(home).configure({"timezone": "Asia/Tokyo"})
        await until(lambda: agent.config.timezone == "Asia/Tokyo")
        Home(home).config_path.write_text("timezone = ")
        await until(lambda: "earlier settings stay" in caplog.text)
        assert agent.config.timezone == "Asia/Tokyo"

    set_up_due(home)
    asyncio.run(serve(home, 0.01, scenario))


def test_it_moves_to_the_adapter_that_is_chosen_while_it_runs(bluez, home):
    async def scenario(_):
        await until(lambda: bluez.scanning)
        assert bluez.scanning_on == "/org/bluez/hci0"
        save_adapter(Home(home), "hci1")
        await until(lambda: bluez.scanning and bluez.scanning_on == "/org/bluez/hci1")

    set_up_due(home)
    bluez.plug_in("hci1", "F0:00:00:00:00:02")
    asyncio.run(serve(home, 0.05, scenario))
    assert not bluez.scanning


def test_people_can_come_and_go_while_it_runs(home, cli, capsys):
    async def scenario(household):
        set_up_due(home / "people" / "sam", name="Sam")
        await until(lambda: "Sam, remember to brush" in capsys.readouterr().out)
        cli("erase", "--person", "sam", "--yes")
        await until(lambda: list(household.people) == [home])

    set_up_due(home)
    asyncio.run(serve(home, 0.01, scenario))
    assert not list((home / "people").iterdir())


def test_one_persons_damaged_log_stops_nobody_else(home, start, cli):
    set_up_due(home)
    set_up_due(home / "people" / "sam", name="Sam")
    (home / "agent.db").write_bytes(b"garbage" * 999)
    run = start("run")
    wait_until(lambda: "Sam, remember to brush" in run.output())
    assert "damaged" in run.output()
    assert (home / "agent.db").read_bytes() == b"garbage" * 999
    assert "stop that one first" in cli.refused("restore")


def test_it_fetches_history_makes_a_backup_and_feeds_systemds_watchdog(
    bluez, person, start, cli, home, monkeypatch
):
    handle = OralB(time.time, protocol=8)
    for hours in (30, 20, 6):
        handle.remember(time.time() - hours * 3600, 100 + hours)
    with Agent.open(home) as agent:
        agent.enrol(MINE)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0edge-agent-test-{os.getpid()}")
        systemd.settimeout(30)
        monkeypatch.setenv("NOTIFY_SOCKET", f"@edge-agent-test-{os.getpid()}")
        run = start("run")
        assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
    wait_until(lambda: bluez.show(handle) or "Fetched 3" in run.output())
    assert [each["duration_s"] for each in cli.json("log")] == [130, 120, 106]
    assert "battery 80%, last read" in cli("status")
    assert [path.name for path in (home / "backups").iterdir()] == ["agent-000001.db"]
