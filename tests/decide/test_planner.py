import numpy as np
import pytest

from edge_agent import Agent
from edge_agent.config.checks import BEST, TIMINGS
from edge_agent.decide.backtest import backtest
from edge_agent.decide.when.timing import Timing
from edge_agent.decide.when.trial_planner import TrialPlanner
from edge_agent.forecast.bundle import default_bundle
from edge_agent.routine.features import Slot
from tests.helpers import config, local, planner_with


def plans(planner, windows, hours):
    """The first reminders' hours. The last axis is time."""
    slots = (Slot(window, np.array(5.0), np.array(0)) for window in np.moveaxis(windows, -1, 0))
    return backtest(planner, slots, hours[..., None]).planned[..., 0]


@pytest.mark.parametrize("probability", [1, 0.5])
@pytest.mark.parametrize("strategy", TIMINGS)
def test_a_batch_plans_as_its_people_would_alone(strategy, probability):
    rng = np.random.default_rng(0)
    hours = np.where(rng.random((2, 3, 60)) < 0.3, np.nan, rng.normal(5, 1, (2, 3, 60)))
    windows = rng.integers(40000, 41000, (2, 3, 1)) + np.arange(60)
    planner = planner_with(timing=strategy, probability=probability)
    together = plans(planner, windows, hours)
    for person in np.ndindex(2, 3):
        np.testing.assert_allclose(together[person], plans(planner, windows[person], hours[person]))


def test_in_a_trial_alpha_learns_where_to_aim():
    rng = np.random.default_rng(0)
    # Mostly at five, now and then very late: the mean is later than the best place to aim.
    hours = np.where(rng.random(200) < 0.25, 10, 5) + rng.normal(0, 0.1, 200)
    planner = TrialPlanner(default_bundle().regression, Timing("mean-sigma", 1, offset_h=0.5))
    assert 4 < np.median(plans(planner, 40000 + np.arange(200), hours)[100:]) < 5


def median_lead_min(sd_min, **settings):
    hours = np.random.default_rng(0).normal(5, sd_min / 60, (20, 84))
    windows = np.broadcast_to(40000 + np.arange(84), hours.shape)
    return 60 * np.median(5 - plans(planner_with(**settings), windows, hours)[:, 28:])


@pytest.mark.parametrize("settings", [{}, BEST])
def test_the_surer_the_forecast_the_closer_the_reminder(settings):
    leads = [median_lead_min(sd_min, **settings) for sd_min in (5, 15, 30, 60)]
    assert leads == sorted(set(leads))
    assert 8 < leads[0] < leads[1] < 20 < 30 < leads[3]


def test_more_closeness_brings_it_closer():
    flat, half, whole = (median_lead_min(20, closeness=it) for it in (0, 0.5, 1))
    assert flat > 50 > half > whole


@pytest.mark.parametrize("settings", [BEST, {"forecaster": "density"}])
def test_in_a_first_week_density_plans_as_the_default_does(settings):
    hours, windows = (
        np.random.default_rng(0).normal(5, 1, (30, 14)),
        40000 + np.zeros((30, 1), int) + np.arange(14),
    )
    np.testing.assert_array_equal(
        plans(planner_with(**settings), windows, hours), plans(planner_with(), windows, hours)
    )


@pytest.mark.parametrize(
    ("settings", "formula"),
    [
        ({"timing": "usual"}, lambda mean, sd: 6),
        ({"timing": "usual-offset", "offset_h": 0.75}, lambda mean, sd: 5.25),
        ({"timing": "mean-offset", "offset_h": 0.75}, lambda mean, sd: mean - 0.75),
        ({"alpha": 0.4}, lambda mean, sd: mean - 0.4 * sd),
    ],
)
def test_the_papers_four_strategies(settings, formula):
    with Agent(config(**settings)) as agent:
        agent.add_brushing(local("2025-03-03 22:40"))
        decision = agent.upcoming(local("2025-03-04 16:00")).decision
    expected = formula(decision.inputs.mean, decision.inputs.sd)
    assert decision.hour == pytest.approx(expected, abs=1 / 120)


@pytest.mark.parametrize("stated", ["05:00", "07:30", "11:00", "19:00", "22:00", "01:30"])
@pytest.mark.parametrize("day", ["2025-03-04", "2025-03-08"])
def test_the_first_reminder_comes_shortly_before_the_stated_time(stated, day):
    part, start = ("morning", "04:00") if "04" < stated < "16" else ("evening", "16:00")
    with Agent(config(**{part: stated})) as agent:
        decision = agent.upcoming(local(f"{day} {start}")).decision
        assert 0 < agent.config.usual_hour(decision.window) - decision.hour <= 1.75


@pytest.mark.parametrize("alpha", [-10, 10])
def test_a_plan_stays_inside_its_window(alpha):
    with Agent(config(alpha=alpha)) as agent:
        assert 0 <= agent.upcoming(local("2025-03-04 16:00")).decision.hour < 12
