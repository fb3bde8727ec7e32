"""Installs from the package index into new environments, as a user would."""

import shutil
import subprocess
import sys
import venv

import pytest

from tests.helpers import ROOT, need_program


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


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
    source = tmp_path / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    venv.create(tmp_path / "env")
    python = tmp_path / "env" / "bin" / "python"
    pip = sys.executable, "-m", "pip", "--python", python
    run(*pip, "install", "--no-compile", package(source), cwd=tmp_path)
    shutil.rmtree(source)

    assert "simulated" in run(python.with_name("edge-agent"), "demo", cwd=tmp_path)
    installed = {path.name for path in tmp_path.glob("env/lib/*/site-packages/*")}
    assert {"edge_agent", "onnxruntime"} <= installed
    assert not installed & {"torch", "river", "scipy", "pandas", "models", "export", "tests"}
