"""When a reminder goes out, and when it must not."""

import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_agent import Agent
from edge_agent.decide.decision import Result
from edge_agent.routine.windows import locate
from tests.helpers import IDLE, MINE, NEIGHBOURS, RUNNING, config, frame, local, run_until


@pytest.fixture
def reopen(tmp_path):
    """Opens the same database again, as after a crash: the last agent is not closed."""
    agents = []

    def reopen(**changes):
        agents.append(Agent(config(**{"timing": "usual"} | changes), tmp_path / "agent.db"))
        agents[-1].enrol(MINE)
        return agents[-1]

    yield reopen
    for agent in agents:
        agent.close()


def at(clock):
    return local(f"2025-03-04 {clock}")


def test_one_reminder_goes_out_on_time_and_never_again(reopen):
    agent = reopen()
    assert agent.tick(at("21:59:59")) == []
    assert agent.next_wake(at("21:59:59")) == at("22:00")
    [reminder] = agent.tick(at("22:00"))
    assert (reminder.at, reminder.silent) == (at("22:00"), False)
    assert agent.tick(at("22:00")) == reopen().tick(at("22:01")) == []
    assert agent.tick(at("21:00")) == agent.tick(at("22:00")) == []  # the clock stepped back


def test_a_brushing_cancels_it_and_the_morning_is_next(reopen):
    agent = reopen()
    assert agent.upcoming(at("17:00")).reminder.at == at("22:00")
    agent.add_brushing(at("21:30"), 120)
    upcoming = agent.upcoming(at("21:40"))
    assert (upcoming.reminder.at, upcoming.provisional) == (local("2025-03-05 07:30"), True)
    assert agent.tick(at("22:00")) == []
    assert agent.decisions()[-1].result is Result.ALREADY_BRUSHED


def test_a_brushing_under_way_cancels_it_even_across_a_crash(reopen):
    reopen().hear(MINE, frame(RUNNING, 8), at("21:59:50"))
    assert reopen().tick(at("22:00")) == []


def test_it_waits_on_a_motor_just_started_and_goes_out_if_that_was_a_knock(reopen):
    agent = reopen()
    agent.hear(MINE, frame(RUNNING, 1), at("21:59:59"))
    assert agent.tick(at("22:00")) == []
    agent.hear(MINE, frame(IDLE, 2), at("22:00:01"))
    assert len(agent.tick(at("22:00:05"))) == 1
    assert agent.brushings() == []


def test_a_neighbours_brushing_cancels_nothing(reopen):
    agent = reopen()
    agent.hear(NEIGHBOURS, frame(RUNNING, 60), at("21:59"))
    assert len(agent.tick(at("22:00"))) == 1


@pytest.mark.parametrize("back", ["2025-03-04 22:31", "2025-03-05 04:10", "2026-01-01 12:00"])
def test_a_reminder_slept_through_is_dropped(reopen, back):
    reopen().tick(at("17:00"))
    agent = reopen()
    assert agent.tick(local(back)) == []
    assert agent.decisions()[0].result is Result.STALE


def test_a_decision_is_written_once(reopen):
    reopen().tick(at("17:00"))
    agent = reopen(evening="20:00")
    assert [sent for sent, _ in run_until(agent, at("18:00"), at("23:59"))] == [at("22:00")]


def test_asking_what_is_coming_decides_nothing_and_is_right(reopen):
    agent = reopen(timing="mean-sigma")
    upcoming = agent.upcoming(at("16:30"))
    assert agent.decisions() == []
    assert [each for _, each in run_until(agent, at("16:30"), at("23:59"))] == [upcoming.reminder]


@pytest.mark.parametrize(
    ("zone", "day", "evening"),
    [
        ("America/New_York", "2025-03-08", "02:30"),  # skipped
        ("America/New_York", "2025-11-01", "01:30"),  # repeated
        ("Europe/Helsinki", "2025-03-29", "03:30"),  # skipped, at the window's very end
        ("Europe/Helsinki", "2025-10-25", "03:30"),
        ("Australia/Lord_Howe", "2025-04-05", "01:45"),
    ],
)
def test_a_clock_change_leaves_one_reminder_in_each_window(reopen, zone, day, evening):
    agent = reopen(timezone=zone, evening=evening)
    start = local(f"{day} 16:00", zone).astimezone(UTC)
    minutes = (start + timedelta(minutes=minute) for minute in range(20 * 60))
    night, morning = (reminder for now in minutes for reminder in agent.tick(now))
    assert morning.window == night.window + 1
    assert f"{morning.at:%H:%M}" == "07:30"


def test_after_a_flight_the_reminder_keeps_to_the_wall_clock(reopen):
    reopen().tick(at("17:00"))
    agent = reopen(timezone="America/New_York")
    sent = run_until(agent, at("17:30"), local("2025-03-05 08:00"))
    assert [now for now, _ in sent] == [local("2025-03-04 22:00", "America/New_York")]


