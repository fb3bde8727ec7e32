"""`doctor` and `service`."""

import json
import os
import re
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from edge_agent import Agent
from edge_agent.brush.history import Download
from edge_agent.clock import system
from edge_agent.clock.trust import Source
from edge_agent.service import doctor, systemd
from tests.helpers import MINE, need_program


@pytest.fixture
def examine(cli, monkeypatch):
    """Each check's findings, as text."""
    monkeypatch.setattr(doctor, "_LISTEN_S", 0.05)

    def examine():
        result, found = cli._invoke(["doctor", "--json"]), {}
        for each in json.loads(result.stdout):
            found[each["check"]] = (
                f"{found.get(each['check'], '')}{each['level']}: {each['detail']}"
            )
        assert result.exit_code == any("problem: " in text for text in found.values())
        return found

    return examine


def set_source(monkeypatch, source, **changes):
    reading = system.system_reading()._replace(source=source, **changes)
    monkeypatch.setattr(system, "system_reading", lambda: reading)
    return reading


def test_a_sound_installation_has_no_problem(person, home, bluez, examine, cli, monkeypatch):
    set_source(monkeypatch, Source.NETWORK)
    with Agent.open(home) as agent:
        agent.enrol(MINE)
        agent.add_history(MINE, Download(5, battery=90), datetime.now(UTC))
    found = examine()
    assert {check for check, text in found.items() if text.startswith("ok")} == {
        "clock",
        "disk",
        "settings",
        "database",
        "brush",
    }
    assert "edge-agent service" in found["daemon"]
    assert "only printed" in cli("doctor")


@pytest.mark.parametrize(
    ("mishap", "fix"),
    [
        (lambda bluez: bluez.power(False), "rfkill unblock"),
        (lambda bluez: bluez.unplug(), "plug in"),
        (lambda bluez: bluez._wait(bluez._bus.release_name("org.bluez")), "systemctl enable --now"),
        (lambda bluez: bluez.errors.update(StartDiscovery="InProgress"), "power cycle"),
        (
            lambda bluez: bluez.errors.update(
                GetManagedObjects="org.freedesktop.DBus.Error.AccessDenied"
            ),
            "usermod",
        ),
    ],
)
def test_each_bluetooth_failure_has_its_fix(bluez, examine, mishap, fix):
    mishap(bluez)
    assert re.match(f"problem: .*{fix}", examine()["bluetooth"])


@pytest.fixture
def sysfs(tmp_path, monkeypatch):
    """With hci1 on USB."""
    from edge_agent.brush.radio import adapters

    (device := tmp_path / "devices/usb1/1-1/bluetooth/hci1").mkdir(parents=True)
    (tmp_path / "class/bluetooth").mkdir(parents=True)
    (tmp_path / "class/bluetooth/hci1").symlink_to(device)
    monkeypatch.setattr(adapters, "SYSFS", tmp_path / "class")
    return tmp_path / "class"


def test_of_several_adapters_it_takes_usb_and_then_the_lowest_address(bluez, sysfs, examine):
    for number in range(2, 9):
        bluez.plug_in(f"hci{number}", f"0{10 - number}:00:00:00:00:00")
    assert "hci8 (02:00:00:00:00:00) scans" in examine()["bluetooth"]
    assert bluez.scanning_on == "/org/bluez/hci8"
    bluez.plug_in("hci1", "F0:00:00:00:00:02")
    assert re.search("hci1 .*USB. scans.*Not in use: hci0", examine()["bluetooth"])


def test_an_rfkill_block_is_named(bluez, sysfs, examine):
    bluez.plug_in("hci1", "F0:00:00:00:00:02")
    bluez.power(False, "hci1")
    (switch := sysfs / "rfkill/rfkill2").mkdir(parents=True)
    for name, value in {"type": "bluetooth", "name": "hci1", "soft": 1, "hard": 0}.items():
        (switch / name).write_text(f"{value}\n")
    block = "hci1 is blocked by rfkill; run `sudo rfkill unblock bluetooth`"
    assert re.search(f"hci0 .* scans.*warning: {block}", examine()["bluetooth"])
    bluez.unplug()
    assert examine()["bluetooth"] == f"problem: {block}"


def test_before_init_and_without_d_bus(examine, home):
    found = examine()
    assert "edge-agent init" in found["settings"]
    assert "no system D-Bus" in found["bluetooth"]
    assert not home.exists()


