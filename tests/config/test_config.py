import os
import pty
import stat
import subprocess
import sys
from datetime import time

import pytest

from edge_agent.config.home import Home
from edge_agent.errors import ConfigError
from edge_agent.routine.windows import locate
from tests.helpers import config, local


@pytest.mark.parametrize("typed", ["22:00", "22.00", "10pm", "10:00 PM", "2200", "22", time(22)])
def test_a_time_as_people_type_it(typed):
    assert config(evening=typed).evening == "22:00"


def test_letter_case_does_not_matter():
    settings = config(timezone="america/new york", timing="Mean_Offset")
    assert (settings.timezone, settings.timing) == ("America/New_York", "mean-offset")


@pytest.mark.parametrize(
    "setting",
    [
        {"timezone": "Mars/Olympus"},
        {"timezone": "../etc/passwd"},
        {"timezone": "Europe"},
        {"timezone": None},
        {"morning": "22:00"},
        {"morning": 7.5},
        {"evening": "10:00"},
        {"evening": "25:00"},
        {"evening": "22:60"},
        {"tolerance_h": 0},
        {"tolerance_h": "nan"},
        {"probability": True},
        {"forecaster": "oracle"},
        {"notify_command": 3},
        {"notify_command": "echo 'open"},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ConfigError, match=next(iter(setting))):
        config(**setting)


def test_weekend_times_apply_from_friday_evening():
    settings = config(weekend_morning="09:00", weekend_evening="00:30")
    friday = locate(local("2025-03-07 08:00"))[0]
    assert [settings.usual_hour(friday + step) for step in range(6)] == [3.5, 8.5, 5, 8.5, 5, 6]


def test_init_again_changes_only_what_is_given(person, cli, home):
    path = home / "config.toml"
    path.write_text(path.read_text().replace("morning", "Morning") + "alpha = 0.4  # mine\n")
    cli("init", "--morning", "8:00", "--trial")
    assert Home(home).config() == config(morning="08:00", alpha=0.4, probability=0.5)
    assert "# mine" in path.read_text()


def test_a_refused_init_leaves_nothing_behind(cli, home):
    assert "--morning and --evening" in cli.refused("init", "--timezone", "UTC")
    assert "timezone" in cli.refused("init", "--timezone", "X", "--morning", 7, "--evening", 22)
    assert not home.exists()


@pytest.mark.parametrize(("kind", "only_if_late"), [(b"", False), (b"3\n2", True)])
def test_on_a_terminal_init_asks_until_it_has_an_answer(home, kind, only_if_late):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"Narnia\nEurope/London\n10 pm\n" + kind + b"\n")
    command = [sys.executable, "-m", "edge_agent", "init", "--morning", "07:30"]
    subprocess.run(command, stdin=terminal, check=True, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert Home(home).config() == config(only_if_late=only_if_late)


@pytest.mark.parametrize(
    ("line", "cause"),
    [("tolerence_h = 1", "'tolerance_h'"), ("alpha = ", "TOML"), ("EVENING = '21:00'", "two")],
)
def test_a_mistake_in_the_file_names_it(person, cli, home, line, cause):
    with (home / "config.toml").open("a") as file:
        print(line, file=file)
    message = cli.refused("status")
    assert "config.toml" in message
    assert cause in message


def test_the_files_are_private(person, home):
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in [home, *home.iterdir()]}
    files = dict.fromkeys(("config.toml", "agent.db", "edit.lock"), 0o600)
    assert modes == {"home": 0o700, "backups": 0o700} | files
