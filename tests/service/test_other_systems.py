"""Windows and macOS, as far as hiding what they lack can show."""

import json
import re
import subprocess
import sys

import pytest

from edge_agent.config.checks import check_setting
from tests.helpers import ROOT

WORK = """\
init --timezone Europe/London --morning 07:30 --evening 22:00 --name Łucja
add --duration 2:00
log
status
set title 🪥
notify
tick
pause --days 2
resume
routine
clock
people
backup
restore
doctor
report --out report.html
report --out report.html
import brushings.csv
audit
bundle
erase --yes"""
NEED_LINUX = "run\ncapture\nservice\nservice --remove\npair"


@pytest.mark.parametrize("system", ["win32", "darwin"])
def test_commands_work_or_say_in_one_line_that_they_need_linux(system, tmp_path):
    (tmp_path / "brushings.csv").write_text("timestamp\n2025-03-04 07:30\n2025-03-04 22:00\n")
    first, *rest = WORK.splitlines()
    commands = [first, *NEED_LINUX.splitlines(), *rest]
    done = subprocess.run(
        [
            sys.executable,
            "-c",
            f"import sys, runpy; sys.path.insert(0, {str(ROOT)!r}); "
            "runpy.run_module('tests.rig.other_system', run_name='__main__')",
            system,
        ],
        input="\n".join(commands).encode(),
        cwd=tmp_path,
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr.decode()
    for command, (code, said) in zip(
        commands, map(json.loads, done.stdout.splitlines()), strict=True
    ):
        if command in NEED_LINUX.splitlines():
            assert (code, len(said.splitlines())) == (1, 1), (command, said)
            assert "Linux" in said
        else:
            assert code == 0, (command, code, said)


def test_a_windows_path_in_a_command_keeps_its_backslashes(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        words = check_setting("notify_command", r'C:\bin\say.exe "C:\My Sounds\a.wav"')
    assert words == (r"C:\bin\say.exe", r"C:\My Sounds\a.wav")


def test_no_time_is_formatted_by_a_code_that_windows_lacks():
    sources = [*(ROOT / "edge_agent").rglob("*.py"), *(ROOT / "edge_agent").rglob("*.html")]
    formats = re.compile(r"""\{[^{}%]*:(%[^{}]*)\}|\.strftime\(["']([^"']*)""")
    used = {
        code
        for source in sources
        for found in formats.findall(source.read_text("utf-8"))
        for code in re.findall("%(.)", "".join(found))
    }
    assert set("FHM") <= used
    assert not used & set("-_^klPs")
