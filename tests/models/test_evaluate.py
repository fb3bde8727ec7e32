from collections import defaultdict
from datetime import datetime, timedelta

import numpy as np
import pytest
from scipy.stats import wilcoxon

from edge_agent import Agent
from edge_agent.arrays import pack
from edge_agent.files.events import read_cohort
from edge_agent.forecast.terms import Terms
from edge_agent.routine.features import FEATURES
from edge_agent.routine.windows import wall_time
from models.common.cohort import Cohort
from models.common.synthetic import STEADY, synthetic_cohort
from models.when.evaluate import Recipe, evaluate, scorable
from models.when.forecasts import forecasts
from models.when.priors import PRIORS, gee_prior, select_terms
from models.when.scores import compare, evaluation_rows
from models.when.tuning import best_offset
from tests.helpers import config, local, real_data, routine, write_events

REFERENCE = {
    (None, "usual"): [29.0, 41.3, 46.6, 48.3, 49.4],
    (None, "usual-offset"): [38.8, 60.7, 76.5, 84.0, 90.4],
    ("blr", "mean-offset"): [40.6, 67.3, 81.6, 89.1, 93.0],
    ("blr", "mean-sigma"): [42.0, 64.8, 78.3, 84.9, 89.1],
}


@pytest.fixture
def events(tmp_path):
    return write_events(tmp_path / "events.csv", {f"p{seed}": routine(seed) for seed in range(4)})


def fitted_for(person, evaluation):
    models = evaluation.models[person]
    return (
        models["blr"].terms,
        pack((models["blr"].scaler, models["blr"].prior, models["nn"].settings)),
        [weights.tolist() for weights in models["nn"].encode.__self__.parameters()],
        models["tree"],
        [parameters[person] for parameters in evaluation.parameters.values()],
    )


@pytest.mark.parametrize("options", [{}, {"prior": "evidence", "select": 5}])
def test_nothing_of_the_held_out_person_reaches_what_is_fitted_for_them(options):
    cohort, other = (synthetic_cohort(STEADY, 5, 25, np.random.default_rng(n)) for n in (0, 1))
    swapped = Cohort.joined(other.only([0]), cohort.only([1, 2, 3, 4]))
    recipe = Recipe(("blr", "tree", "nn"), **options)
    before, after = evaluate(cohort, recipe), evaluate(swapped, recipe)
    assert fitted_for(0, before) == fitted_for(0, after)
    assert fitted_for(1, before) != fitted_for(1, after)


def test_the_workshop_forecasts_as_the_agent_does():
    times, opens = routine(0), [datetime(2025, 3, 9, 12)]
    settings = config(timezone="UTC", weekend_evening="23:30")
    cohort = Cohort.recorded({"a": times}, {"a": settings}, {"a": opens})
    starts = [local(wall_time(window).isoformat(), "UTC") for window in cohort.windows[0].tolist()]
    with Agent(settings) as agent:
        agent.listened(starts[0], starts[-1])
        agent.app_opened(local(opens[0].isoformat(), "UTC"))
        for time in times:
            agent.add_brushing(local(time.isoformat(), "UTC"))
        for start in starts:
            agent.tick(start)
        logged = [decision.inputs.forecasts for decision in agent.decisions()]
        for name, forecaster in agent._reminders.learner._forecasters.forecasters.items():
            mean, *_ = forecasts(forecaster, cohort.features(), cohort.first)
            np.testing.assert_allclose([each[name]["mean"] for each in logged], mean[0], atol=1e-6)


def planted(rule):
    rng = np.random.default_rng(0)
    features = rng.normal(0, 1, (30, 100, len(FEATURES)))
    named = dict(zip(FEATURES, np.moveaxis(features, -1, 0), strict=True))
    return features, 5 + rule(named) + rng.normal(0, 0.5, (30, 100))


def test_the_gee_prior_keeps_what_is_significant_and_zeroes_the_rest():
    weights = gee_prior(*planted(lambda x: 2 * x["average"]), Terms()).prior.weights
    assert weights[[5, -1]] == pytest.approx([2, 5], abs=0.1)
    assert (weights == 0).sum() >= 7


def test_selection_finds_a_planted_feature_and_a_planted_product():
    data = planted(lambda x: x["other_latest"] + x["recent"] * x["usual"])
    assert select_terms(*data, 2).names == ("other_latest", "recent*usual")


