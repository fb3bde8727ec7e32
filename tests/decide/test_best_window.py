from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.decide.when.best_window import TIMES_H, FollowUpTerms, place
from edge_agent.decide.when.planner import Planner
from edge_agent.decide.when.timing import Timing
from edge_agent.forecast.base import BINS, bell, share_before
from edge_agent.forecast.density import shipped_density
from models.when.chasing import simulate_evenings

ANYWHERE = np.ones(len(TIMES_H), bool)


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


@pytest.mark.parametrize("budget", [None, 1])
@pytest.mark.parametrize("tolerance_h", [1, 2])
@pytest.mark.parametrize("delay_min", [(2, 15), (25, 45)])
def test_it_does_not_chase(budget, tolerance_h, delay_min):
    planner = Planner(shipped_density(), Timing("best-window", tolerance_h, 0, budget=budget))
    reminder, _ = simulate_evenings(planner, 1, delay_min=delay_min, people=10, days=200)
    assert reminder.min() >= -2
