"""Two accounts of a brushing are one, whatever their sources, order, zones and corrections."""

from datetime import UTC, datetime, timedelta
from itertools import permutations

import pytest

from edge_agent import Agent, Brushing, Companion, EdgeAgentError
from edge_agent.brush.history import Download, Record
from edge_agent.routine.brushing import Account
from edge_agent.routine.merge import are_one
from tests.helpers import IDLE, MINE, RUNNING, config, frame, local

SETTINGS = {"timezone": "Europe/London", "morning": "07:30", "evening": "22:00"}


def at(clock, seconds=None):
    return Brushing(local(f"2025-03-04 {clock}"), seconds)


def hear(agent, start, seconds=120):
    agent.hear(MINE, frame(RUNNING, 10), start + timedelta(seconds=10))
    for state in (RUNNING, IDLE):
        agent.hear(MINE, frame(state, seconds), start + timedelta(seconds=seconds))


def shown(cli):
    return [(it["start"], it["duration_s"]) for it in cli.json("log")]


@pytest.fixture
def table(tmp_path):
    def table(*rows):
        (path := tmp_path / "mine.csv").write_text("\n".join(["timestamp,duration_s", *rows]))
        return path

    return table


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        (at("07:31:02", 120), at("07:31:22", 118), True),
        (at("07:31"), at("07:31:50", 20), True),
        (at("07:31:10", 120), at("07:32:55", 15), True),
        (at("07:31:10", 120), at("07:33:40"), True),  # typed as they finished
        (at("07:31:10", 120), at("07:33:40", 60), False),
        (at("07:31"), at("07:33"), False),
        (at("07:31", 20_000), at("07:50", 120), False),  # a timer that was left on
    ],
)
def test_the_rule(first, second, same):
    assert are_one(first, second) == are_one(second, first) == same


def test_every_order_of_four_sources_gives_the_same_one_brushing():
    sources = [
        lambda agent: agent.enter_brushing(Account(at("07:31"), True)),
        lambda agent: agent.import_brushings([Account(at("07:31:04", 121))], "one app"),
        lambda agent: agent.import_brushings([Account(at("07:31:20", 100))], "another"),
        lambda agent: agent.add_brushing(at("07:30:58").start, 110),
    ]
    for order in permutations(sources):
        with Agent(config()) as agent:
            for tell in order:
                tell(agent)
            assert agent.brushings() == [at("07:31:04", 121)]


def test_add_tapped_twice_or_just_after_the_brush_was_heard(person, home, cli):
    with Agent.open(home) as agent:
        agent.enrol(MINE)
        hear(agent, datetime.now(UTC) - timedelta(seconds=150))
    assert all(cli("add").startswith("Already logged") for _ in range(2))
    assert [seconds for _, seconds in shown(cli)] == [120]


def test_a_host_may_tell_again_with_a_shifted_start_but_not_of_the_future(tmp_path):
    now = local("2025-03-04 08:00")
    with Companion(tmp_path) as app:
        app.configure(SETTINGS, now)
        for clock in ("07:31:02", "07:31:09"):
            app.brushed(at(clock).start, 120, now)
        with pytest.raises(EdgeAgentError, match="in the future"):
            app.brushed(at("09:00").start, 120, now)
        assert app.brushings() == [at("07:31:02", 120)]


@pytest.mark.parametrize("table_first", [True, False])
def test_a_time_with_no_offset_finds_its_brushing_in_any_zone(
    person, home, cli, table, table_first
):
    if table_first:
        cli("import", table("2025-03-04 07:31,"))
    cli("set", "timezone", "America/New_York")
    with Agent.open(home) as agent:
        agent.enrol(MINE)
        hear(agent, local("2025-03-04 07:31:20", "America/New_York"))
    cli("set", "timezone", "Asia/Tokyo")
    assert cli.json("import", table("2025-03-04 07:31,"))["added"] == 0
    assert shown(cli) == [("2025-03-04T07:31:20-05:00", 120)]
    cli("correct", "2025-03-04 07:31", "--start", "07:00")
    assert shown(cli) == [("2025-03-04T07:00:00-05:00", 120)]


