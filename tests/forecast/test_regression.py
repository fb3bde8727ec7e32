import random
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_agent import Agent
from edge_agent.forecast.bundle import default_bundle
from edge_agent.routine.windows import locate
from tests.helpers import config, local

REGRESSION = default_bundle().regression


def batch_posterior(rows, y):
    """The timing paper's appendix, to the letter."""
    mu0, sigma0, alpha0, beta0 = REGRESSION.prior
    x = np.c_[(rows - REGRESSION.scaler.centre) / REGRESSION.scaler.spread, np.ones(len(y))]
    precision0 = np.linalg.inv(sigma0)
    sigma = np.linalg.inv(precision0 + x.T @ x)
    mu = sigma @ (precision0 @ mu0 + x.T @ y)
    beta = beta0 + ((y - x @ mu) @ (y - x @ mu) + (mu - mu0) @ precision0 @ (mu - mu0)) / 2
    return mu, sigma, alpha0 + len(y) / 2, beta


def assert_equal(posterior, expected):
    for ours, theirs in zip(posterior, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-8)


def test_ten_years_of_updates_equal_the_batch_formulas():
    rng = np.random.default_rng(0)
    rows, y = rng.normal(4, 2, (7300, 9)), rng.normal(5, 1.5, 7300)
    state = REGRESSION.start(())
    for row, hour in zip(rows, y, strict=True):
        state = REGRESSION.learn(state, row, hour)
    mu, sigma, alpha, beta = expected = batch_posterior(rows, y)
    assert_equal(state, expected)
    x = np.r_[REGRESSION.scaler(rows[0]), 1]
    mean, sd, _ = REGRESSION.predict(state, rows[0])
    assert (mean, sd**2) == pytest.approx((x @ mu, beta / (alpha - 1) * (1 + x @ sigma @ x)))


def plain_features(hours, window, settings):
    week = {day: hours[window - 2 * day] for day in range(1, 8) if window - 2 * day in hours}
    earlier = [hours[each] for each in sorted(hours) if each < window and (window - each) % 2 == 0]
    recent = earlier[-1] if earlier else settings.usual_hour(window)
    times, weights = list(week.values()) or [recent], [0.9**day for day in week] or [1]
    weekend = (window - locate(local("2025-03-07 22:00"))[0]) % 14 < 4
    summary = min(times), max(times), np.average(times, weights=weights)
    variation = np.std(times) / np.mean(times)
    return [window % 2, weekend, recent, *summary, variation, 0, settings.usual_hour(window)]


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_the_agents_posterior_is_the_batch_one_whatever_the_order_of_arrival(seed):
    rng = random.Random(seed)
    days = [*range(20), *range(45, 60)]  # with a holiday
    starts = [
        local("2025-01-01 04:00") + timedelta(days=day, minutes=rng.randrange(1440), seconds=30)
        for day in days
        for _ in range(3)
    ]
    now = local("2025-03-03 04:00")
    # A trial learns from each window's first brushing, with no thought of a third.
    with Agent(config(participant="P1")) as agent:
        for start in rng.sample(starts, len(starts)):
            agent.add_brushing(start)
            if rng.random() < 0.1:
                agent.upcoming(now)  # leaves a cache for a later arrival to outdate
        posterior, *_ = agent._reminders.learner.state_before(locate(now)[0]).planners[0].model

    hours = dict(map(locate, sorted(starts, reverse=True)))
    rows = np.array([plain_features(hours, window, config()) for window in hours])
    assert_equal(posterior, batch_posterior(rows, np.array(list(hours.values()))))