def test_flying_west_does_not_repeat_the_evening(reopen):
    assert len(reopen().tick(at("22:00"))) == 1
    assert (
        run_until(reopen(timezone="America/New_York"), at("22:05"), local("2025-03-05 08:00")) == []
    )


@pytest.mark.parametrize("brushed", [True, False])
def test_flying_east_does_not_repeat_it_under_the_mornings_name(reopen, brushed):
    agent = reopen()
    if brushed:
        agent.add_brushing(at("21:55"))
    assert len(agent.tick(at("22:00"))) == (not brushed)
    assert run_until(reopen(timezone="Asia/Tokyo"), at("22:10"), at("23:59")) == []


@pytest.mark.parametrize(
    ("changes", "now", "silent"),
    [
        ({"evening": "22:59"}, "2025-03-04 22:59", False),
        ({"evening": "22:59", "quiet_hours": "usual"}, "2025-03-04 23:05", True),
        ({"evening": "01:00", "participant": "P1"}, "2025-03-05 01:00", True),
        ({"evening": "01:00"}, "2025-03-05 01:00", False),
        ({"quiet_hours": "9:30pm to 7:45"}, "2025-03-04 22:00", True),
        ({"quiet_hours": "21:30-07:45"}, "2025-03-04 07:30", True),
        ({"quiet_hours": "21:30-07:15"}, "2025-03-04 07:30", False),
        ({"quiet_hours": "08:00-22:00"}, "2025-03-04 22:00", False),
        (
            {"quiet_hours": "off", "timing": "usual-offset", "offset_h": 1},
            "2025-03-04 06:30",
            False,
        ),
        ({}, "2025-03-08 07:30", True),  # a new person may lie in
        ({}, "2025-03-04 07:30", False),
        ({"timing": "usual-offset", "offset_h": 1}, "2025-03-04 06:30", True),
        (
            {"timing": "usual-offset", "offset_h": 1, "weekend_morning": "10:00"},
            "2025-03-08 09:00",
            True,
        ),
    ],
)
def test_a_reminder_never_wakes_anyone(reopen, changes, now, silent):
    [reminder] = reopen(**changes).tick(local(now))
    assert reminder.silent is silent


def test_a_trial_sends_half_by_logged_reproducible_draws():
    def trial(seed):
        with Agent(config(probability=0.5), seed=seed) as agent:
            run_until(agent, local("2025-01-01 04:00"), local("2025-07-20 03:59"))
            return agent.decisions()

    decisions = trial(1)
    assert all((each.result is Result.SENT) == (each.draw < 0.5) for each in decisions)
    assert 170 < sum(each.result is Result.SENT for each in decisions) < 230
    assert decisions == trial(1) != trial(2)


def test_agents_racing_on_one_database_send_each_reminder_once(tmp_path):
    def tick_a_fortnight(_):
        with Agent(config(timing="usual"), tmp_path / "agent.db") as agent:
            evenings = (at("22:00") + timedelta(days=day) for day in range(14))
            return [reminder.window for now in evenings for reminder in agent.tick(now)]

    with ThreadPoolExecutor(4) as pool:
        sent = [window for windows in pool.map(tick_a_fortnight, range(4)) for window in windows]
    assert len(sent) == len(set(sent)) == 14


@settings(max_examples=25)
@given(st.integers(0, 10**6))
@pytest.mark.parametrize("participant", [None, "P1"])
def test_no_mix_of_restarts_and_flights_sends_a_wrong_reminder(tmp_path_factory, participant, seed):
    rng, path = random.Random(seed), tmp_path_factory.mktemp("trip") / "agent.db"
    zones = ["Europe/London", "America/Los_Angeles", "Asia/Kolkata", "Pacific/Kiritimati"]
    agent, now = Agent(config(participant=participant), path), local("2025-03-27 12:00", "UTC")
    closed, sent = {}, 0
    for _ in range(400):
        now += timedelta(minutes=rng.choice([1, 10, 25, 25, 90]))
        if rng.random() < 0.02:
            agent.close()
            agent = Agent(config(timezone=rng.choice(zones), participant=participant), path)
        window = locate(now.astimezone(agent.config.zone))[0]
        if rng.random() < 0.02:
            agent.add_brushing(now)
            closed[window] = now
        for reminder in agent.tick(now):
            # Outside a trial, a window that a flight brings round again starts afresh.
            began = agent.config.calendar.start(window)
            assert window not in closed or (
                closed[window] < max(began, now - timedelta(hours=2)) and not participant
            )
            assert reminder.window == window
            assert timedelta() <= now - reminder.at <= timedelta(minutes=30)
            closed[window] = now
            sent += 1
    agent.close()
    assert sent
