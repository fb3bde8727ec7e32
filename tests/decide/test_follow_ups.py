import csv
import random
from datetime import timedelta

import numpy as np
import pytest

from edge_agent import Agent
from edge_agent.config.checks import BEST, FORECASTERS, TIMINGS
from edge_agent.decide.decision import Result
from edge_agent.forecast.runtime import no_runtime
from models.common.synthetic import STEADY, synthetic_cohort
from tests.helpers import config, local, planner_with, routine, run_until, write_events
from tests.rig.study import Day, live


def plans_for_someone_who_skips(share, budget):
    cohort = synthetic_cohort(STEADY, 20, 60, rng := np.random.default_rng(3))
    cohort.brushings[rng.random(cohort.windows.shape) < share] = np.nan
    return cohort.backtest(planner_with(**BEST, tolerance_h=1, reminder_budget=budget))


@pytest.mark.parametrize("skips", [0, 0.3, 0.7, 1])
@pytest.mark.parametrize("budget", [1, 1.25])
def test_the_budget_is_never_overdrawn(skips, budget):
    reminders = plans_for_someone_who_skips(skips, budget)
    assert (reminders.sent_count.cumsum(1) <= budget * np.arange(1, 121)).all()
    assert not np.isnan(reminders.planned[..., 0]).any()


def test_the_more_someone_skips_the_fewer_follow_ups_they_get():
    sent = (plans_for_someone_who_skips(skips, 1).sent[..., 1] for skips in (0, 0.3, 0.7, 1))
    never, sometimes, mostly, always = (np.mean(~np.isnan(each)) for each in sent)
    assert never > sometimes > 2 * mostly > always == 0


def with_savings(agent):
    """A month of brushing before any reminder."""
    rng = random.Random(0)
    for day in range(30):
        for start in ("04:00", "16:00"):
            opening = local(f"2025-02-01 {start}") + timedelta(days=day)
            agent.add_brushing(opening + timedelta(hours=rng.gauss(5, 1)))
            agent.tick(opening + timedelta(hours=11.9))
    return agent


@pytest.mark.parametrize("forecaster", FORECASTERS)
@pytest.mark.parametrize("timing", TIMINGS)
def test_a_follow_up_goes_out_once_and_only_with_no_brushing(forecaster, timing, tmp_path):
    settings = config(
        forecaster=forecaster, timing=timing, follow_up=True, tolerance_h=1, evening="21:00"
    )
    start = local("2025-03-03 16:00")
    with with_savings(Agent(settings, tmp_path / "agent.db")) as agent:
        first, second = (each for _, each in run_until(agent, start, start + timedelta(hours=11)))
        assert (first.follow_up, second.follow_up) == (False, True)
        assert second.at - first.at > timedelta(minutes=55)
    with Agent(settings, tmp_path / "agent.db") as agent:
        assert agent.tick(second.at + timedelta(minutes=1)) == []
        agent.add_brushing(start + timedelta(hours=17))
        agent.tick(start := start + timedelta(days=1))
        [first] = agent.tick(agent.next_wake(start))
        assert agent.upcoming(first.at).reminder.follow_up
        agent.add_brushing(first.at + timedelta(minutes=30))
        assert run_until(agent, first.at, start + timedelta(hours=11)) == []
        assert agent.decisions()[-1].follow_up_result is Result.ALREADY_BRUSHED
        assert agent.audit() == []


def test_in_a_trial_a_follow_up_needs_a_first_reminder():
    with with_savings(Agent(config(probability=0.5, **BEST), seed=1, runtime=no_runtime)) as agent:
        run_until(agent, local("2025-03-03 04:00"), local("2025-03-09 04:00"))
        followed = {each.result for each in agent.decisions() if each.follow_up_result}
        assert (followed, agent.audit()) == ({Result.SENT}, [])


def test_a_failed_follow_up_leaves_the_first_as_delivered(stand_in):
    day = Day(webhook_url=stand_in.url, follow_up=True, tolerance_h=1, evening="21:00")
    with_savings(day.agent)
    assert day.at("03 20:00") == {"webhook": "delivered"}
    stand_in.answer = lambda _: (500, "", {})
    assert day.at(f"{day.agent.next_wake(local('2025-03-03 20:01')):%d %H:%M}") == {
        "webhook": "failed"
    }
    decision = day.agent.decisions()[-1]
    assert (decision.result, decision.follow_up_result) == (Result.SENT, Result.FAILED)
    assert b'"follow_up":true' in stand_in.requests[1].body


def test_replay_lists_each_planned_reminder_and_scores_those_sent(cli, tmp_path):
    events = write_events(tmp_path / "events.csv", {"a": (times := routine(5, days=50))})
    best = "--forecaster", "density", "--timing", "best-window", "--tolerance", 1
    single = cli.json("replay", events, *best, "--no-follow-up")
    double = cli.json("replay", events, *best, "--follow-up", "--out", tmp_path / "plan.csv")
    rows = list(csv.DictReader((tmp_path / "plan.csv").read_text().splitlines()))
    sent = [
        local(row["planned_at"], "UTC").replace(tzinfo=None) for row in rows if row["sent"] == "1"
    ]
    assert len(rows) > double["windows"] >= double["sent"] == len(sent) > single["sent"]
    scored = [it for it in times if it >= times[0].replace(hour=4, minute=0) + timedelta(days=7)]
    hits = [any(timedelta() < it - at <= timedelta(hours=1) for at in sent) for it in scored]
    assert double["coverage"] == pytest.approx(100 * np.mean(hits))


def test_init_offers_it(person, cli, home):
    with Agent.open(home) as agent:
        live(agent, 30)
    cli("init", "--best")
    assert "likely to fall between" in cli.json("status")["why"]
