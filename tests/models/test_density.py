import numpy as np
import pytest

from models.common.synthetic import TRIAL_LIKE, synthetic_cohort
from models.when.evaluate import Recipe
from models.when.simulate import VARIANTS, simulate
from tests.helpers import real_data, routine, write_events


@pytest.mark.experiment
def test_it_wins_on_noisy_simulated_brushing_under_each_effect():
    cohort = synthetic_cohort(TRIAL_LIKE, 30, 70, np.random.default_rng(11))
    rows = list(simulate(cohort, Recipe(), runs=24, tolerances_h=[2], jobs=1))
    for variant in VARIANTS:
        own = {(it["timing"], it["follow_up"]): it for it in rows if it["variant"] == variant}
        assert own["best-window", False]["coverage"] > own["mean-sigma", False]["coverage"]
        assert own["best-window", True]["sent"] <= 1


def test_the_net_can_be_fitted_and_scored_on_other_cohorts(workshop, tmp_path):
    files = [
        write_events(tmp_path / f"{n}.csv", {str(p): routine(10 * n + p, 20) for p in range(3)})
        for n in range(2)
    ]
    printed = workshop("density", *files, "--ablate", "--steps", 5)
    assert all(word in printed for word in ("95% interval", "Fifth 5", "the short memory"))
    workshop("density", *files, "--steps", 5, "--out", tmp_path / "net.json")
    assert '"fitted_on": ["0", "1"]' in (tmp_path / "net.json").read_text()


@pytest.mark.experiment
def test_on_real_habits_held_out_it_beats_the_deployed_method(workshop):
    printed = workshop("density", *sorted(real_data("habits").glob("*.csv")), "--steps", 400)
    single, double = (
        [float(it) for it in line.split("|")[2:-1]]
        for line in [*filter(lambda it: it.startswith("| Mean"), printed.splitlines())][:2]
    )
    assert (np.array(single) > np.array([42.0, 64.8, 78.3, 84.9, 89.1]) + 4.5).all()
    assert double[0] > 59