def test_a_corrected_table_is_the_same_before_or_after_the_correction(person, cli, table):
    cli("import", table("2025-03-04 21:00,120", "2025-03-05 21:00,120"))
    cli("correct", "2025-03-04 21:00", "--start", "2025-03-01 22:00")
    assert cli.json("import", table("2025-03-01 22:00,120", "2025-03-05 22:00,120"))["added"] == 1
    assert "now one" in cli("correct", "2025-03-05 21:00", "--start", "22:00")
    assert [start[:16] for start, _ in shown(cli)] == ["2025-03-01T22:00", "2025-03-05T22:00"]


def test_a_table_imported_again_changes_durations_both_ways_until_it_is_undone(person, cli, table):
    cli("import", table("2025-03-04 07:30,120", "2025-03-04 22:00,120"))
    mended = table("2025-03-04 07:30,90", "2025-03-04 22:00,150", "2025-03-05 07:30,60")
    said = cli.json("import", mended)
    assert (said["added"], said["changed"], said["already_logged"]) == (1, 2, 0)
    assert [seconds for _, seconds in shown(cli)] == [90, 150, 60]
    cli("import", "--undo", said["number"])
    assert "no import 2" in cli.refused("import", "--undo", said["number"])
    assert [seconds for _, seconds in shown(cli)] == [120, 120]


def test_a_second_source_that_adds_nothing_still_outlasts_an_undo_of_the_first():
    with Agent(config()) as agent:
        first, second, again = (
            agent.import_brushings([Account(at("07:31", 120))], name).number for name in "abb"
        )
        assert (first, second, again) == (1, 2, None)
        agent.undo_import(first)
        assert agent.brushings() == [at("07:31", 120)]


def test_undoing_an_import_keeps_a_deletion_that_rode_on_it():
    with Agent(config()) as agent:
        number = agent.import_brushings([Account(at("07:31"))], "mine.csv").number
        agent.delete_brushing(at("07:31").start)
        agent.add_brushing(at("07:31:05").start, 120)
        agent.undo_import(number)
        assert agent.brushings() == []


def test_a_correction_crosses_midnight_says_so_and_stays_in_the_past(person, cli):
    cli("add", "2025-12-20 23:50")
    said = cli("correct", "2025-12-20 23:50", "--start", "00:10")
    assert "from Sat 2025-12-20 23:50" in said
    assert "to   Sun 2025-12-21 00:10" in said
    assert "future" in cli.refused("correct", "2025-12-21 00:10", "--start", "2098-01-01 10:00")
    assert "was corrected to 2025-12-21 00:10" in cli.refused("add", "2025-12-20 23:50")


def test_in_autumns_repeated_hour_delete_takes_the_time_that_log_shows(person, cli):
    for time in ("01:20+00:00", "01:40+01:00", "01:40+00:00"):
        cli("add", f"2025-10-26T{time}")
    cli("delete", "2025-10-26 01:20")
    assert "2025-10-26T01:40:00+01:00" in cli.refused("delete", "2025-10-26 01:40")
    cli("delete", "2025-10-26T01:40:00+01:00")
    assert shown(cli) == [("2025-10-26T01:40:00+00:00", None)]


def test_delete_run_twice_does_not_go_on_to_the_next_in_that_minute(person, home, cli):
    with Agent.open(home) as agent:
        agent.enrol(MINE)
        records = [Record(1045, 2, 60), Record(1000, 1, 20)]
        agent.add_history(MINE, Download(2000, records=records), at("07:47:40").start)
    cli("delete", "2025-03-04 07:31")
    cli.refused("delete", "2025-03-04 07:31")
    assert shown(cli) == [("2025-03-04T07:31:45+00:00", 60)]


def test_a_first_download_finds_what_was_heard_before_the_brushs_clock_was_set():
    with Agent(config()) as agent:
        agent.enrol(MINE)
        hear(agent, at("07:31").start)
        agent.add_history(
            MINE, Download(9_000_000, records=[Record(50, 1, 120)]), at("22:00").start
        )
        assert [(it.start, it.stored) for it in agent.brushings()] == [(at("07:31").start, True)]
