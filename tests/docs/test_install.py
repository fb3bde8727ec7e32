"""Installs from the package index into new environments, as a user would."""

import json
import shutil
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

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
    assert {"edge_agent", "bleak"} <= installed
    assert "onnxruntime" not in installed
    assert not installed & {"torch", "river", "scipy", "pandas", "models", "export", "tests"}


def manylinux(machine):
    """Bookworm has glibc 2.36."""
    return [f"manylinux_2_{minor}_{machine}" for minor in range(17, 37)]


# Each has its wheels' tags, Python, `sys_platform`, extra, and what PyPI has no wheel of.
# Markers see `aarch64` on them all: 32-bit Pi OS boots a 64-bit kernel.
TARGETS = {
    "64-bit Pi OS": (manylinux("aarch64"), "3.11", "linux", "onnxruntime", set()),
    "32-bit Pi OS": (manylinux("armv7l"), "3.11", "linux", "", {"numpy", "dbus-fast"}),
    "Alpine": (["musllinux_1_2_aarch64"], "3.12", "linux", "", set()),
    "Android": (["android_24_arm64_v8a"], "3.13", "android", "", {"numpy"}),
}


@pytest.mark.parametrize("target", TARGETS)
def test_it_resolves_by_a_dry_run_for(target, tmp_path):
    """pip evaluates markers for this machine, so we follow the dependencies for it."""
    tags, python, system, extra, from_elsewhere = TARGETS[target]
    markers = {"python_version": python, "python_full_version": f"{python}.0", "extra": ""}
    markers |= {"sys_platform": system, "platform_machine": "aarch64"}
    markers |= {"platform_system": system.title()}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pip = sys.executable, "-m", "pip", "install", "--dry-run", "--quiet", "--report", "-"
    options = "--no-deps", "--ignore-installed", "--only-binary=:all:", "--target", tmp_path
    platform = "--python-version", python, *(f"--platform={tag}" for tag in tags)

    wanted, versions = project["dependencies"] + project["optional-dependencies"].get(extra, []), {}
    while wanted:
        needs = [
            it for it in map(Requirement, wanted) if not it.marker or it.marker.evaluate(markers)
        ]
        needs = [(canonicalize_name(it.name), it.specifier) for it in needs]
        assert all(versions[name] in allowed for name, allowed in needs if name in versions)
        new = [f"{name}{it}" for name, it in needs if name not in {*versions, *from_elsewhere}]
        report = run(*pip, *options, *platform, *new, cwd=tmp_path) if new else '{"install": []}'
        found = [it["metadata"] for it in json.loads(report)["install"]]
        versions |= {canonicalize_name(it["name"]): it["version"] for it in found}
        wanted = [need for it in found for need in it.get("requires_dist", [])]
    assert {"bleak", "markupsafe"} <= versions.keys()
    assert ("onnxruntime" in versions) == bool(extra)
    assert ("dbus-fast" in {*versions, *from_elsewhere}) == (system == "linux")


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
    pip = sys.executable, "-m", "pip", "install", "--target", "site"
    run(*pip, *options, f"{wheel}[onnxruntime]", cwd=tmp_path)
    assert (tmp_path / "site" / "onnxruntime").exists()
    pi = "env", "-i", "PYTHONPATH=site", *qemu, python

    demos = [run(*it, "-m", "edge_agent", "demo", cwd=tmp_path) for it in (pi, [sys.executable])]
    assert demos[0] == demos[1]
    there, here = (
        json.loads(run(*it, "-c", DECISIONS, cwd=tmp_path)) for it in (pi, [sys.executable])
    )
    assert there.pop("machine") == "aarch64"
    assert there == {name: here[name] for name in ("demo", "nn", "density")}