def test_a_persons_troubles_are_each_named(person, home, cli, examine, monkeypatch):
    assert "edge-agent pair" in examine()["brush"]
    cli("init", "--notify-command", "no-such-program")
    with Agent.open(home) as agent:
        agent.enrol(MINE)
        agent.add_history(MINE, Download(5, battery=9), datetime.now(UTC) - timedelta(days=9))
        agent.unreachable(MINE, "move this device closer")
    usage = shutil.disk_usage(home)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=1000))
    (home / "notes.txt").touch()  # a folder with only our files is made private
    home.chmod(0o755)
    (home / "agent.db").chmod(0o644)
    found = examine()
    assert "9.0 days ago: move this device closer" in found["brush"]
    assert "9%; charge it" in found["battery"]
    assert "no-such-program is not a program" in found["reminders"]
    assert "free some space" in found["disk"]
    assert "chmod 600" in found["database"]
    (home / "agent.db").write_bytes(b"junk" * 999)
    assert "edge-agent restore" in examine()["database"]
    (home / "config.toml").write_text("morning = ")
    assert "not valid" in examine()["settings"]


def test_a_kit_with_no_network_is_told_what_it_needs(person, home, cli, examine, monkeypatch):
    reading = set_source(monkeypatch, Source.NONE)
    assert re.search("fit an RTC.*clock --set", examine()["clock"])
    with Agent.open(home) as agent:
        agent.check_clock(reading)
        agent.tick(reading.now)
    set_source(monkeypatch, Source.NONE, boot="next", now=reading.now - timedelta(days=2))
    assert "the clock is wrong, so reminders are held" in examine()["time"]
    assert "Reminders are held" in cli("status")
    cli("clock", "--set", reading.now.isoformat())
    assert "time" not in examine()
    set_source(monkeypatch, Source.BATTERY, boot="third")
    assert examine()["clock"].startswith("ok")


@pytest.fixture
def odd_home(cli, tmp_path, monkeypatch):
    folder = tmp_path / 'a "b" 100% $HOME'
    monkeypatch.setenv("EDGE_AGENT_HOME", str(folder))
    cli("init", "--timezone", "UTC", "--morning", "07:30", "--evening", "22:00")
    if os.geteuid() == 0:
        assert "must not run as root" in cli.refused("service", "--print")
        os.chown(folder, 1000, 1000)
    return folder


def test_systemd_accepts_the_unit_and_rates_it_as_hardened(odd_home, cli, tmp_path):
    need_program("systemd-analyze")
    unit = tmp_path / systemd.UNIT
    unit.write_text(cli("service", "--print"))
    assert f"User={odd_home.stat().st_uid}\n" in unit.read_text()
    debug = os.environ | {"SYSTEMD_LOG_LEVEL": "debug"}
    read = subprocess.run(
        ["systemd-analyze", "verify", unit], env=debug, capture_output=True, text=True, check=True
    )
    assert f"ReadWritePaths: {odd_home}\n" in read.stdout
    assert "WatchdogSec: 3min" in read.stdout
    for hiding in ("PrivateDevices", "ProtectKernelTunables"):  # the speaker and GPIO
        assert f"{hiding}: no" in read.stdout
    assert "DevicePolicy: auto" in read.stdout
    assert "Environment: XDG_RUNTIME_DIR=/run/user/" in read.stdout
    assert "Unknown key" not in read.stderr
    rating = ["systemd-analyze", "security", "--offline=true", "--threshold=30", unit]
    assert subprocess.run(rating, capture_output=True).returncode == 0


def test_one_command_installs_and_starts_it_and_one_removes_it(
    odd_home, cli, tmp_path, monkeypatch
):
    programs, calls = tmp_path / "bin", tmp_path / "calls"
    programs.mkdir()
    for name, script in [("systemctl", f'echo "$@" >> {calls}'), ("sudo", 'exec "$@"')]:
        (programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (programs / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{programs}:{os.environ['PATH']}")
    monkeypatch.setattr(systemd, "UNIT_FOLDER", tmp_path)
    cli("service")
    assert f'ExecStart="{sys.executable}" -m edge_agent' in (tmp_path / systemd.UNIT).read_text()
    assert calls.read_text().split()[::2] == ["daemon-reload", systemd.UNIT, systemd.UNIT]
    cli("service", "--remove")
    assert not (tmp_path / systemd.UNIT).exists()
    assert "failed" in cli.refused("service", "--remove")
