"""The density forecaster, the best window and follow-ups."""

import csv
import random
from datetime import timedelta
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_agent import Agent
from edge_agent.config.checks import BEST, FORECASTERS, TIMINGS
from edge_agent.decide.decision import Result
from edge_agent.decide.when.best_window import TIMES_H, FollowUpTerms, place
from edge_agent.decide.when.planner import Planner
from edge_agent.decide.when.timing import Timing
from edge_agent.forecast.base import BINS, bell, share_before
from edge_agent.forecast.density import shipped_density
from edge_agent.forecast.runtime import no_runtime
from edge_agent.hosts.replay import replay
from edge_agent.routine.windows import is_weekend
from models.common.cohort import Cohort
from models.common.synthetic import STEADY, TRIAL_LIKE, synthetic_cohort
from models.when.chasing import simulate_evenings
from models.when.evaluate import Recipe
from models.when.forecasts import forecasts
from models.when.simulate import VARIANTS, simulate
from tests.helpers import config, local, real_data, routine, run_until, write_events
from tests.rig.study import Day, live

ANYWHERE = np.ones(len(TIMES_H), bool)
BLANK = synthetic_cohort(STEADY, 1, 70, np.random.default_rng(0))
NOISE = np.random.default_rng(1).normal(0, 1, BLANK.windows.shape)


def forecast_for(hours):
    cohort = BLANK._replace(brushings=hours[..., None], usual=np.full(hours.shape, 5.0))
    return forecasts(shipped_density(), cohort.features(), hours)


def between(mass, start, stop):
    return np.diff(share_before(mass, np.array([start, stop])))[..., 0]


def test_it_learns_two_peaks():
    late = np.random.default_rng(2).random(NOISE.shape) < 0.4
    mass = forecast_for(np.where(late, 8, 3) + 0.2 * NOISE).mass[0, -20:].mean(0)
    assert between(mass, 2, 4) > between(mass, 7, 9) > 0.2 > 2 * between(mass, 4.5, 6.5)


def test_it_knows_weekdays_from_free_days():
    weekend = is_weekend(BLANK.windows)
    mass = forecast_for(np.where(weekend, 6, 3) + 0.2 * NOISE).mass[0, 56:]
    assert between(mass[weekend[0, 56:]], 5, 7).mean() > 0.6
    assert between(mass[~weekend[0, 56:]], 2, 4).mean() > 0.8


def test_it_follows_a_changed_routine_within_a_week():
    mass = forecast_for(np.where(np.arange(140) < 100, 4, 7) + 0.3 * NOISE).mass[0, 114:]
    assert (abs(place(mass, 2, ANYWHERE, None)[0] - 6) < 0.6).all()


def test_for_a_bell_the_best_window_is_centred():
    assert place(bell(np.array(6.0), np.array(1.0)), 2, ANYWHERE, None)[0] == 5


@given(
    st.integers(0, 999),
    st.sampled_from([0.25, 1, 2.1, 5, 12]),
    st.floats(-1, 9),
    st.floats(0.05, 1),
)
def test_no_other_plan_is_worth_more(seed, tolerance_h, spare, brushes):
    mass, terms = (
        np.random.default_rng(seed).dirichlet(np.full(BINS, 0.2)),
        FollowUpTerms(spare, brushes),
    )
    before = share_before(mass, TIMES_H)
    covered = share_before(mass, TIMES_H + tolerance_h) - before
    worth = dict(
        zip(TIMES_H, brushes * covered - terms.price * (1 - brushes * before), strict=True)
    )
    plans = [(hour,) for hour in TIMES_H]
    if spare >= 0:
        plans += [(a, b) for a, b in combinations(TIMES_H, 2) if b - a > max(tolerance_h, 1) - 1e-6]
    chosen = tuple(
        float(it) for it in place(mass, tolerance_h, ANYWHERE, terms) if not np.isnan(it)
    )
    assert chosen in plans
    assert sum(map(worth.get, chosen)) == pytest.approx(
        max(sum(map(worth.get, it)) for it in plans)
    )


@pytest.mark.parametrize("skips", [0, 0.3, 0.7, 1])
@pytest.mark.parametrize("budget", [1, 1.25])
def test_the_budget_is_never_overdrawn_and_a_skipper_is_not_nagged(skips, budget):
    cohort = synthetic_cohort(STEADY, 20, 60, rng := np.random.default_rng(3))
    cohort.brushings[rng.random(cohort.windows.shape) < skips] = np.nan
    reminders = cohort.backtest(
        Planner(shipped_density(), Timing("best-window", 1, 0, budget=budget))
    )
    assert (reminders.sent_count.cumsum(1) <= budget * np.arange(1, 121)).all()
    assert not np.isnan(reminders.planned[..., 0]).any()
    follow_ups = (~np.isnan(reminders.sent[..., 1])).mean()
    assert follow_ups > 0.1 if skips == 0 else follow_ups < 0.01 or skips < 1


