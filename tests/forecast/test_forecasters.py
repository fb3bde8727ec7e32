"""The contract that every forecaster keeps."""

import numpy as np
import pytest

pytest.importorskip("scipy")

from edge_agent.arrays import pack, unpack
from edge_agent.config.checks import FORECASTERS
from edge_agent.forecast.bundle import default_bundle
from edge_agent.forecast.fallback import assemble
from edge_agent.forecast.runtime import onnx_runtime
from models.common.synthetic import STEADY, TRIAL_LIKE, synthetic_cohort
from models.when.forecasts import forecasts
from models.when.scores import intervals_held

COHORT = synthetic_cohort(STEADY, 30, 100, np.random.default_rng(7))
FEATURES, HOURS = COHORT.features(), COHORT.first


@pytest.fixture(params=FORECASTERS)
def forecaster(request):
    with_fallback, _ = assemble(default_bundle(), request.param, onnx_runtime)
    return with_fallback.forecasters[request.param]


def taught(forecaster, windows):
    state = forecaster.start(())
    for step in np.arange(windows) % HOURS.shape[1]:
        state = forecaster.learn(state, FEATURES[0, step], HOURS[0, step])
    return state


def test_on_the_first_day_it_expects_about_the_stated_time(forecaster):
    mean, sd, _ = forecaster.predict(forecaster.start((COHORT.people,)), FEATURES[:, 0])
    assert np.abs(mean - COHORT.usual[:, 0]).mean() < 0.75
    at_the_edge = COHORT.usual[:, 0] == 0  # where a whole distribution can spread only one way
    assert np.all((sd > 0.5) & (sd < 3 + 0.5 * at_the_edge))


def test_neither_predicting_nor_learning_changes_the_state_passed_in(forecaster):
    state = forecaster.start(())
    for features, hour in zip(FEATURES[0], HOURS[0], strict=True):
        before = [part.copy() for part in state]
        np.testing.assert_equal(*(forecaster.predict(state, features) for _ in range(2)))
        learned = forecaster.learn(state, features, hour)
        np.testing.assert_equal(list(state), before)
        state = learned


def test_a_window_with_no_brushing_teaches_nothing(forecaster):
    state = taught(forecaster, 30)
    after = forecaster.learn(state, FEATURES[0, 30], np.array(np.nan))
    if hasattr(state, "previous"):  # density notes that the window was empty
        after = after._replace(previous=state.previous)
    np.testing.assert_equal(after, state)


def test_people_in_a_batch_do_not_affect_each_other(forecaster):
    together = forecasts(forecaster, FEATURES, HOURS)
    for person in range(0, COHORT.people, 6):
        alone = forecasts(forecaster, FEATURES[[person]], HOURS[[person]])
        np.testing.assert_allclose(
            np.array(alone[:2])[:, 0], np.array(together[:2])[:, person], atol=1e-3
        )


def test_its_state_survives_being_stored(forecaster):
    state = taught(forecaster, 150)
    restored = unpack(pack(state), like=forecaster.start(()))
    original, copy = (
        forecaster.predict(forecaster.learn(each, FEATURES[0, 1], np.array(5.0)), FEATURES[0, 2])
        for each in (state, restored)
    )
    np.testing.assert_equal(original, copy)


def test_its_state_stops_growing(forecaster):
    assert len(pack(taught(forecaster, 2000))) == len(pack(taught(forecaster, 4000))) < 200_000


def test_it_learns_what_the_features_do_not_tell_it(forecaster):
    mean, *_ = forecasts(forecaster, FEATURES, HOURS + 1.5)
    assert abs(np.nanmean((HOURS + 1.5 - mean)[:, 100:])) < 0.3


def test_a_person_like_clockwork_still_gets_a_positive_sd(forecaster):
    fives = np.full(HOURS.shape, 5.0)
    cohort = COHORT._replace(brushings=fives[..., None], usual=fives - 1).only([0])
    mean, sd, _ = forecasts(forecaster, cohort.features(), cohort.first)
    assert np.all(sd > 0)
    assert np.abs(mean[0, -20:] - 5).mean() < 0.4


@pytest.mark.parametrize("population", [STEADY, TRIAL_LIKE])
def test_its_intervals_hold_about_as_often_as_they_claim(forecaster, population):
    cohort = synthetic_cohort(population, 60, 70, np.random.default_rng(8))
    cohort = cohort.only((~np.isnan(cohort.first)).sum(1) > 30)
    held = intervals_held(cohort, forecasts(forecaster, cohort.features(), cohort.first))
    assert 75 < held[80] < 92
    assert 88 < held[95] < 99
