import numpy as np
import pytest

from edge_agent.routine.features import FEATURES
from models.common.survival import COVARIATES, fit_survival
from models.common.synthetic import TRIAL_LIKE, synthetic_cohort
from models.when import published
from models.when.fidelity import brushing_statistics
from models.when.simulate import summarise
from tests.helpers import routine, write_events

COHORT = synthetic_cohort(TRIAL_LIKE, 8, 70, np.random.default_rng(3))
DRAWS = 20_000


@pytest.fixture(scope="module")
def survival():
    return fit_survival(COHORT)


def evenings(survival, reminder=np.nan, target=0):
    features = np.broadcast_to(COHORT.features()[:, 61], (DRAWS, COHORT.people, len(FEATURES)))
    reminders = np.full(features.shape[:2], reminder)
    return survival.sample(1, features, [reminders], 1, target, np.random.default_rng(0))


def test_the_synthetic_cohort_is_calibrated_to_the_papers_tables():
    cohort = synthetic_cohort(TRIAL_LIKE, 2000, 70, np.random.default_rng(1))
    statistics = summarise(brushing_statistics(cohort.first, cohort.enrolled))
    means = [each["mean"] for each in statistics.values()]
    assert means == pytest.approx(published.STATISTICS["input"], rel=0.04)
    assert statistics["censored"]["sd"] == pytest.approx(0.235, abs=0.02)
    wait = (cohort.first - cohort.usual)[~np.isnan(cohort.first)]
    coverage = [100 * ((wait > 0) & (wait <= hours)).mean() for hours in range(1, 6)]
    assert coverage == pytest.approx([18.25, 32.75, 42.53, 48.50, 52.64], abs=2)


def test_the_statistics_agree_with_numpys():
    ours = brushing_statistics(COHORT.first, COHORT.enrolled)
    np.testing.assert_allclose(ours["p90"], np.nanpercentile(COHORT.first, 90, axis=1))
    np.testing.assert_allclose(ours["sd"], np.nanstd(COHORT.first, axis=1, ddof=1))


def test_each_persons_model_gives_back_their_censoring_and_their_times(survival):
    features = np.broadcast_to(COHORT.features(), (50, *COHORT.features().shape))
    rng, none = np.random.default_rng(0), np.full((50, COHORT.people), np.nan)
    hours = [survival.sample(s % 2, features[:, :, s], none, 1, 0, rng) for s in range(140)]
    simulated = brushing_statistics(np.stack(hours, -1), COHORT.enrolled)
    recorded = brushing_statistics(COHORT.first, COHORT.enrolled)
    np.testing.assert_allclose(simulated["censored"].mean(0), recorded["censored"], atol=0.03)
    np.testing.assert_allclose(simulated["mean"].mean(0), recorded["mean"], atol=0.3)


def test_a_planted_effect_of_app_engagement_is_found():
    lately = COHORT.features()[..., FEATURES.index("app_opened"), None] == 1
    keen = COHORT._replace(brushings=np.where(lately, 2.0, COHORT.brushings))
    assert np.all(fit_survival(keen).weights[:, COVARIATES.index("app_opened")] > 0.3)


@pytest.mark.parametrize("target", [0.5, 1])
def test_a_reminder_sets_the_chance_within_the_tolerance_and_nothing_before(survival, target):
    def chance(hours):
        return ((hours > 3) & (hours <= 4)).sum(0) / (~(hours <= 3)).sum(0)

    alone, reminded = evenings(survival), evenings(survival, reminder=3, target=target)
    np.testing.assert_allclose(chance(reminded), np.maximum(target, chance(alone)), atol=0.02)
    np.testing.assert_array_equal(reminded[alone <= 4], alone[alone <= 4])
    np.testing.assert_array_equal(evenings(survival, target=target), alone)


@pytest.mark.experiment
def test_with_no_file_it_says_synthetic_and_sets_the_paper_beside_it(workshop):
    text = workshop("simulate", "--runs", 2, "--tolerances", 2)
    assert "SYNTHETIC" in text
    assert "(29.5)" in text
    assert "Fidelity" in text


def test_stronger_effects_raise_coverage_and_a_seed_repeats_on_any_cores(workshop, tmp_path):
    events = write_events(tmp_path / "events.csv", {seed: routine(seed) for seed in range(4)})
    command = "simulate", events, "--runs", 20, "--tolerances", "1"
    rows = workshop.json(*command, "--jobs", 1)
    assert rows == workshop.json(*command, "--jobs", 2)
    assert len(rows) == 3 * 7
    none, moderate, strong = (row for row in rows if row["timing"] == "usual-offset")
    assert none["coverage"] < moderate["coverage"] < strong["coverage"]
    # Half of the reminders are delivered, and a strong one leaves no window censored.
    censored = [row["statistics"]["censored"]["mean"] for row in (none, strong)]
    assert censored[1] == pytest.approx(censored[0] / 2, abs=0.02)


@pytest.mark.experiment
def test_the_obedience_table_shows_the_papers_rule_chasing(workshop):
    paper, ours, *_ = workshop("obedience", "--people", 3).splitlines()[2:]
    assert "| 16:0" in paper
    assert "| 20:" in ours or "| 21:" in ours
