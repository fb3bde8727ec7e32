"""Nobody is chased, and a change of routine is followed. Each correction is tested alone."""

import random
from datetime import timedelta

import numpy as np
import pytest

pytest.importorskip("tqdm")  # the workshop

from edge_agent import Agent
from edge_agent.config.checks import BEST, FORECASTERS
from edge_agent.decide.decision import Reason, Result
from edge_agent.decide.when import base, planner
from edge_agent.decide.when.no_chasing import ChaseGuard
from edge_agent.routine.windows import locate
from models.when.chasing import SHIFT_DAY, simulate_evenings
from tests.helpers import config, local, planner_with, run_until

pytestmark = pytest.mark.slow
ADAPTIVE = [{}, {"alpha": 0.8}, {"timing": "mean-offset"}]


def live(agent, days, own_hour, delay_min=(2, 15), seed=0):
    """One person's evenings through the real agent. `own_hour` gives None for a skipped one."""
    rng = random.Random(seed)
    for day in range(days):
        start = local("2025-01-01 16:00", "UTC") + timedelta(days=day)
        stop, hour = start + timedelta(hours=11.9), own_hour(day)
        own = start + timedelta(hours=hour - 16 + rng.gauss(0, 0.5)) if hour else None
        if (sent := run_until(agent, start, own or stop)) and delay_min:
            own = sent[0][0] + timedelta(minutes=rng.uniform(*delay_min))
        if own:
            agent.add_brushing(own)
    return np.array([16 + decision.hour for decision in agent.decisions()])


def evenings(days, own_hour, delay_min=(2, 15), seed=0, **settings):
    with Agent(config(timezone="UTC", **settings)) as agent:
        return live(agent, days, own_hour, delay_min, seed)


@pytest.mark.parametrize("forecaster", FORECASTERS)
@pytest.mark.parametrize("settings", ADAPTIVE)
def test_someone_who_always_obeys_is_not_chased(forecaster, settings):
    planned = evenings(200, lambda day: 22, forecaster=forecaster, **settings)
    assert planned.min() >= 20
    assert 20.5 <= np.median(planned[-60:]) <= 22


@pytest.mark.parametrize("forecaster", FORECASTERS)
@pytest.mark.parametrize("settings", ADAPTIVE)
@pytest.mark.parametrize("delay_min", [(2, 15), None])
@pytest.mark.parametrize("shifted", [20, 24])
def test_a_two_hour_shift_is_followed_within_two_weeks(forecaster, settings, delay_min, shifted):
    for seed in range(2):
        planned = evenings(
            81,
            lambda day: 22 if day < 60 else shifted,
            delay_min,
            seed,
            forecaster=forecaster,
            **settings,
        )
        aim = shifted - (1.2 if "timing" in settings else 0.5)
        assert abs(np.median(planned[74:]) - aim) < 1


@pytest.mark.parametrize("answers", [0, 0.5, 1])
@pytest.mark.parametrize("shift_h", [-2, 2])
def test_it_holds_across_many_people(answers, shift_h):
    days = SHIFT_DAY + 21
    reminder, _ = simulate_evenings(planner_with(), answers, shift_h=shift_h, people=100, days=days)
    before, after = reminder[:, :SHIFT_DAY], reminder[:, SHIFT_DAY + 14 :]
    assert (np.abs(before) <= 2).mean() > 0.99
    assert (np.abs(after) <= 2).mean() > 0.85
    assert -1.6 < np.median(after) < 0


def test_always_means_always():
    with Agent(config(timezone="UTC")) as agent:
        planned = live(agent, 200, lambda day: None)
        decisions = agent.decisions()
    assert {(it.result, it.probability) for it in decisions} == {(Result.SENT, 1)}
    assert 0 < sum(it.reason is Reason.PROBE for it in decisions) <= 10
    assert np.abs(planned - 22).max() < 0.75


def test_a_trial_never_probes():
    with Agent(config(timezone="UTC", probability=0.95, closeness=0.5), seed=0) as agent:
        live(agent, 60, lambda day: 22)
        assert {(it.probability, it.reason) for it in agent.decisions()} == {
            (0.95, Reason.FORECAST)
        }


def test_without_the_floor_a_quick_answerer_is_chased(monkeypatch):
    assert np.median(evenings(150, lambda day: None, (2, 5))[-20:]) > 21.5
    monkeypatch.setattr(ChaseGuard, "floor", lambda self, *_: self.answers * 0 - 12)
    assert np.median(evenings(150, lambda day: None, (2, 5))[-20:]) < 20.5


def test_without_the_ceiling_a_slow_answerer_leads_it_on(monkeypatch):
    assert np.median(evenings(150, lambda day: None, (40, 55))[-20:]) < 22.5
    monkeypatch.setattr(ChaseGuard, "ceiling", lambda self: self.answers * 0 + np.inf)
    assert np.median(evenings(150, lambda day: None, (40, 55))[-20:]) > 23


def test_without_probes_a_later_routine_is_never_found(monkeypatch):
    monkeypatch.setattr(planner.PersonalPlanner, "_probes", False)
    assert np.median(evenings(81, lambda day: 22 if day < 60 else 24)[74:]) < 22


def test_without_catching_up_a_fixed_offset_lags_a_change(monkeypatch):
    def lag():
        planned = evenings(
            81,
            lambda day: 22 if day < 60 else 20,
            None,
            forecaster="tree",
            timing="mean-offset",
            offset_h=0,
        )
        return np.median(planned[74:]) - 20

    with_it, expect = lag(), base.Planner.expect
    monkeypatch.setattr(
        base.Planner, "expect", lambda *given: expect(*given)._replace(shift=np.array(0.0))
    )
    assert abs(with_it) < 0.75 < abs(lag())


def test_if_rescued_lapses_were_learned_the_follow_up_would_drift(monkeypatch):
    def late_reminder():
        planned = evenings(100, lambda day: 22 if day % 2 else None, (2, 10), only_if_late=True)
        return np.median(planned[-20:])

    with_it = late_reminder()
    monkeypatch.setattr(planner, "_RESCUE_H", 0)
    assert with_it < 23.25 < 23.5 < late_reminder()


def test_an_undelivered_reminder_influenced_nobody():
    with Agent(config(timing="usual")) as agent:
        [reminder] = agent.tick(local("2025-01-01 22:00"))
        assert agent.windows()[0].reminder_hour == locate(reminder.at)[1]
        agent.undelivered(reminder)
        assert agent.windows()[0].reminder_hour is None
        assert agent.tick(local("2025-01-01 22:01")) == []


@pytest.mark.parametrize("budget", [None, 1])
@pytest.mark.parametrize("tolerance_h", [1, 2])
@pytest.mark.parametrize("delay_min", [(2, 15), (25, 45)])
def test_the_best_set_up_does_not_chase(budget, tolerance_h, delay_min):
    planner = planner_with(**BEST, tolerance_h=tolerance_h, reminder_budget=budget)
    reminder, _ = simulate_evenings(planner, 1, delay_min=delay_min, people=10, days=200)
    assert np.quantile(reminder, 0.005) >= -2
    assert -1 < np.median(reminder[:, -50:]) < 0
