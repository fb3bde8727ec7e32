"""A reminder has one fate, whoever carries it and whenever they say so."""

from datetime import timedelta

import pytest

from edge_agent import Agent, Companion
from edge_agent.decide.decision import Result
from edge_agent.forecast.runtime import no_runtime
from edge_agent.report.trial_table import table
from tests.helpers import local
from tests.rig.study import Day, rows_of

USUAL = {"timezone": "Europe/London", "morning": "07:30", "evening": "22:00"}
FIXED = USUAL | {"timing": "usual-offset", "offset_h": 1}
NOON = local("2026-03-02 12:00")


def minutes(count):
    return timedelta(minutes=count)


@pytest.mark.parametrize("told_after_min", [0, 8, 25, 180])
@pytest.mark.parametrize("brushing_told_first", [True, False])
def test_a_hosts_late_word_does_not_make_it_chase(home, told_after_min, brushing_told_first):
    companion, hours = Companion(home, days=1, runtime=no_runtime), []
    companion.configure(USUAL, NOON)
    for day in range(25):
        alarms = companion.schedule(NOON + timedelta(days=day, hours=4)).alarms
        if (alarm := alarms[0]).window % 2 == 0:
            continue
        hours.append(alarm.at.hour + alarm.at.minute / 60)
        now = alarm.at + minutes(max(told_after_min, 8))
        calls = [
            lambda: companion.brushed(alarm.at + minutes(5), 120, now),  # noqa: B023
            lambda: companion.delivered(alarm.id, alarm.at + minutes(told_after_min)),
        ]
        for call in calls if brushing_told_first else calls[::-1]:
            call()
    assert len(hours) > 18
    assert min(hours) > 20.5


@pytest.mark.parametrize(("told_after_min", "hour"), [(12, 5.2), (31, 5), (-1, 5)])
def test_an_alarm_rang_when_its_host_says_so_only_if_that_is_prompt(home, told_after_min, hour):
    companion = Companion(home, days=1)
    alarm = companion.configure(FIXED, NOON).alarms[0]
    companion.delivered(alarm.id, alarm.at + minutes(told_after_min))
    with companion.agent() as agent:
        assert agent.windows()[-1].reminder_hour == pytest.approx(hour)


def exported(agent, now):
    return rows_of(table("trial", [("P", agent.summaries(now))]))


@pytest.mark.parametrize("webhook", [False, True])
def test_one_that_waited_and_was_dropped_has_failed_though_a_follow_up_came_due(webhook, stand_in):
    settings = {"follow_up": True, "reminder_budget": 2, "tolerance_h": 1, "evening": "00:30"}
    settings["quiet_hours"] = "usual"
    day = Day(notify_command=["true"], webhook_url=stand_in.url if webhook else None, **settings)
    for date in ("01", "02"):  # brushings that save up for a follow-up
        for clock in ("05:00", "17:00"):
            day.agent.add_brushing(local(f"2025-03-{date} {clock}"))
            day.at(f"{date} {int(clock[:2]) + 6}:55")
    day.agent.add_brushing(local("2025-03-03 05:00"))
    assert day.at("03 23:30")["command"] == "waiting"
    day.at(f"{day.agent.next_wake(local('2025-03-03 23:31')):%d %H:%M}")
    day.at("04 04:00")
    decision, fate = day.agent.decisions()[-2], Result.SENT if webhook else Result.FAILED
    assert (decision.result, decision.follow_up_result) == (fate, fate)
    assert (
        day.agent.summaries(local("2025-03-04 05:00"))[-1]["decision"]["deliveries"]["command"]
        == "dropped"
    )
    assert exported(day.agent, local("2025-03-04 05:00"))[-1]["delivered"] == str(+webhook)
    assert (day.agent.windows()[-1].reminder_hour is not None) == webhook


def test_tick_leaves_a_hosts_alarms_to_the_host(home):
    companion = Companion(home, days=1)
    alarms = companion.configure(FIXED, NOON).alarms
    with Agent.open(home) as agent:
        now, ticked = NOON, []
        while now < local("2026-03-03 22:00"):
            ticked += agent.tick(now)
            now = agent.next_wake(now)
        results = [decision.result for decision in agent.decisions()]
    assert [alarm.at for alarm in alarms] == [local("2026-03-02 21:00"), local("2026-03-03 06:30")]
    assert [reminder.at for reminder in ticked] == [local("2026-03-03 21:00")]
    assert results == [Result.STALE, Result.FAILED, Result.FAILED, Result.SENT]  # none confirmed
    assert ticked[0].id not in [it.id for it in companion.schedule(ticked[0].at).alarms]
