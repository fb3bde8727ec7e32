"""river's Hoeffding tree is the oracle."""

import numpy as np
import pytest

pytest.importorskip("river")

from river.tree import HoeffdingTreeRegressor
from river.tree.nodes.htr_nodes import LeafMean

from edge_agent.forecast.terms import Terms
from edge_agent.forecast.tree import Tree
from models.common.synthetic import STEADY, synthetic_cohort
from models.when.forecasts import forecasts


@pytest.fixture(autouse=True)
def _river_keeps_every_cut(monkeypatch):
    """To save memory, river forgets cuts that once looked poor. We bound memory in another way."""
    monkeypatch.setattr(LeafMean, "manage_memory", lambda *_: None)


def rivers(features, hours):
    """Its means and sds, NaN until a leaf has two brushings, and its number of leaves."""
    tree, made = HoeffdingTreeRegressor(grace_period=50, leaf_prediction="mean"), []
    for row, hour in zip(Terms()(features).tolist(), hours.tolist(), strict=True):
        x, root = dict(enumerate(row)), tree._root
        leaf = root.traverse(x) if hasattr(root, "traverse") else root
        known = leaf is not None and leaf.stats.n > 1
        made.append((tree.predict_one(x), leaf.stats.get() ** 0.5) if known else (np.nan,) * 2)
        if not np.isnan(hour):
            tree.learn_one(x, hour)
    return np.array(made).T, tree.n_leaves


def assert_grows_as_rivers(features, hours):
    ours, leaves = np.array(forecasts(Tree(Terms(), 2), features, hours)[:2]), []
    for person in range(len(hours)):
        theirs, count = rivers(features[person], hours[person])
        known = ~np.isnan(theirs[0])
        np.testing.assert_allclose(ours[:, person, known], theirs[:, known], atol=1e-8)
        leaves.append(count)
    return leaves


def test_it_matches_on_simulated_people():
    cohort = synthetic_cohort(STEADY, 40, 135, np.random.default_rng(0))
    assert max(assert_grows_as_rivers(cohort.features(), cohort.first)) > 1


@pytest.mark.parametrize("seed", range(3))
def test_it_matches_through_several_levels_of_splits(seed):
    rng = np.random.default_rng(seed)
    features = rng.uniform(0, 10, (1, 900, 17))
    steps = 4 * (features[..., 2] > 5) + 2 * (features[..., 5] > 3) + (features[..., 7] > 6)
    [leaves] = assert_grows_as_rivers(features, steps + rng.normal(2, 0.2, steps.shape))
    assert leaves > 3
