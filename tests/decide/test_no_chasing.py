import random
from datetime import timedelta
from typing import NamedTuple

import numpy as np
import pytest

from edge_agent import Agent
from edge_agent.config.checks import FORECASTERS
from edge_agent.decide.decision import Result
from edge_agent.decide.when import no_chasing as guard
from edge_agent.decide.when.planner import Planner
from edge_agent.decide.when.timing import Timing
from edge_agent.forecast.base import Forecast
from edge_agent.forecast.bundle import default_bundle
from edge_agent.routine.windows import locate
from models.when.chasing import SHIFT_DAY, simulate_evenings
from tests.helpers import config, local, run_until

pytestmark = pytest.mark.slow
ADAPTIVE = [{}, {"alpha": 0.8}, {"timing": "mean-offset"}]


def live(agent, days, own_hour, obeys=True, seed=0):
    """One person's evenings through the real agent. `own_hour` gives None for a skipped one."""
    rng = random.Random(seed)
    for day in range(days):
        start = local("2025-01-01 16:00", "UTC") + timedelta(days=day)
        stop, hour = start + timedelta(hours=11.9), own_hour(day)
        own = start + timedelta(hours=hour - 16 + rng.gauss(0, 0.5)) if hour else None
        sent = run_until(agent, start, own or stop)
        if sent and obeys:
            own = sent[0][0] + timedelta(minutes=rng.uniform(2, 15))
        if own:
            agent.add_brushing(own)
    evenings = agent.decisions()
    planned = np.array([16 + decision.hour for decision in evenings])
    return planned, np.array([decision.result is Result.WITHHELD for decision in evenings])


@pytest.mark.parametrize("forecaster", FORECASTERS)
@pytest.mark.parametrize("settings", [*ADAPTIVE, {"timing": "usual"}, {"timing": "usual-offset"}])
def test_someone_who_always_obeys_is_not_chased_for_a_year(forecaster, settings):
    with Agent(config(timezone="UTC", forecaster=forecaster, **settings)) as agent:
        planned, withheld = live(agent, 365, lambda day: 22)
    assert np.abs(planned - 22).max() <= 2
    assert 20.5 <= np.median(planned[-60:]) <= 22
    assert withheld.mean() < 0.2


@pytest.mark.parametrize("forecaster", FORECASTERS)
@pytest.mark.parametrize("settings", ADAPTIVE)
@pytest.mark.parametrize("obeys", [True, False])
@pytest.mark.parametrize("shifted", [20, 24])
def test_a_two_hour_shift_is_followed_within_two_weeks(forecaster, settings, obeys, shifted):
    third_weeks = []
    for seed in range(3):
        with Agent(config(timezone="UTC", forecaster=forecaster, **settings)) as agent:
            planned, _ = live(agent, 81, lambda day: 22 if day < 60 else shifted, obeys, seed)
        third_weeks.append(planned[74:])
    assert np.abs(np.array(third_weeks) - shifted).max() <= 2
    assert np.all(np.median(third_weeks, axis=0) <= shifted)


def test_the_same_person_is_chased_without_the_protection(monkeypatch):
    monkeypatch.setattr(guard, "ANSWER_H", 0)
    monkeypatch.setattr(guard.ChaseGuard, "unreminded_hour", lambda self, usual: usual * 0)
    with Agent(config(timezone="UTC", alpha=0.8)) as agent:
        planned, _ = live(agent, 70, lambda day: 22)
    assert planned[-1] < 18


def test_someone_who_needs_the_reminder_seldom_goes_without():
    with Agent(config(timezone="UTC")) as agent:
        planned, withheld = live(agent, 200, lambda day: None)
    assert withheld.mean() < 0.04
    assert np.abs(planned - 21).max() < 0.5


def test_a_trial_never_withholds():
    with Agent(config(timezone="UTC", probability=0.95), seed=0) as agent:
        live(agent, 60, lambda day: 22)
        assert {decision.probability for decision in agent.decisions()} == {0.95}


def test_an_undelivered_reminder_influenced_nobody():
    with Agent(config(timing="usual")) as agent:
        [reminder] = agent.tick(local("2025-01-01 22:00"))
        assert agent.windows()[0].reminder_hour == locate(reminder.at)[1]
        agent.undelivered(reminder)
        assert agent.windows()[0].reminder_hour is None
        assert agent.tick(local("2025-01-01 22:01")) == []


class Copycat:
    """The forecaster most easily chased: it expects last time's hour."""

    column = 2

    class State(NamedTuple):
        pass

    def start(self, batch):
        return self.State()

    def predict(self, state, features):
        return Forecast(features[..., self.column], np.full(features.shape[:-1], 0.7))

    def learn(self, state, features, hour):
        return state


class Stubborn(Copycat):
    """The slowest to follow: it expects the usual time for ever."""

    column = 8


@pytest.mark.parametrize("forecaster", [default_bundle().regression, Copycat(), Stubborn()])
@pytest.mark.parametrize("answers", [0, 0.5, 1])
@pytest.mark.parametrize("shift_h", [-2, 2])
def test_it_holds_across_many_people_for_any_forecaster(forecaster, answers, shift_h):
    planner = Planner(forecaster, Timing("mean-offset", 2, offset_h=1))
    days = SHIFT_DAY + 21
    reminder, _ = simulate_evenings(planner, answers, shift_h=shift_h, people=100, days=days)
    before, after = reminder[:, :SHIFT_DAY], reminder[:, SHIFT_DAY + 14 :]
    assert (np.abs(before) <= 2).mean() > 0.97  # the copycat repeats even a 2σ evening
    assert (np.abs(after) <= 2).mean() > 0.9
    assert -1.6 < np.median(after) < -0.4


def test_slow_answers_lead_it_no_further_than_the_tolerance():
    planner = Planner(default_bundle().regression, Timing("mean-sigma", 2, offset_h=1))
    reminder, _ = simulate_evenings(planner, 1, delay_min=(25, 45), people=20)
    assert reminder.min() >= -2
