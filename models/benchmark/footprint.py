"""The daemon's memory, processor time, wake-ups and writes. It needs Linux and dbus-daemon."""

import json
import time
from contextlib import ExitStack
from pathlib import Path
from subprocess import Popen

import numpy as np

from edge_agent.forecast.bundle import DEFAULT_FOLDER, ENCODER
from models.benchmark.tools import USUAL, Device
from models.common.tables import table

_SETTLE_S, _IDLE_S = 20, 315  # long enough to hold a turn of the scanner's watchdog
_LIBRARIES = """
import apscheduler.schedulers.asyncio, bleak, bleak.backends.bluezdbus.scanner, click, numpy
import sqlite_utils, time
"""
_MODEL = f"""
import onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = options.inter_op_num_threads = 1
session = onnxruntime.InferenceSession({str(DEFAULT_FOLDER / ENCODER)!r}, options)
"""


def daemon(folder: Path) -> str:
    """Real bleak on a stand-in for BlueZ, with a year's history and no device in range."""
    devices = Device(folder / "with"), Device(folder / "without", "onnxruntime")
    with ExitStack() as stack:

        def start(device: Device, *words: str) -> "Popen[str]":
            process = stack.enter_context(device.start(*words))
            stack.callback(process.terminate)
            return process

        daemons, baselines = [], []
        for device, model in zip(devices, (_MODEL, ""), strict=True):
            bus = start(device, "-m", "models.benchmark.bluez").stdout
            if not (address := bus and bus.readline().strip()):
                return "The daemon was not measured, as dbus-daemon did not start."
            device.environment["DBUS_SYSTEM_BUS_ADDRESS"] = address
            device.agent("init", *USUAL)
            device.agent("import", device.history(365)[0])
            enrol = f"import edge_agent; edge_agent.Agent.open({str(device.home)!r}).enrol('A')"
            device.python("-c", enrol)
            daemons.append(start(device, "-m", "edge_agent", "run").pid)
            baselines.append(start(device, "-c", f"{_LIBRARIES}{model}time.sleep(9999)").pid)
        time.sleep(_SETTLE_S)
        samples = []
        for _ in range(_IDLE_S + 1):
            samples.append([_activity(pid) for pid in daemons])
            time.sleep(1)
        busy, switches, own = np.diff(samples, axis=0).T
        ours, theirs = (np.array([*map(_resident_mb, pids)]) for pids in (daemons, baselines))
    wakes, sleeps = 60 * (own > 0).mean(1), 60 * switches.mean(1)
    figures = [
        ("Resident memory, MB", ours, ".1f"),
        ("Its libraries and model alone, MB", theirs, ".1f"),
        ("Ratio", ours / theirs, ".2f"),
        ("Share of a core, idle", busy.mean(1), ".4%"),
        ("Wake-ups a minute: seconds in which our thread ran", wakes, ".1f"),
        ("Sleeps a minute, with waits for D-Bus and libraries' threads", sleeps, ".1f"),
    ]
    rows = [[name, *(format(it, style) for it in values)] for name, values, style in figures]
    return table(rows, ["The daemon", "With onnxruntime", "With numpy alone"])


def year(folder: Path) -> str:
    device = Device(folder)
    days = json.loads(device.python("-m", "models.benchmark.year", device.home))
    resident, written = np.array(days).T
    rows = [
        [f"{day}", f"{resident[day - 1]:.1f}", f"{written[day - 28 : day].mean() / 1e6:.2f}"]
        for day in (28, 91, 182, 365)
    ]
    headers = ["Simulated day", "Resident memory, MB", "Written a day over four weeks, MB"]
    return table(rows, headers)


def _activity(process: int) -> tuple[float, int, int]:
    """Seconds on a processor, and times gone to sleep: by all threads, and by the main one."""
    tasks = list(Path(f"/proc/{process}/task").iterdir())
    busy_s = sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9
    sleeps = {int(it.name): _status_field(it, "voluntary_ctxt_switches") for it in tasks}
    return busy_s, sum(sleeps.values()), sleeps[process]


def _resident_mb(process: int) -> float:
    return _status_field(Path(f"/proc/{process}"), "VmRSS") / 1024


def _status_field(task: Path, name: str) -> int:
    return int((task / "status").read_text().partition(f"\n{name}:")[2].split()[0])