@pytest.mark.parametrize("prior", PRIORS)
def test_a_cohort_that_brushes_like_clockwork_and_only_at_night_is_covered(prior):
    nights = [datetime(2025, 3, 1, 22) + timedelta(days=day) for day in range(30)]
    cohort = Cohort.recorded(dict.fromkeys("abc", nights))
    rows = list(evaluation_rows(cohort, evaluate(cohort, Recipe(("blr", "tree"), prior))))
    assert {row["coverage"] for row in rows if row["timing"] == "mean-offset"} == {100}


def test_the_offset_is_chosen_with_each_person_counting_once():
    hours = np.full((3, 200, 1), np.nan)
    hours[0], hours[1:, :30] = 8, 5
    assert 1 < best_offset(hours, np.full((3, 200), 6.0), 1) <= 2


def test_the_test_is_paired():
    baseline = np.array([10.0, 30, 50, 70, 90, 20, 40])
    better = baseline + np.arange(1, 8)
    assert compare(better, baseline)["p_value"] == wilcoxon(better, baseline).pvalue < 0.05
    assert compare(baseline, baseline)["p_value"] is None


def test_evaluate_prints_every_method_and_draws_each_person(workshop, cli, events, tmp_path):
    rows = workshop.json("evaluate", events, "--figures", tmp_path / "figures")
    methods = {
        (row["forecaster"], row["timing"], row["tolerance_h"]): row
        for row in rows
        if not row["follow_up"]
    }
    assert (len(rows), len(methods)) == ((2 + 4 * 4) * 5, (2 + 4 * 3) * 5)
    assert all(
        row["sent"] <= 1 and row["interval"][0] <= row["coverage"] <= row["interval"][1]
        for row in rows
    )
    leads = methods["density", "best-window", 1]["leads"]
    assert 0 < leads["70"] < leads["90"]
    replayed = cli.json("replay", events, "--timing", "usual", "--tolerance", 3)
    usual = methods[None, "usual", 3]
    assert (usual["coverage"], usual["sd"]) == pytest.approx((replayed["coverage"], replayed["sd"]))
    assert methods["blr", "mean-sigma", 5]["late"] < usual["late"]
    assert len(list((tmp_path / "figures").glob("*.png"))) == 4
    text = workshop("evaluate", events, "--forecasters", "blr")
    assert f"{usual['coverage']:.1f} ± {usual['sd']:.1f}" in text


def test_a_name_stays_text_in_a_figure(workshop, tmp_path):
    people = {name: routine(0) for name in ("../up", r"$\oops$", "c")}
    events = write_events(tmp_path / "events.csv", people)
    workshop("evaluate", events, "--forecasters", "blr", "--figures", tmp_path / "figures")
    assert [path.parent.name for path in tmp_path.rglob("*.png")] == ["figures"] * 3


def test_self_reported_times_replace_the_first_weeks(workshop, events, tmp_path):
    usual = tmp_path / "usual.csv"
    rows = [f"p{number};3:30 PM;3:45;" for number in range(4)]
    usual.write_text("\n".join(["Participant;Morning;Evening;Weekend morning", *rows]))
    first = workshop.json("evaluate", events, "--usual", usual, "--forecasters", "blr")[0]
    assert (first["timing"], first["late"], first["coverage"]) == ("usual", 100, 0)
    usual.write_text("participant,morning,evening\np0,07:30,22:00")
    assert "no row for 'p1'" in workshop.refused("evaluate", events, "--usual", usual)
    usual.write_text("participant,morning,evening\np0,07:30,10:00")
    assert "line 2" in workshop.refused("evaluate", events, "--usual", usual)


def test_mistakes_get_one_line(workshop, events):
    assert "blr,tree,nn" in workshop.refused("evaluate", events, "--forecasters", "blr,oracle")
    assert "needs 3 people" in workshop.refused("evaluate", write_events(events, {"a": routine(0)}))


@pytest.mark.experiment
def test_on_real_habits_it_lands_within_two_points_of_the_reference():
    results = defaultdict(list)
    for path in real_data("habits").glob("*.csv"):
        cohort = scorable(Cohort.recorded(read_cohort(path)))
        for row in evaluation_rows(cohort, evaluate(cohort, Recipe())):
            results[row["forecaster"], row["timing"]].append(row["coverage"])
    for method, expected in REFERENCE.items():
        assert np.reshape(results[method], (-1, 5)).mean(0) == pytest.approx(expected, abs=2)
