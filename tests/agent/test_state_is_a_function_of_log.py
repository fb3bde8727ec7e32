"""What is stored, and that the agent's state is a function of it."""

import random
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import datetime, timedelta

import pytest

from edge_agent import Agent, Brushing
from edge_agent.errors import InputError, StoreError
from edge_agent.routine.windows import Outcome
from tests.helpers import IDLE, MINE, NEIGHBOURS, RUNNING, config, frame, local, run_until

START = local("2025-03-04 21:00")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "agent.db"


@pytest.fixture
def agent(path):
    with Agent(config(), path) as agent:
        agent.enrol(MINE)
        yield agent


def brush(agent, timers, address=MINE, state=RUNNING):
    for timer_s in timers:
        agent.hear(address, frame(state, timer_s), START + timedelta(seconds=timer_s))


def execute(path, sql):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(sql)


def test_a_restart_in_mid_brushing_leaves_one_whole_brushing(agent, path):
    brush(agent, range(30))
    with Agent(config(), path) as restarted:
        brush(restarted, range(70, 120))
        brush(restarted, [120], state=IDLE)
    agent.tick(START + timedelta(minutes=5))  # what it still held is older, and must not win
    [brushing] = agent.brushings()
    assert (brushing.start, brushing.duration_s, brushing.end_seen) == (START, 120, True)


def test_a_cached_frame_after_a_restart_is_not_a_second_brushing(agent, path):
    brush(agent, range(96))
    agent.tick(START + timedelta(minutes=3))
    with Agent(config(), path) as restarted:
        restarted.hear(MINE, frame(RUNNING, 95), START + timedelta(hours=9))
    assert [each.duration_s for each in agent.brushings()] == [95]


def test_each_enrolled_brush_has_its_own_count(agent):
    agent.enrol(NEIGHBOURS.lower())
    for second in range(60):
        brush(agent, [second])
        agent.hear(NEIGHBOURS, frame(RUNNING, second + 100), START + timedelta(seconds=second))
    agent.tick(START + timedelta(minutes=5))
    assert [each.duration_s for each in agent.brushings()] == [159, 59]


@pytest.mark.parametrize("added_first", [True, False])
def test_a_brushing_both_heard_and_added_is_kept_as_heard(agent, added_first):
    steps = [lambda: agent.add_brushing(START - timedelta(seconds=40)), lambda: brush(agent, [9])]
    for step in steps if added_first else steps[::-1]:
        step()
    assert [(each.start, each.brush) for each in agent.brushings()] == [(START, MINE)]


def test_a_heard_brushing_outlasts_a_full_disk(agent):
    database = agent._log.connection.db
    database.execute("pragma query_only = on")
    with pytest.raises(StoreError):
        brush(agent, [120])
    database.execute("pragma query_only = off")
    agent.tick(START + timedelta(minutes=5))
    assert [each.duration_s for each in agent.brushings()] == [120]


def test_an_idle_tick_writes_nothing(agent, path):
    agent.tick(local("2025-03-04 17:00"))
    before = path.read_bytes()
    agent.tick(local("2025-03-04 17:01"))
    assert path.read_bytes() == before


def test_only_a_window_listened_to_throughout_can_be_missed(agent):
    agent.listened(local("2025-03-04 10:00:10"), local("2025-03-04 22:00"))
    agent.listened(local("2025-03-04 04:00"), local("2025-03-04 10:00"))
    agent.listened(local("2025-03-04 22:05"), local("2025-03-05 16:00"))
    agent.add_brushing(local("2025-03-05 07:00"))
    outcomes = [row.outcome for row in agent.windows()[:3]]
    assert outcomes == [Outcome.MISSED, Outcome.UNOBSERVED, Outcome.BRUSHED]
    later = [agent.upcoming(local(f"2025-03-06 {clock}")) for clock in ("04:00", "16:00")]
    assert [each.decision.inputs.features["missed"] for each in later] == [1, 0]


def test_past_brushings_keep_their_wall_clock_after_a_move(agent):
    agent.add_brushing(START)
    agent.configure(config(timezone="Asia/Tokyo"))
    assert not agent.add_brushing(START)
    assert agent.brushings()[0].start.isoformat() == "2025-03-04T21:00:00+00:00"
    assert [row.first_hour for row in agent.windows() if row.first_hour] == [5]


def live_two_months(agent):
    rng = random.Random(0)
    for day in range(60):
        start = local("2025-01-01 16:00") + timedelta(days=day)
        own = start + timedelta(hours=rng.gauss(6, 1))
        run_until(agent, start, own)
        agent.add_brushing(own)


@pytest.mark.parametrize(
    "damage", ["select 1", "delete from checkpoint", "update checkpoint set memory = x'00'"]
)
@pytest.mark.parametrize(
    "change", [{}, {"evening": "20:00"}, {"tolerance_h": 1}, {"forecaster": "tree"}]
)
def test_a_checkpoint_is_only_a_cache(agent, path, damage, change):
    live_two_months(agent)
    execute(path, damage)
    with Agent(config(**change), path) as reopened:
        from_cache = reopened.upcoming(local("2025-03-04 16:00"))
    execute(path, "delete from checkpoint")
    with Agent(config(**change), path) as fresh:
        assert fresh.upcoming(local("2025-03-04 16:00")) == from_cache


def test_another_processs_late_brushing_reaches_the_model(agent, path):
    live_two_months(agent)
    now = local("2025-03-04 16:00")
    before = agent.upcoming(now)
    with Agent(config(), path) as other:
        other.add_brushing(other.brushings()[4].start - timedelta(minutes=30))
        assert agent.upcoming(now) == other.upcoming(now) != before


@pytest.mark.parametrize(
    "call",
    [
        lambda agent: agent.tick(datetime(2025, 3, 4, 21)),
        lambda agent: agent.tick("now"),
        lambda agent: agent.add_brushing(local("1970-01-01 00:00")),
        lambda agent: agent.add_brushing(START, -1),
        lambda agent: agent.add_brushing(START, float("nan")),
        lambda agent: agent.add_brushings(Brushing(START, s) for s in (120, 10**6)),
        lambda agent: agent.listened(START, START - timedelta(hours=1)),
        lambda agent: agent.hear(MINE, frame(RUNNING, 9), datetime(2025, 3, 4, 21)),
        lambda agent: agent.forget(NEIGHBOURS),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(agent, path, call):
    before = path.read_bytes()
    with pytest.raises(InputError):
        call(agent)
    assert path.read_bytes() == before


def test_a_damaged_file_is_reported_and_left_alone(path):
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(StoreError, match="not a database"):
        Agent(config(), path)
    assert path.read_bytes() == b"not a database" * 100


def test_a_newer_releases_file_is_refused(agent, path):
    execute(path, "insert into _sqlite_migrations (migration_set, name) values ('edge_agent', 'x')")
    with pytest.raises(StoreError, match="newer"):
        Agent(config(), path)


def test_a_host_app_gets_no_radio_scheduler_or_thread():
    program = """if True:
        import sys, threading
        from datetime import UTC, datetime
        sys.modules.update(bleak=None, apscheduler=None)
        from edge_agent import Agent, Config
        with Agent(Config("UTC", "07:30", "22:00", timing="usual")) as agent:
            print(len(agent.tick(datetime(2025, 3, 4, 22, tzinfo=UTC))), threading.active_count())
    """
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["1", "1"]