@pytest.mark.parametrize("follow_up", [False, True])
def test_the_workshop_plans_as_the_agent_does(follow_up):
    times = routine(4, days=40)
    one = replay(
        times, forecaster="density", timing="best-window", follow_up=follow_up, tolerance_h=1
    )
    cohort = Cohort.recorded({"a": times})
    # A replay comes to know the stand-in for the usual time only as its first week passes.
    known = [one.history.usual_hours(min(step, 14))[step % 2] for step in range(cohort.first.size)]
    timing = Timing("best-window", 1, 0, budget=1 if follow_up else None)
    batch = cohort._replace(usual=np.array([known])).backtest(Planner(shipped_density(), timing))
    assert np.isclose(batch.sent[0], one.reminders.sent, equal_nan=True).mean() > 0.95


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


@pytest.mark.parametrize("budget", [None, 1])
@pytest.mark.parametrize("tolerance_h", [1, 2])
@pytest.mark.parametrize("delay_min", [(2, 15), (25, 45)])
def test_it_does_not_chase(budget, tolerance_h, delay_min):
    planner = Planner(shipped_density(), Timing("best-window", tolerance_h, 0, budget=budget))
    reminder, _ = simulate_evenings(planner, 1, delay_min=delay_min, people=10, days=200)
    assert reminder.min() >= -2


def test_it_wins_on_noisy_simulated_brushing_under_each_effect():
    cohort = synthetic_cohort(TRIAL_LIKE, 30, 70, np.random.default_rng(11))
    rows = list(simulate(cohort, Recipe(), runs=24, tolerances_h=[2], jobs=1))
    for variant in VARIANTS:
        own = {(it["timing"], it["follow_up"]): it for it in rows if it["variant"] == variant}
        assert own["best-window", False]["coverage"] > own["mean-sigma", False]["coverage"]
        assert own["best-window", True]["sent"] <= 1


def test_replay_lists_each_planned_reminder_and_scores_those_sent(cli, tmp_path):
    events = write_events(tmp_path / "events.csv", {"a": (times := routine(5, days=50))})
    best = "--forecaster", "density", "--timing", "best-window", "--tolerance", 1
    single = cli.json("replay", events, *best)
    double = cli.json("replay", events, *best, "--follow-up", "--out", tmp_path / "plan.csv")
    rows = list(csv.DictReader((tmp_path / "plan.csv").read_text().splitlines()))
    sent = [
        local(row["planned_at"], "UTC").replace(tzinfo=None) for row in rows if row["sent"] == "1"
    ]
    assert len(rows) > double["windows"] >= double["sent"] == len(sent) > single["sent"]
    scored = [it for it in times if it >= times[0].replace(hour=4, minute=0) + timedelta(days=7)]
    hits = [any(timedelta() < it - at <= timedelta(hours=1) for at in sent) for it in scored]
    assert double["coverage"] == pytest.approx(100 * np.mean(hits))


def test_init_offers_it_and_the_report_shows_what_it_would_have_done(person, cli, home, tmp_path):
    with Agent.open(home) as agent:
        live(agent, 30)
    cli("report", "--out", page := tmp_path / "report.html")
    assert "What the best set-up would have done" in page.read_text()
    cli("init", "--best")
    assert "likely to fall between" in cli.json("status")["why"]
    cli("report", "--out", page)
    assert "best set-up" not in page.read_text()


def test_the_net_can_be_fitted_and_scored_on_other_cohorts(workshop, tmp_path):
    files = [
        write_events(tmp_path / f"{n}.csv", {str(p): routine(10 * n + p, 20) for p in range(3)})
        for n in range(2)
    ]
    printed = workshop("density", *files, "--ablate", "--steps", 5)
    assert all(word in printed for word in ("95% interval", "Fifth 5", "the short memory"))
    workshop("density", *files, "--steps", 5, "--out", tmp_path / "net.json")
    assert '"fitted_on": ["0", "1"]' in (tmp_path / "net.json").read_text()


def test_on_real_habits_held_out_it_beats_the_deployed_method(workshop):
    printed = workshop("density", *sorted(real_data("habits").glob("*.csv")), "--steps", 400)
    single, double = (
        [float(it) for it in line.split("|")[2:-1]]
        for line in [*filter(lambda it: it.startswith("| Mean"), printed.splitlines())][:2]
    )
    assert (np.array(single) > np.array([42.0, 64.8, 78.3, 84.9, 89.1]) + 4.5).all()
    assert double[0] > 59
