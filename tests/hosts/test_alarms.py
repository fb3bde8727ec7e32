"""No reminder is logged as sent that did not ring."""

from datetime import timedelta

import pytest

from edge_agent import Companion
from edge_agent.decide.decision import Result
from tests.helpers import local
from tests.hosts.json_host import USUAL

NOON, MONTH, MINUTE = local("2026-03-02 12:00"), timedelta(days=30), timedelta(minutes=1)


@pytest.fixture
def app(home):
    (companion := Companion(home)).configure(USUAL | {"timing": "usual"}, NOON)
    return companion


def results(app):
    with app.agent() as agent:
        assert agent.audit() == []
        return {it.window: it.result for it in agent.decisions() if it.result}


def live(app, days):
    """Returns the time of the last alarm."""
    now = NOON
    for _ in range(2 * days):
        alarm = app.schedule(now).alarms[0]
        app.delivered(alarm.id, now := alarm.at)
    return now


@pytest.mark.parametrize("days_of_use", [0, 3])
@pytest.mark.parametrize("error", [MONTH, -MONTH, timedelta(hours=11), timedelta(days=-1)])
def test_a_wrong_date_leaves_no_trace_once_it_is_put_right(app, days_of_use, error):
    now = live(app, days_of_use) + MINUTE
    before, logged = app.schedule(now), results(app)
    wrong = app.schedule(now + error)
    assert wrong.date_doubted == (error < timedelta())
    assert list(results(app).values()).count(Result.SENT) == 2 * days_of_use
    after = app.schedule(now + MINUTE)
    assert (after.alarms, results(app)) == (before.alarms, logged)
    assert {it.id for it in wrong.alarms} <= {*after.cancel, *(it.id for it in after.alarms)}


def test_a_phone_that_was_set_up_on_a_wrong_date_still_reminds_and_can_be_believed(app):
    alarm = app.schedule(NOON - MONTH).alarms[0]
    assert alarm.at == local("2026-01-31 22:00")
    assert alarm not in app.delivered(alarm.id, alarm.at).alarms
    trusted = app.trust_date(alarm.at + 60 * MINUTE)
    assert not trusted.date_doubted
    app.delivered(trusted.alarms[0].id, trusted.alarms[0].at)
    assert results(app)[trusted.alarms[0].window] is Result.SENT


def test_an_alarm_lost_in_a_restart_is_offered_again(app):
    lost = app.schedule(NOON).alarms[0]
    again = app.schedule(now := lost.at + 2 * MINUTE, restarted=True).alarms[0]
    assert (again.id, again.at, results(app)[lost.window]) == (lost.id, now, Result.FAILED)
    assert again not in app.delivered(again.id, now).alarms
    assert app.schedule(now, restarted=True).alarms[0].id != lost.id
    assert results(app)[lost.window] is Result.SENT


def test_one_that_failed_is_offered_again_while_it_is_of_use(app):
    alarm, tries = (first := app.schedule(NOON).alarms[0]), 0
    while alarm.id == first.id:
        alarm, tries = app.failed(alarm.id, alarm.at).alarms[0], tries + 1
    assert (tries, results(app)[first.window]) == (16, Result.FAILED)
    assert app.failed(alarm.id, alarm.at).alarms[0].id == alarm.id
    answered = app.brushed(alarm.at, 120, alarm.at + MINUTE)
    assert alarm.id in answered.cancel
    assert answered.alarms[0].id != alarm.id


def test_a_dead_app_is_told_when_to_wake_and_its_trial_logs_draws_but_nothing_sent(app):
    schedule = app.configure({"probability": 0.5}, NOON)
    assert schedule.renew_at == local("2026-03-09 04:00")
    app.schedule(NOON + timedelta(days=20))
    with app.agent() as agent:
        week = agent.decisions()[1:15]
    assert [it.result for it in week] == [
        Result.FAILED if it.draw < 0.5 else Result.NOT_DRAWN for it in week
    ]
    assert Result.SENT not in results(app).values()
    app.delivered(schedule.alarms[0].id, NOON + timedelta(days=20))
    assert results(app)[schedule.alarms[0].window] is Result.SENT
