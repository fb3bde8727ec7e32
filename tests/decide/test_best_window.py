from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.decide.when.best_window import TIMES_H, FollowUpTerms, place
from edge_agent.decide.when.worth import Worth
from edge_agent.forecast.base import BINS, bell, share_before

ANYWHERE = np.ones(len(TIMES_H), bool)


def test_for_a_bell_the_best_window_is_centred():
    assert place(bell(np.array(6.0), np.array(1.0)), Worth(2, 0), ANYWHERE, None)[0] == 5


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
        float(it) for it in place(mass, Worth(tolerance_h, 0), ANYWHERE, terms) if not np.isnan(it)
    )
    assert chosen in plans
    assert sum(map(worth.get, chosen)) == pytest.approx(
        max(sum(map(worth.get, it)) for it in plans)
    )


@given(st.integers(0, 999), st.floats(0.1, 1), st.floats(0, 9))
def test_with_closeness_no_other_pair_is_worth_more(seed, closeness, spare):
    mass, worth = np.random.default_rng(seed).dirichlet(np.full(BINS, 0.2)), Worth(1.5, closeness)
    terms = FollowUpTerms(np.array(spare), np.array(1.0))
    cost = terms.price * (1 - 0.6 * closeness) * (1 - share_before(mass, TIMES_H))
    alone = worth.expected(mass, TIMES_H) - cost
    totals = {(first, None): alone[first] for first in range(len(TIMES_H))}
    for gap in range(12, len(TIMES_H)):
        both = (worth.expected(mass, TIMES_H, gap / 12) - cost)[:-gap] + alone[gap:]
        totals |= {(first, first + gap): total for first, total in enumerate(both)}
    chosen = tuple(
        None if np.isnan(it) else round(12 * float(it))
        for it in place(mass, worth, ANYWHERE, terms)
    )
    assert totals[chosen] == pytest.approx(max(totals.values()))


@pytest.mark.parametrize("closeness", [0, 0.3, 1])
def test_worth_falls_with_the_wait_by_the_closeness(closeness):
    at_six = np.arange(720) == 360
    worth = Worth(2, closeness).expected(
        at_six.astype(float), 6 - np.array([0.1, 0.4, 0.8, 1.5, 2.1, -0.1])
    )
    assert worth[[0, 4, 5]] == pytest.approx([1, 0, 0])
    assert 1 - closeness - 1e-9 <= worth[3] <= 1 - 0.7 * closeness + 1e-9
    assert (np.diff(worth[:4]) < 0).all() == (closeness > 0)
