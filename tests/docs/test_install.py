"""Installs from the package index into new environments, as a user would."""

import json
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.helpers import ROOT, need_program


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_of_source(folder):
    return shutil.copytree(
        ROOT, folder / "source", ignore=shutil.ignore_patterns(".*", "__pycache__")
    )


def as_wheel(source):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", ".", cwd=source)
    return next(source.glob("*.whl"))


def as_git_url(source):
    need_program("git")
    identity = "-c", "user.name=test", "-c", "user.email=test@localhost"
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Test"]):
        run("git", *identity, *command, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_it_installs_without_the_workshop_and_runs_the_demo(package, tmp_path):
    source = copy_of_source(tmp_path)
    venv.create(tmp_path / "env")
    python = tmp_path / "env" / "bin" / "python"
    pip = sys.executable, "-m", "pip", "--python", python
    run(*pip, "install", "--no-compile", package(source), cwd=tmp_path)
    shutil.rmtree(source)

    assert "simulated" in run(python.with_name("edge-agent"), "demo", cwd=tmp_path)
    installed = {path.name for path in tmp_path.glob("env/lib/*/site-packages/*")}
    assert {"edge_agent", "onnxruntime"} <= installed
    assert not installed & {"torch", "river", "scipy", "pandas", "models", "export", "tests"}


DECISIONS = """
import json, platform
from datetime import UTC, datetime, timedelta
from edge_agent import Agent, Config
from edge_agent.hosts.demo import run_demo
made = {"machine": platform.machine(), "demo": run_demo().learned.tolist()}
for forecaster in ("nn", "density"):
    settings = {"forecaster": forecaster, "policy": "learned", "follow_up": True}
    with Agent(Config("UTC", "07:30", "22:00", **settings), seed=0) as agent:
        start = now = datetime(2026, 3, 2, 4, tzinfo=UTC)
        for n in range(60):
            brushing = start + timedelta(hours=12 * n + 3 + 2 * (n % 2) + n * n % 7 / 4)
            while now < brushing:
                agent.tick(now)
                now = agent.next_wake(now)
            if n % 5:
                agent.add_brushing(brushing)
            agent.listened(start, brushing)
        made[agent.models().forecaster] = [
            (it.hour, it.follow_up_hour, it.probability, it.draw, it.result)
            for it in agent.decisions()
        ]
print(json.dumps(made))
"""


def test_the_wheel_makes_the_same_decisions_on_an_emulated_pi(tmp_path):
    root = ROOT / ".tools" / "aarch64"
    qemu = need_program("qemu-aarch64-static"), "-cpu", "cortex-a72", "-L", root
    python = need_program(str(root / "usr" / "bin" / "python3"))  # from `.ci/aarch64`
    version = Path(python).resolve().name.removeprefix("python")
    platforms = [f"--platform=manylinux{tag}_aarch64" for tag in ("_2_28", "2014")]
    options = "--only-binary=:all:", "--no-compile", "--python-version", version, *platforms
    wheel = as_wheel(copy_of_source(tmp_path))
    run(sys.executable, "-m", "pip", "install", "--target", "site", *options, wheel, cwd=tmp_path)
    pi = "env", "-i", "PYTHONPATH=site", *qemu, python

    demos = [run(*it, "-m", "edge_agent", "demo", cwd=tmp_path) for it in (pi, [sys.executable])]
    assert demos[0] == demos[1]
    there, here = (
        json.loads(run(*it, "-c", DECISIONS, cwd=tmp_path)) for it in (pi, [sys.executable])
    )
    assert there.pop("machine") == "aarch64"
    assert there == {name: here[name] for name in ("demo", "nn", "density")}
