"""A command acts on the person meant, touches only our own files, and says what it changed."""

import re
import shlex
import shutil
import subprocess
import sys
from datetime import date, timedelta

import pytest

from edge_agent import Agent
from edge_agent.config.home import Home
from edge_agent.errors import ConfigError
from edge_agent.routine.windows import first_window
from tests.helpers import MINE, ROOT, config, local

TIMES = "--timezone", "UTC", "--morning", "07:00", "--evening", "21:00"
RELEASED = ROOT / "tests" / "fixtures" / "released"


@pytest.fixture
def _two(cli):
    for name, day in (("Alex", 4), ("Sam Lee", 5)):
        cli("init", "--person", name, *TIMES)
        cli("add", f"2025-03-0{day} 21:00", "--person", name)


def days(cli, name, *options):
    return [int(each["start"][8:10]) for each in cli.json(*options, "log", "--person", name)]


def suggested(text):
    return shlex.split(re.search(r"`edge-agent ([^`]*)`", text)[1])


def test_erase_twice_spares_the_survivor_and_nobody_takes_their_place(cli, home):
    cli("init", *TIMES)
    cli("init", "--person", "Sam", *TIMES)
    cli("add", "2025-03-05 21:00", "--person", "Sam")
    cli("erase", "--yes")
    for command in (["erase", "--yes"], ["add"], ["init", *TIMES], ["restore", "--empty"]):
        assert "say who with --person: Sam" in cli.refused(*command)
    with pytest.raises(ConfigError, match="--person"):
        Agent.open(home)
    cli("init", "--name", "Kim", *TIMES)
    assert (days(cli, "Sam"), days(cli, "Kim")) == ([5], [])


@pytest.mark.usefixtures("_two")
def test_a_new_name_does_not_take_over_a_log(cli):
    assert "give Alex's log to Kim" in cli.refused("init", "--name", "Kim", *TIMES)
    assert "from Alex to Kim" in cli("init", "--person", "Alex", "--name", "Kim")
    assert days(cli, "Kim") == [4]


def test_a_nameless_person_can_be_named_but_not_replaced(person, cli, home):
    assert "the first person's log to Kim" in cli.refused("init", "--name", "Kim", *TIMES)
    assert "stay with them" in cli("init", "--name", "Kim", "--morning", "7:30")
    assert Home(home).config() == config(name="Kim")


def test_erase_leaves_what_is_not_ours_and_the_folder_can_be_used_again(person, cli, home):
    cli("backup")
    cli("restore")
    cli("bundle", RELEASED / "bundle")
    [bundle] = (home / "bundles").iterdir()
    names = "agent.db-notes.txt", "backups/tax.db", "bundles/mine/bundle.json", ".draft-letter/a"
    theirs = {home / name for name in names} | {bundle / "notes.txt"}
    for path in theirs:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    assert cli("erase", "--yes").count("Left ") == len(theirs)
    assert {it for it in home.rglob("*") if it.is_file() and it.suffix != ".lock"} == theirs
    cli("init", *TIMES)
    assert cli.json("log") == []


OUTPUTS = ["report"], ["export"], ["export", "--format", "events"], ["sync"]


@pytest.mark.usefixtures("_two")
@pytest.mark.parametrize("command", OUTPUTS)
def test_out_replaces_only_its_own_kind(cli, tmp_path, command):
    cli("set", "participant", "P1")
    (out := tmp_path / "out").touch()  # as mktemp leaves it
    for _ in range(2):
        cli(*command, "--out", out)
    written = out.read_bytes()
    for other in OUTPUTS:
        if other != command:
            assert "is not an earlier" in cli.refused(*other, "--out", out)
    assert out.read_bytes() == written
    for mine in ("participant,timestamp,duration_s\nme,4/3/25 21:00,90\n", "<!doctype html>\n<p>"):
        out.write_text(mine)
        assert "is not an earlier" in cli.refused(*command, "--out", out)
        assert out.read_text() == mine


@pytest.mark.usefixtures("_two")
def test_standard_output_gets_the_table_alone(cli, tmp_path):
    export = "export", "--format", "events", "--out"
    cli(*export, table := tmp_path / "table.csv")
    command = [sys.executable, "-m", "edge_agent", *export, "/dev/stdout"]
    piped = subprocess.run(command, capture_output=True, text=True, check=True)
    assert (piped.stdout, piped.stderr) == (table.read_text(), "Wrote /dev/stdout for Alex.\n")
    with table.open("a") as appended:
        subprocess.run(command, stdout=appended, check=True)
    assert table.read_text() == 2 * piped.stdout == 2 * cli(*export, "-")


@pytest.mark.usefixtures("_two")
def test_restore_refuses_another_persons_backup(cli, home, tmp_path):
    cli("backup", "--person", "Sam Lee")
    [backup] = home.glob("people/*/backups/*.db")
    sams = shutil.copy(backup, tmp_path)
    assert "is Sam Lee's" in cli.refused("restore", sams)
    cli("backup")
    shutil.copy(sams, home / "backups" / "agent-000002.db")
    (home / "agent.db").unlink()
    assert "agent-000001.db" in cli("restore")
    assert days(cli, "Alex") == [4]
    card = "--home", tmp_path / "card"
    for name in ("Alex", "Sam Lee"):
        cli(*card, "init", "--person", name, *TIMES)
    assert "not called Alex" in cli.refused(*card, "restore", sams)
    cli(*card, "restore", sams, "--person", "Sam Lee")
    assert days(cli, "Sam Lee", *card) == [5]


