"""Follow-ups, limits, and days that do not fit the usual two windows."""

import asyncio
from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_agent import Agent, Companion
from edge_agent.config.home import Home
from edge_agent.config.routine import with_days
from edge_agent.decide.decision import Result
from edge_agent.errors import ConfigError
from edge_agent.routine.windows import Outcome, first_window
from tests.helpers import IDLE, MINE, RUNNING, config, frame, local, run_until
from tests.rig.fast import true_time
from tests.rig.handles import OralB
from tests.rig.kit import HOUR, on_a_kit

START, STOP = local("2026-03-03 16:00"), local("2026-03-04 03:59")
NIGHTS = {"morning": "16:30", "evening": "08:30"}


def evening(*spans, **settings):
    """The times of one forgotten evening's reminders, with these spans listened to."""
    with Agent(config(**settings)) as agent:
        for span in spans:
            agent.listened(*(local(f"2026-03-03 {clock}") for clock in span.split("-")))
        return [
            f"{at.astimezone(agent.config.zone):%H:%M}" for at, _ in run_until(agent, START, STOP)
        ]


@pytest.mark.parametrize(
    ("spans", "settings", "count"),
    [
        (["16:00-23:59"], {}, 2),
        ([], {}, 1),
        (["16:00-21:50"], {}, 1),
        (["16:00-21:50", "22:10-23:59"], {}, 1),
        ([], {"follow_up": True}, 2),
        (["16:00-23:59"], {"follow_up": False}, 1),
        (["16:00-23:59"], {"participant": "P1"}, 1),
        (["16:00-23:59"], {"reminder_budget": 1}, 1),
        (["16:00-23:59"], {"reminder_budget": 2}, 2),
    ],
)
def test_a_follow_up_comes_only_if_a_brushing_would_have_been_heard(spans, settings, count):
    assert len(evening(*spans, **settings)) == count


def test_a_host_may_say_that_it_listened_just_after_the_follow_up_falls_due():
    with Agent(config()) as agent:
        now, sent = START, []
        while now < STOP:
            sent += agent.tick(now)
            agent.listened(START, now)
            now = agent.next_wake(now)
    assert [each.follow_up for each in sent] == [False, True]


@on_a_kit
async def test_the_daemon_follows_up_while_it_is_scanning(kit):
    kit.add_person("Al", OralB(true_time))
    kit.start()
    await asyncio.sleep(24 * HOUR)
    assert [each.reminder.follow_up for each in kit.sent] == [False, True] * 2


def test_a_phone_gets_follow_up_alarms_once_it_says_that_it_listens(home):
    companion = Companion(home, days=1)
    settings = {"timezone": "Europe/London", "morning": "07:30", "evening": "22:00"}
    assert not any(it.follow_up for it in companion.configure(settings, START).alarms)
    alarms = companion.listened(START - timedelta(hours=1), START, START).alarms
    assert [it.follow_up for it in alarms] == [False, True] * 2
    assert alarms[1].id in companion.brushed(alarms[0].at, 120, alarms[0].at).cancel


def test_only_if_late_sends_nothing_else(person, cli, home):
    [late] = evening("16:00-23:59", only_if_late=True)
    assert "22:20" < late <= "23:00"
    cli("init", "--only-if-late")
    assert "if you have not" in cli.json("status")["why"]
    cli("init", "--beforehand")
    assert not Home(home).config().only_if_late


def test_no_reminder_comes_outside_the_earliest_and_latest_times():
    assert evening(follow_up=True, latest="22:15")[1] == "22:15"
    assert evening(follow_up=True, latest="21:00") == ["21:00"]
    with Agent(config(earliest="07:25")) as agent:
        assert f"{agent.upcoming(STOP).reminder.at:%H:%M}" == "07:25"


def test_a_buzz_at_the_reminders_time_only_delays_it():
    with Agent(config(timing="usual")) as agent:
        agent.enrol(MINE)
        began = local("2026-03-03 21:59:55")
        for second in range(1, 9):
            agent.hear(
                MINE,
                frame(RUNNING if second < 8 else IDLE, second),
                now := began + timedelta(seconds=second),
            )
            assert second == 8 or agent.tick(now) == []
        assert len(run_until(agent, now, STOP)) == 1
        agent.listened(START, STOP + timedelta(minutes=1))
        assert (agent.windows()[0].outcome, agent.brushings()[0].duration_s) == (Outcome.MISSED, 8)


def test_days_of_silence_from_a_brush_with_no_memory_are_not_missed_but_one_day_is():
    with Agent(config()) as agent:
        agent.enrol(MINE, "xiaomi")
        for day in (1, 3, 11):
            for clock in ("07:30", "22:00"):
                agent.add_brushing(local(f"2026-03-{day:02} {clock}"))
        agent.listened(local("2026-03-01 04:00"), local("2026-03-12 03:59:30"))
        assert "".join(row.outcome[0] for row in agent.windows()) == "bbmmbb" + "u" * 14 + "bb"
        for day in (5, 7, 9):
            agent.add_brushing(local(f"2026-03-{day:02} 22:00"))
        assert "".join(row.outcome[0] for row in agent.windows()[6:20]) == "mmmb" * 3 + "mm"


