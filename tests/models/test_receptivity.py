"""The Fogg simulator, the strategies that it scores, and the learner on other data."""

import math
from datetime import datetime, timedelta

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from edge_agent.files.table import write_table
from models.fogg.environment import NAME, PatientEnv
from models.fogg.experiment import experiment, scores
from models.fogg.patients import CONDITIONS, STEPS, Days, Patients, Period, Traits
from models.fogg.reference import REFERENCE
from tests.helpers import real_data

MEASURES = "prompts_per_day", "activities_per_day", "effectiveness"


@pytest.mark.parametrize("options", [{}, {"daily": True}, {"traits": Traits.varied}], ids=str)
@pytest.mark.parametrize("condition", CONDITIONS)
def test_the_environment_passes_gymnasiums_checker(condition, options):
    check_env(gymnasium.make(NAME, condition=condition, **options).unwrapped)


def test_rewards_and_daily_episodes():
    environment = PatientEnv(traits=Traits(threshold=100), daily=True)
    environment.reset(seed=0)
    for day in range(56):
        steps = [environment.step(1) for _ in range(24)]
        assert [step[1] for step in steps] == [-1, -1] + [-10] * 22
        assert [step[2] for step in steps] == [False] * 23 + [True]
        assert steps[-1][3] == (day == 55)
        assert (environment.reset()[0] == steps[-1][0]).all() or day == 55
    assert steps[-1][4]["days"].prompts.sum() == STEPS


@pytest.mark.parametrize("condition", CONDITIONS)
def test_the_simulator_agrees_with_the_authors_within_three_standard_errors(condition):
    results = experiment([condition], ["random", "hourly", "oracle"], 1000, jobs=1)
    for key, days in results.items():
        ours = scores(days)
        for name, (theirs, error) in zip(MEASURES, REFERENCE[key], strict=True):
            rounding = 0.0003 if name == "effectiveness" else 0.003  # the sd that rounding adds
            allowed = 3 * math.hypot(ours[f"{name}_se"], error, rounding)
            assert abs(ours[name] - theirs) <= allowed, (key, name)


def test_a_walk_sticks_only_as_published():
    sticky, corrected = (
        experiment(["stable"], ["oracle"], 100, sticky=each)["stable", "oracle"].walking.mean()
        for each in (True, False)
    )
    assert corrected < 3 < 14.5 < sticky


def test_preferences_and_thresholds_are_each_patients_own():
    period = np.repeat([Period.MORNING, Period.EVENING], 300)
    threshold, at_home = np.tile([12, 30], 300), np.tile([True, True, False, False], 150)
    patients = Patients(
        600, np.random.default_rng(0), Traits(threshold, period, True, True, at_home)
    )
    ready = np.zeros((4, 600))
    for _ in range(200):
        ready[patients.view().period, np.arange(600)] += patients.would_act()
        patients.step(np.zeros(600, bool))
    assert ready[Period.MORNING, :300].sum() > 2 * ready[Period.MORNING, 300:].sum()
    assert ready[Period.EVENING, 300:].sum() > 2 * ready[Period.EVENING, :300].sum()
    assert ready[:, threshold == 12].sum() > 5 * ready[:, threshold == 30].sum()
    assert ready[:, at_home].sum() > 1.2 * ready[:, ~at_home].sum()


def test_runs_with_no_activity_count_except_in_the_papers_measure():
    prompts, activities = np.full((2, 56), 2), np.array([[1] * 56, [0] * 56])
    row = scores(Days(prompts, activities, *[prompts] * 3))
    assert (row["effectiveness"], row["paper_effectiveness"]) == (0.25, 0.5)
    assert (row["activities_per_day"], row["activities_per_day_se"]) == (0.5, 0.5)


@pytest.mark.experiment
def test_every_strategy_runs_and_the_figures_are_drawn(workshop, tmp_path):
    options = "--condition", "Both", "--runs", 1, "--jobs", 1
    rows = workshop.json("receptivity", *options, "--figures", tmp_path / "figures")
    prompts = {row["strategy"]: row["prompts_per_day"] for row in rows}
    assert len(prompts) == 11
    assert prompts.pop("none") == 0
    assert prompts.pop("hourly") > 14 > max(prompts.values())
    assert min(prompts[name] for name in ("forest-static", "forest-adaptive")) > 5
    assert min(prompts[name] for name in ("dqn", "a2c", "ppo", "learned")) > 0.2
    assert len(list(tmp_path.glob("figures/*.png"))) == 3
    assert "(15.11)" in workshop("receptivity", *options, "--strategies", "hourly,none")
    assert "choose from" in workshop.refused("receptivity", "--strategies", "sarsa")


@pytest.mark.experiment
def test_the_learner_doubles_the_papers_best_with_a_quarter_of_its_prompts():
    results = experiment(["stable", "both"], ["learned"], jobs=1)
    for days, least in zip(results.values(), (0.9, 0.7), strict=True):
        assert days.activities.mean() >= least
        assert days.prompts.mean() <= 2


@pytest.mark.experiment
def test_it_keeps_most_extra_brushings_with_a_third_fewer_reminders(workshop):
    rows = {(row["policy"], row["people"]): row for row in workshop.json("backoff")}
    always, learned, by_chance = (rows[it, "all"] for it in ("always", "learned", "randomised"))
    assert learned["reminders_per_day"] <= always["reminders_per_day"] * 2 / 3
    extra = "extra_brushings_per_day"
    assert learned[extra] >= 0.9 * always[extra] > by_chance[extra]
    assert rows["always", "ignore"][extra] == 0


def write_trial(path, effect):
    """Suggestions add `effect` steps at home, and cost as many elsewhere."""
    rng, rows = np.random.default_rng(0), []
    for person in range(20):
        for point in range(150):
            home, available, sent = rng.random(3) < (0.5, 0.8, 0.6)
            sent &= available
            steps = rng.normal(6000 + 200 * person, 800) + sent * (effect if home else -effect)
            time = datetime(2025, 1, 1, 8) + timedelta(point // 5, hours=2.5 * (point % 5))
            place = "home" if home else "other"
            rows.append([f"p{person}", time, int(available), int(sent), place, 0, round(steps)])
    header = "participant timestamp_utc available sent location steps_prev_30min steps_next_24h"
    write_table(path, header.split(), rows)
    return path


@pytest.mark.parametrize("effect", [0, 1000])
def test_the_off_policy_estimate_finds_a_planted_gain_and_no_other(effect, workshop, tmp_path):
    rows = workshop.json("heartsteps", write_trial(tmp_path / "trial.csv", effect))
    low, high = next(row["interval"] for row in rows if row["against"] == "as many at random")
    # The most that can be gained, by sending at 0.9 at home and 0.1 elsewhere, is 0.4 of it.
    assert low <= 0.4 * effect
    assert high >= 0.3 * effect
    assert (low > 0) == bool(effect)


def test_it_runs_on_the_real_heartsteps_trial(workshop):
    rows = workshop.json("heartsteps", real_data("steps/trial_heartsteps_v1.csv"))
    assert all(row["interval"][0] < row["steps"] < row["interval"][1] for row in rows)
    assert rows[0]["points"] > 5000