def test_a_released_backup_restores_onto_a_new_card_but_not_over_a_stranger(person, cli, tmp_path):
    backup = shutil.copy(RELEASED / "household/people/sam/backups/agent-000001.db", tmp_path)
    cli("restore", backup)
    assert (held := cli.json("log"))
    other = "--home", tmp_path / "other"
    cli(*other, "init", *TIMES)
    cli(*other, "add", "2025-03-04 21:00")
    assert "another log" in cli.refused(*other, "restore", backup)
    cli(*other, "restore", backup, "--force")
    assert len(cli.json(*other, "log")) == len(held)


@pytest.mark.usefixtures("_two")
def test_restoring_twice_loses_nothing(cli):
    sam = "--person", "Sam Lee"
    cli("backup", *sam)
    cli("add", "2025-03-06 21:00", *sam)
    said = cli("restore", *sam)
    assert "for Sam Lee, with 1 brushing" in said
    assert "had 2 brushings" in said
    cli("restore", *sam)
    cli(*suggested(said))
    assert (days(cli, "Alex"), days(cli, "Sam Lee")) == ([4], [5, 6])


@pytest.mark.usefixtures("_two")
def test_an_errors_advice_acts_on_the_same_person_and_home(cli, home, monkeypatch, tmp_path):
    cli("backup", "--person", "Sam Lee")
    Home(home).person("Sam Lee").database_path.unlink()
    monkeypatch.setenv("EDGE_AGENT_HOME", str(tmp_path / "elsewhere"))
    advice = suggested(cli.refused("--home", home, "log", "--person", "sam lee"))
    assert advice == ["--home", str(home), "restore", "--person", "Sam Lee"]
    cli(*advice)
    assert days(cli, "Sam Lee", "--home", home) == [5]


@pytest.mark.usefixtures("_two")
def test_set_says_what_changed_and_keeps_secrets(cli, home):
    assert cli("set", "evening", "10", "pm") == "Changed evening for Alex from 21:00 to 22:00.\n"
    assert "Nothing changed for Alex" in cli("set", "evening", "22:00")
    assert "from the default (3) to 2" in cli("set", "daily_cap", 2)
    assert cli("set", "ntfy_token", "abc") == "Set ntfy_token for Alex.\n"
    assert cli("set", "ntfy_token", "xyz") == "Replaced ntfy_token for Alex.\n"
    cli("set", "participant", "P", "01")
    cli("set", "messages", "One", "Two")
    assert "--person" in cli.refused("set", "title", "Hello", "--persn", "Sam")
    saved = Home(home).config()
    assert (saved.participant, saved.messages) == ("P 01", ("One", "Two"))


def test_set_mends_a_broken_file(person, cli, home):
    with (home / "config.toml").open("a") as file:
        print("ntfy_tokn = 'abc'", file=file)
    assert cli("set", "ntfy_tokn", "--default") == "Removed ntfy_tokn.\n"
    assert Home(home).config() == config()


def test_pauses_add_up_and_resume_ends_only_todays(person, cli, home):
    def paused():
        chosen = Home(home).config()
        offsets = (2, 10, 100, 104, 105)
        return [chosen.is_paused(first_window(date.today() + timedelta(it))) for it in offsets]

    cli("pause", "--days", 5)
    for _ in range(2):
        said = cli("pause", "--from", date.today() + timedelta(100), "--days", 5)
        assert said.count("Also paused") == 1
    assert paused() == [True, False, True, True, False]
    assert "Ended the pause" in cli("resume")
    assert "Ended" not in (said := cli("resume"))
    assert paused() == [False, False, True, True, False]
    assert "Cancelled the pause" in cli(*suggested(said))
    assert not any(paused())


def test_a_pause_with_no_first_day_survives_another(person, cli, home):
    cli("set", "pause_until", last := date.today() + timedelta(5))
    cli("pause", "--from", last + timedelta(9), "--days", 1)
    assert [it.first for it in Home(home).config().all_pauses] == [date.min, last + timedelta(9)]
    cli("resume", "--all")
    assert Home(home).config().all_pauses == []


def test_each_pause_is_noted_in_the_log_even_if_nothing_ran():
    spans = ["2025-03-02..2025-03-02", "2025-03-06..2025-03-07"]
    with Agent(config(pauses=spans, pause_from="2025-03-04", pause_until="2025-03-04")) as agent:
        for day in range(1, 9):
            agent.add_brushing(local(f"2025-03-0{day} 22:00"))
        agent.tick(local("2025-03-09 12:00"))
        paused = {row.window // 2 for row in agent.windows() if row.absence == "paused"}
    assert paused == {first_window(date(2025, 3, day)) // 2 for day in (2, 4, 6, 7)}


@pytest.mark.parametrize(("shared", "mode"), [(False, 0o700), (True, 0o755)])
def test_an_open_home_is_made_private_unless_it_is_shared(cli, home, shared, mode):
    home.mkdir()
    home.chmod(0o755)
    if shared:
        (home / "index.html").touch()
    cli("init", *TIMES)
    assert home.stat().st_mode & 0o777 == mode


def test_a_backup_with_their_brush_is_theirs_on_a_card_that_has_been_in_use(cli, tmp_path):
    for card in ("old", "new"):
        cli("--home", tmp_path / card, "init", *TIMES)
        cli("--home", tmp_path / card, "add", "2025-03-04 21:00")
        with Agent.open(tmp_path / card) as agent:
            agent.enrol(MINE)
    assert "Restored" in cli("--home", tmp_path / "new", "restore", tmp_path / "old/agent.db")