def test_a_later_bedtime_moves_the_past_into_the_right_windows(tmp_path):
    with Agent(
        config(morning="13:30", evening="03:00", day_starts="04:00"), tmp_path / "log"
    ) as agent:
        for day in (3, 4):
            agent.add_brushing(local(f"2026-03-0{day} 13:30"))
            agent.add_brushing(local(f"2026-03-0{day + 1} 04:30"))
        agent.listened(local("2026-03-03 04:00"), local("2026-03-05 12:00"))
        assert "".join(row.outcome[0] for row in agent.windows()) == "bmbmb"
    with Agent(config(morning="13:30", evening="04:30"), tmp_path / "log") as agent:
        assert "".join(row.outcome[0] for row in agent.windows()) == "bbbbu"
        upcoming = agent.upcoming(local("2026-03-05 23:00"))
        assert "04:00" < f"{upcoming.reminder.at:%H:%M}" < "04:30"
        assert "about 04:" in upcoming.why
        assert not upcoming.reminder.silent


@pytest.mark.parametrize(
    "settings",
    [
        {"evening": "10:00"},
        {"morning": "22:00", "evening": "07:30"},
        {"evening": "04:30", "day_starts": "04:00"},
        {"latest": "9:30"},
        {"quiet_hours": "late"},
        {"closeness": 2},
        {"routines": {"nights": {"morning": "08:30", "evening": "16:30"}}},
        {"routines": {"nights": NIGHTS | {"bedtime": "09:00"}}},
        {"routines": {"main": NIGHTS}},
        {"routines": {"nights": NIGHTS | {"dates": ["2026-03-09..2026-03-02"]}}},
        {"routines": {"nights": NIGHTS | {"dates": ["2026-03-02..", "2026-03-09"]}}},
    ],
    ids=str,
)
def test_times_that_make_no_day_are_refused(settings):
    with pytest.raises(ConfigError):
        config(**settings)


DAY = date(2026, 3, 2)
SWITCHES = st.tuples(
    st.sampled_from(["main", "nights", "early"]), st.integers(0, 9), st.integers(0, 5)
)


@given(st.lists(SWITCHES, max_size=6), st.integers(0, 16 * 24 * 60))
def test_whatever_the_switches_the_last_wins_and_every_time_has_one_window(switches, minute):
    routines = {
        "nights": NIGHTS | {"dates": []},
        "early": {"morning": "02:30", "evening": "18:00", "dates": []},
    }
    expected = ["main"] * 16
    for name, first, more in switches:
        routines = with_days(routines, name, DAY + timedelta(first), DAY + timedelta(first + more))
        expected[first : first + more + 1] = [name] * (more + 1)
    settings = config(routines=routines)
    assert [settings.routine(first_window(DAY) + 2 * day + 1).name for day in range(16)] == expected
    at = local("2026-03-02 00:00").timestamp() + 60 * minute
    start, stop = settings.calendar.span(settings.calendar.window_at(at))
    assert start <= at < stop


def test_a_routine_is_added_switched_to_and_removed_by_command(person, cli, home):
    def current():
        return [each["name"] for each in cli.json("routine") if each["today"]]

    assert "add it with --morning" in cli.refused("routine", "nights")
    cli("routine", "Nights", "--morning", "4:30pm", "--evening", "8:30")
    cli("routine", "nights", "--from", "2099-03-01", "--until", "2099-03-07")
    assert current() == ["main"]
    for _ in range(2):
        cli("routine", "nights", "--from", "2020-01-01")
        assert current() == ["nights"]
    assert "nights routine" in cli("status")
    assert "is before" in cli.refused("routine", "nights", "--until", "2020-01-01")
    cli("routine", "main")
    assert current() == ["main"]
    assert Home(home).config().routines["nights"]["dates"][-1] == "2099-03-01..2099-03-07"
    cli("routine", "nights", "--remove")
    assert Home(home).config() == config()


def test_each_routine_learns_only_from_its_own_days():
    def plans(night_hour):
        with Agent(
            config(routines={"nights": NIGHTS | {"dates": ["2026-03-09..2026-03-20"]}})
        ) as agent:
            for day in range(2, 24):
                hour = night_hour if 9 <= day <= 20 else 7
                agent.add_brushing(local(f"2026-03-{day:02} {hour:02}:15"))
            agent.tick(local("2026-03-24 04:00"))
            assert agent.audit() == []
            return agent.decisions()[0].inputs.mean, agent.decisions()[0].hour

    assert plans(15) == plans(18)


def test_a_result_says_when_a_follow_up_was_not_watched_for():
    with Agent(config()) as agent:
        run_until(agent, START, STOP)
        assert agent.decisions()[0].follow_up_result is Result.NOT_WATCHED
