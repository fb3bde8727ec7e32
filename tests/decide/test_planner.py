import numpy as np
import pytest

from edge_agent import Agent
from edge_agent.config.checks import TIMINGS
from edge_agent.decide.when.no_chasing import WindowFacts
from edge_agent.decide.when.planner import Planner
from edge_agent.decide.when.timing import Timing
from edge_agent.forecast.bundle import default_bundle
from edge_agent.routine.features import Slot
from tests.helpers import config, local


def plans(timing, windows, hours):
    """People are reminded of nothing. The last axis is time."""
    planner = Planner(default_bundle().regression, timing)
    memory, made = planner.start(hours.shape[:-1]), []
    for window, hour in zip(np.moveaxis(windows, -1, 0), np.moveaxis(hours, -1, 0), strict=True):
        expectation = planner.expect(memory, Slot(window, np.array(5.0), np.array(0)))
        made.append(plan := planner.plan(memory, expectation))
        reminder = np.where(plan.hour < hour, plan.hour, np.nan)
        never = np.zeros(hour.shape, bool)
        memory = planner.learn(
            memory, expectation, WindowFacts(hour, np.isnan(hour), reminder, never, never)
        )
    return made


@pytest.mark.parametrize("strategy", TIMINGS)
def test_a_batch_plans_as_its_people_would_alone(strategy):
    rng = np.random.default_rng(0)
    hours = np.where(rng.random((2, 3, 60)) < 0.3, np.nan, rng.normal(5, 1, (2, 3, 60)))
    windows = rng.integers(40000, 41000, (2, 3, 1)) + np.arange(60)
    timing = Timing(strategy, 2, offset_h=1)
    together = np.stack([plan.hour for plan in plans(timing, windows, hours)], -1)
    for person in np.ndindex(2, 3):
        alone = [plan.hour for plan in plans(timing, windows[person], hours[person])]
        np.testing.assert_allclose(together[person], alone)


def test_alpha_starts_at_the_populations_lead_and_learns_the_persons():
    rng = np.random.default_rng(0)
    # Mostly at five, now and then very late: the mean is later than the best place to aim.
    hours = np.where(rng.random(200) < 0.25, 10, 5) + rng.normal(0, 0.1, 200)
    made = plans(Timing("mean-sigma", 1, offset_h=0.5), 40000 + np.arange(200), hours)
    assert made[0].lead == pytest.approx(0.5)
    assert np.median([plan.lead for plan in made[100:]]) > 0.7
    assert 4 < np.median([plan.hour for plan in made[100:]]) < 5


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
