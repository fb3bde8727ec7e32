"""Several accounts of one brushing, in any order, and the user's word on it."""

from datetime import timedelta
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_agent import Agent
from edge_agent.brush.history import Download, Record
from edge_agent.forecast.runtime import no_runtime
from tests.helpers import IDLE, MINE, RUNNING, config, frame, local

START = local("2025-03-04 21:00")
BRUSH_CLOCK = 5_000_000  # at START


def at(seconds):
    return START + timedelta(seconds=seconds)


def download(agent, sessions, read_s, drift_s=0):
    records = [Record(BRUSH_CLOCK + start, 1, duration_s) for start, duration_s in sessions[::-1]]
    return agent.add_history(
        MINE, Download(BRUSH_CLOCK + read_s + drift_s, records=records), at(read_s)
    )


def hear(agent, start, timer_s):
    """As a process of its own would, which knows nothing of the others."""
    with Agent(config()) as scanner:
        scanner.enrol(MINE)
        agent.add_brushings([scanner.hear(MINE, frame(RUNNING, timer_s), at(start + timer_s))])


@st.composite
def arrivals(draw):
    sessions, steps, end = [], [], 0
    for gap_s in draw(st.lists(st.sampled_from([35, 90, 700, 40_000]), min_size=1, max_size=5)):
        start, duration_s = end + gap_s, draw(st.sampled_from([20, 120, 120, 150]))
        sessions.append((start, duration_s))
        end = start + duration_s
        for timer_s in draw(st.sets(st.sampled_from([10, duration_s]))):
            steps.append(partial(hear, start=start + draw(st.integers(0, 8)), timer_s=timer_s))
        if draw(st.booleans()):
            steps.append(partial(Agent.add_brushing, start=at(start // 60 * 60 + 30)))
        if draw(st.booleans()):
            steps.append(partial(download, sessions=sessions[-2:], read_s=end + 30))
    steps.append(
        partial(download, sessions=sessions, read_s=end + 90_000, drift_s=draw(st.integers(-9, 9)))
    )
    steps.append(partial(Agent.listened, start=at(-40_000), stop=at(end)))
    return sessions, steps, draw(st.permutations(steps + steps[:2]))


@settings(max_examples=60)
@given(arrivals())
def test_no_order_of_arrival_changes_what_is_stored(case):
    sessions, *orders = case
    stored = []
    for steps in orders:
        with Agent(config(), runtime=no_runtime) as agent:
            agent.enrol(MINE)
            for step in steps:
                step(agent)
            stored.append((agent.brushings(), agent.windows()))
    assert stored[0] == stored[1]
    assert [each.duration_s for each in stored[0][0]] == [duration for _, duration in sessions]


@pytest.fixture
def agent(person, home):
    with Agent.open(home) as agent:
        agent.enrol(MINE)
        agent.hear(MINE, frame(RUNNING, 100), at(120))
        agent.hear(MINE, frame(IDLE, 110), at(131))
        yield agent


def test_a_deleted_brushing_stays_deleted_until_that_is_undone(agent, cli):
    cli("delete", "2025-03-04", "21:00")
    assert download(agent, [(20, 110)], 500) == 0
    assert not agent.add_brushing(START)
    assert (agent.brushings(), agent.windows()) == ([], [])
    assert "no brushing starts at" in cli.refused("delete", "2025-03-04 21:00")
    cli("correct", "4 March 2025 9:00 pm", "--undo")
    assert [each.stored for each in agent.brushings()] == [True]


def test_a_correction_outlasts_later_reports_and_moves_the_window(agent, cli):
    cli("correct", "2025-03-04 21:00", "--start", "07:15")
    cli("correct", "2025-03-04 07:15", "--duration", "1:30")
    download(agent, [(20, 110)], 500)
    assert cli("log") == "Tue 2025-03-04 07:15  1:30, corrected\n"
    assert [row.first_hour for row in agent.windows()] == [3.25]
    cli("correct", "2025-03-04 07:15", "--undo")
    assert cli("log") == "Tue 2025-03-04 21:00  1:50\n"


def test_after_a_deletion_the_model_is_as_if_it_had_never_been(agent):
    with Agent(agent.config) as without:
        agent.forget(MINE)  # which would salt its draws
        for day in range(1, 20):
            for each in (agent, without):
                each.add_brushing(at(day * 86400))
        now = at(20 * 86400 - 7200)
        before = agent.upcoming(now).decision.inputs
        agent.delete_brushing(START)
        assert (
            before != agent.upcoming(now).decision.inputs == without.upcoming(now).decision.inputs
        )


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["2025-03-04 21:00"], "Give --start"),
        (["2025-03-04 21:00", "--duration", "long"], "not a number"),
        (["2025-03-04 21:00", "--duration", "999999"], "must be 0 to"),
        (["2025-03-04 21:00", "--start", "1970-01-01 10:00"], "2000 to 2099"),
        (["2025-03-04 21:00", "--undo"], "no corrected or deleted"),
        (["04/03/2025 21:00", "--duration", "9"], "--date-order"),
        (["2025-03-04 21:01", "--duration", "9"], "no brushing starts"),
    ],
)
def test_a_bad_correction_changes_nothing(agent, cli, args, cause):
    before = agent.brushings()
    assert cause in cli.refused("correct", *args)
    assert agent.brushings() == before


def test_two_in_one_minute_need_their_seconds(person, home, cli):
    with Agent.open(home) as agent:
        for second in (5, 40):
            agent.add_brushing(at(second), second)
    assert "add the seconds" in cli.refused("delete", "2025-03-04 21:00")
    cli("delete", "2025-03-04 21:00:40")
    assert [each["duration_s"] for each in cli.json("log")] == [5]


def test_a_brushing_that_was_moved_and_then_deleted_comes_back_as_delete_says(person, cli):
    cli("add", "2025-06-14 22:05")
    cli("correct", "2025-06-14 22:05", "--start", "2025-06-02 07:40")
    assert "correct 2025-06-02 07:40 --undo" in cli("delete", "2025-06-02 07:40")
    cli("correct", "2025-06-02 07:40", "--undo")
    assert [row["start"] for row in cli.json("log")] == ["2025-06-14T22:05:00+01:00"]
