import numpy as np

from edge_agent.decide.when.best_window import TIMES_H, place
from edge_agent.decide.when.worth import Worth
from edge_agent.forecast.base import share_before
from edge_agent.forecast.density import shipped_density
from edge_agent.routine.windows import is_weekend
from models.common.synthetic import STEADY, synthetic_cohort
from models.when.forecasts import forecasts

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
    assert (abs(place(mass, Worth(2, 0), ANYWHERE, None)[0] - 6) < 0.6).all()
