import json
import subprocess
import sys

import pytest
from click.testing import CliRunner
from hypothesis import settings

from edge_agent.cli import main  # turns onnxruntime's telemetry off, before any test loads it
from tests.helpers import need_program

pytest_plugins = ["tests.rig.servers"]
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    """No test can reach a real bus or the real home folder."""
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={tmp_path}/no-bus")
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={tmp_path}/no-bus")
    monkeypatch.delenv("EDGE_AGENT_DATABASE", raising=False)
    monkeypatch.setenv("EDGE_AGENT_HOME", str(tmp_path / "home"))


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


class Cli:
    def __init__(self, command):
        self._command = command

    def __call__(self, *args):
        result = self._invoke(args)
        assert result.exit_code == 0, result.output
        return result.stdout

    def json(self, *args):
        return json.loads(self(*args, "--json"))

    def refused(self, *args):
        result = self._invoke(args)
        assert result.exit_code != 0, result.output
        [line] = result.stderr.splitlines()
        return line

    def _invoke(self, args):
        return CliRunner().invoke(self._command, [str(arg) for arg in args], catch_exceptions=False)


@pytest.fixture
def cli():
    return Cli(main)


@pytest.fixture
def workshop():
    pytest.importorskip("torch")
    from models.__main__ import main

    return Cli(main)


@pytest.fixture
def export():
    pytest.importorskip("torch")
    from export.__main__ import main

    return Cli(main)


@pytest.fixture
def person(cli):
    cli("init", "--timezone", "Europe/London", "--morning", "07:30", "--evening", "22:00")


@pytest.fixture
def bluez(monkeypatch):
    pytest.importorskip("bleak")
    from models.benchmark.bluez import private_bus
    from tests.rig.bluez import FakeBlueZ

    need_program("dbus-daemon")
    with private_bus() as address, FakeBlueZ(address) as fake:
        monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", address)
        yield fake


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
