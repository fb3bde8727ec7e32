"""From a trial to a recommendation. The days and the effects here are all simulated."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge as LibraryRidge

from edge_agent import Agent, DaySeries, Recommender
from edge_agent.config.home import Home
from edge_agent.errors import BundleError, InputError
from edge_agent.files.table import write_table
from edge_agent.forecast.checksum import CARD, with_checksum
from edge_agent.forecast.runtime import no_runtime
from edge_agent.recommend.bundle import ENCODER, MANIFEST
from models.__main__ import main as workshop_main
from models.which.autoencoder import LEAST_SD, Clockwork
from models.which.bundling import check_parity
from models.which.fit_settings import FitSettings
from models.which.fitting import Representation, fit_model
from models.which.planted import EFFECT, plant, recovery
from models.which.predictors import PENALTIES, PREDICTORS, RIDGES, Cases, Ridge
from models.which.trial import read_trial
from models.which.validation import held_out, partitions, sign_accuracy
from tests.conftest import Cli
from tests.helpers import config, write_events
from tests.rig.samples import MONDAY, PEAKS, WALKS, walker, write_steps

QUICK = "--updates", 150, "--bin", 60
ARMS = """
[Early]
messages = ["Up and at it!"]
Policy = "learned"
[late]
evening_messages = ["One for the evening."]
"""


PEOPLE = {name: DaySeries.of_steps(*own) for name, own in WALKS.items()}


@pytest.fixture(scope="module")
def learned():
    return Representation.fit(list(PEOPLE.values()), FitSettings(60, updates=300))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """`early` helps early people and `late` late ones; `leaflet` does the same for everyone."""
    folder, rng = tmp_path_factory.mktemp("study"), np.random.default_rng(0)
    slopes = {"early": -0.05, "late": 0.05, "leaflet": 0}
    rows = [
        (
            name,
            arm,
            (0.1 if slopes[arm] else 0) + slopes[arm] * (peak - 12.5) + rng.normal(0, 0.02),
            "made up",
        )
        for (name, peak), arm in zip(PEAKS.items(), list(slopes) * 12, strict=True)
    ]
    write_table(folder / "trial.csv", ["participant", "arm", "improvement", "data_note"], rows)
    (folder / "arms.toml").write_text(ARMS)
    files = write_steps(folder / "steps.csv", WALKS), folder / "trial.csv"
    outputs = "--out", folder / "bundle", "--figures", folder / "figures"
    table = Cli(workshop_main).json(
        "recommender", *files, *QUICK, *outputs, "--arms", folder / "arms.toml"
    )
    (folder / "table.json").write_text(json.dumps(table))
    return folder


def test_a_slow_module_steps_only_at_its_period_and_hears_no_faster_one():
    torch.manual_seed(0)
    rnn, inputs = Clockwork(1, 64), torch.randn(64, 1, 1)
    rnn.recurrent.data += 0.1 * torch.randn_like(rnn.recurrent)
    states = rnn(inputs)[:, 0]
    changes = torch.diff(states, dim=0, prepend=torch.zeros(1, 48)).ne(0).sum(0)
    assert changes[::8].tolist() == [64, 32, 16, 8, 4, 2]
    rnn.input.data[0] = 0
    unheard = rnn(inputs)[:, 0] == states
    assert unheard[:, 8:].all()
    assert not unheard[:, :8].any()


@pytest.mark.experiment
def test_the_autoencoder_rebuilds_a_strangers_day_and_parity_notices_another(learned, study):
    days = learned.day_format.box_cox(DaySeries.of_steps(*walker(10, 99)).binned(60))
    mean, sd = learned.autoencoder.reconstruct(days)
    assert np.mean((days - mean) ** 2) < 0.4 * np.mean((days - learned.days.mean(0)) ** 2)
    assert sd.min() >= LEAST_SD
    with pytest.raises(BundleError, match="differs"):
        check_parity((study / "bundle" / ENCODER).read_bytes(), learned)


def random_cases(seed=0):
    rng = np.random.default_rng(seed)
    owner = np.repeat(np.arange(15), rng.integers(1, 4, 15))
    weeks = rng.normal(size=(len(owner), 7, 11)) + rng.normal(size=(15, 1, 11))[owner]
    cases = Cases(weeks, owner, np.zeros(15))
    return cases._replace(
        improvement=cases.by_person(weeks.mean(1))[:, -1] + rng.normal(0, 0.3, 15)
    )


@pytest.mark.parametrize("predictor", ["DayAgg", "DayEmb", "WeekAgg", "WeekEmb"])
def test_each_ridge_is_scikit_learns_with_its_penalty_chosen_by_person(predictor):
    cases = random_cases()
    samples = RIDGES[predictor](cases.weeks)
    x, owner = np.concatenate(samples), np.repeat(cases.owner, samples.shape[1])
    y, weight = cases.improvement[owner], 1 / np.bincount(owner)[owner]

    def fit(penalty, rows):
        return LibraryRidge(penalty * weight[rows].sum()).fit(x[rows], y[rows], weight[rows])

    def error(penalty):
        folds = [owner // 3 == fold for fold in range(5)]
        return sum(weight[it] @ (fit(penalty, ~it).predict(x[it]) - y[it]) ** 2 for it in folds)

    theirs = fit(min(PENALTIES, key=error), owner >= 0)
    weights, intercept = Ridge(predictor, cases).fit(np.arange(15))
    np.testing.assert_allclose([*weights, intercept], [*theirs.coef_, theirs.intercept_], atol=1e-8)


@pytest.mark.parametrize("predictor", PREDICTORS)
def test_nobodys_outcome_reaches_their_own_prediction(predictor):
    cases, folds = random_cases(), partitions(15, 1, np.random.default_rng(0))
    changed = cases._replace(improvement=cases.improvement + 9 * (np.arange(15) == 4))
    before, after = (held_out(predictor, each, folds)[0] for each in (cases, changed))
    np.testing.assert_allclose(before[cases.owner == 4], after[cases.owner == 4], atol=1e-6)
    assert not np.allclose(before, after)


def test_sign_accuracy_keeps_only_the_bold_predictions():
    cases = Cases(np.zeros((4, 7, 11)), np.arange(4), np.array([1.0, 1, -1, -1]))
    curve = list(sign_accuracy(cases, np.array([[[0.85], [-0.05], [0.15], [-0.75]]])))
    points = [(curve[n]["kept"], curve[n]["accuracy"]) for n in (0, 2, 10)]
    assert points == [(1, 0.5), (0.5, 1), (0, None)]


@pytest.mark.experiment
def test_an_effect_of_time_of_day_is_found_by_embeddings_and_not_by_totals(learned):
    found = recovery(PEOPLE, learned, EFFECT, 0.05, trials=1, seed=0)
    errors = found["rmse"]
    assert (
        max(errors["DayEmb"], errors["WeekEmb"])
        < 0.8
        < 0.95
        < min(errors["DayAgg"], errors["WeekAgg"])
    )
    assert found["better_arm_chosen"] >= 0.8


@pytest.mark.experiment
def test_with_no_effect_skill_is_seldom_claimed(learned):
    weeks = {name: learned.weeks(series) for name, series in PEOPLE.items()}
    rng, claims = np.random.default_rng(0), 0
    for seed in range(40):
        model, _ = fit_model(
            learned.day_format,
            weeks,
            plant(PEOPLE, 0, 0.05, rng),
            seed,
            predictors=list(RIDGES),
            repeats=1,
        )
        claims += any(arm.predictor != "Const" for arm in model.arms.values())
    assert claims <= 4
    advice = Recommender(model, learned.autoencoder.encoder.infer).recommend(PEOPLE["p03"])
    assert advice.reason == "population"
    assert "did not beat the average" in advice.why


def test_the_workshop_writes_the_table_the_pictures_and_a_bundle_that_names_nobody(study):
    table = json.loads((study / "table.json").read_text())
    assert [row["predictor"] for row in table] == list(PREDICTORS) * 3
    assert [row["predictor"] == "Const" for row in table if row["chosen"]] == [False, False, True]
    assert len(list(study.glob("figures/*.png"))) == 3
    assert "(made up)" in (study / "bundle" / CARD).read_text()
    for file in (study / "bundle").iterdir():
        assert not any(text in file.read_bytes() for text in (b'"p03"', b"2025-", b".py"))
    arms = Recommender.load(study / "bundle").model.arms.values()
    assert min(peers.people for arm in arms for peers in arm.peers) >= 5


def test_recommending_and_each_way_of_abstaining(cli, study, tmp_path):
    people = {
        "lark": walker(9.5, 100, 7),
        "owl": walker(15.5, 101, 7),
        "new": walker(12, 102, 5),
        "night shift": walker(1, 103, 7),
        "runner": walker(12, 104, 7, vigour=8),
    }
    command = "recommend", write_steps(tmp_path / "new.csv", people), "--bundle", study / "bundle"
    advice = {row["participant"]: row for row in cli.json(*command)}
    assert {name: row["arm"] or row["reason"] for name, row in advice.items()} == {
        "lark": "early",
        "owl": "late",
        "new": "too_few_days",
        "night shift": "unlike_trial",
        "runner": "unlike_trial",
    }
    early, late = (advice["lark"]["predictions"][arm] for arm in ("early", "late"))
    assert early["low"] < 0.25 < early["high"]
    assert early["similar_improvement"] > 0.1 > late["similar_improvement"]
    assert "Saturday, Sunday" in advice["new"]["why"]
    [timid] = cli.json(*command, "--participant", "owl", "--threshold", 0.6)
    assert (timid["arm"], timid["reason"]) == (None, "below_threshold")
    assert "(made up)" in cli(*command)
    assert "--participant" in cli.refused(*command, "--accept")
    assert "give a file" in cli.refused("recommend", "--bundle", study / "bundle")


def test_accepting_changes_the_words_and_the_policy(person, cli, study, home):
    command = "recommend", study / "steps.csv", "--bundle", study / "bundle", "--accept"
    evening = datetime(2025, 3, 4, 17, tzinfo=UTC)
    cli("set", "evening_messages", "My own")
    assert "My own" in cli(*command, "--participant", "p00")
    with Agent.open(home) as agent:
        upcoming = agent.upcoming(evening)
    assert (upcoming.reminder.message, upcoming.probability < 1) == ("Up and at it!", True)
    cli(*command, "--participant", "p35")
    expected = config(evening_messages=["One for the evening."])
    assert Home(home).config() == expected
    assert replace(config(), **Recommender.load(study / "bundle").settings_for("late")) == expected


def test_a_bundle_cannot_bring_a_command_or_be_damaged(study, tmp_path):
    folder = shutil.copytree(study / "bundle", tmp_path / "bundle")
    with pytest.raises(BundleError, match="cannot run"):
        Recommender.load(folder, runtime=no_runtime)
    manifest = json.loads((folder / MANIFEST).read_text())
    manifest["arms"]["late"]["settings"]["notify_command"] = ["true"]
    texts = json.dumps(manifest), with_checksum(manifest, (folder / ENCODER).read_bytes())
    for text, cause in zip(texts, ("checksum", "cannot set notify_command"), strict=True):
        (folder / MANIFEST).write_text(text)
        with pytest.raises(BundleError, match=cause):
            Recommender.load(folder)


def test_the_device_needs_none_of_the_workshop(study):
    script = (
        "import sys; from edge_agent.cli import main; main(sys.argv[1:], standalone_mode=False);"
        "assert not {'torch', 'scipy', 'sklearn', 'pandas', 'models'} & set(sys.modules)"
    )
    words = "recommend", study / "steps.csv", "--bundle", study / "bundle"
    assert b"p35: late" in subprocess.check_output([sys.executable, "-c", script, *words])


def test_improvement_is_derived_from_a_start_date_and_people_are_filtered(tmp_path):
    def scaled(after, days=14):
        _, steps = walker(12, 0, 7)
        return DaySeries.of_steps(
            MONDAY + np.arange(days * 48) * 30, np.r_[steps, after * steps][: days * 48]
        )

    series = {f"P{n}": scaled(1 + n / 10) for n in range(5)}
    series |= {"wild": scaled(2.45), "left": scaled(1, days=11)}
    lines = [
        f"{name.lower()};{'Aa'[n % 2]};10.3.2025" for n, name in enumerate([*series, "absent"])
    ]
    (path := tmp_path / "trial.csv").write_text("\n".join(["Participant;Arm;Start date", *lines]))
    trial = read_trial(path, series, None)
    assert trial.arms == {"a": pytest.approx({f"P{n}": n / 10 for n in range(5)}, abs=1e-6)}
    assert trial.left_out.keys() == {"wild", "left", "absent"}
    assert {len(own.days) for own in trial.baselines.values()} == {7}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("participant,arm\np00,a", "improvement or start_date"),
        ("participant,arm,improvement\np00,a,5%\np00,b,5%", "another row"),
        ("participant,arm,improvement\np00,a,lots", "line 2: improvement"),
        ("participant,arm,improvement\nzed,a,0.1", "check the ids"),
        ("participant,arm,improvement\np00,a,0.1\np01,a,", "1 had no outcome"),
        ("participant,arm,start_date\np00,a,03/04/2025", "--date-order"),
    ],
)
def test_a_bad_trial_table_is_refused(text, cause, tmp_path):
    (tmp_path / "trial.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_trial(tmp_path / "trial.csv", PEOPLE, None)


def test_a_recommendation_from_the_agents_own_log(person, workshop, cli, tmp_path):
    today = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0)

    def brushings(hour, seed):
        shifts = np.random.default_rng(seed).normal(0, 0.5, (14, 2)) + np.array([hour - 13, hour])
        return [today + timedelta(day - 16, hours=h) for day in range(14) for h in shifts[day]]

    hours = {f"p{n}": 19 + n / 6 for n in range(24)}
    events = write_events(
        tmp_path / "all.csv", {k: brushings(h, int(h * 6)) for k, h in hours.items()}
    )
    rows = [
        (k, "ab"[n % 2], 0.1 + (h - 21) / 10 * (-1) ** n) for n, (k, h) in enumerate(hours.items())
    ]
    write_table(tmp_path / "trial.csv", ["participant", "arm", "improvement"], rows)
    workshop(
        "recommender", events, tmp_path / "trial.csv", "--brushings", *QUICK, "--out", tmp_path
    )
    assert cli.json("recommend", "--bundle", tmp_path)[0]["reason"] == "too_few_days"
    cli("import", write_events(tmp_path / "mine.csv", {"me": brushings(22.4, 0)}))
    [advice] = cli.json("recommend", "--bundle", tmp_path)
    assert (advice["arm"], advice["days"], advice["reason"]) == ("a", 14, "personal")


@pytest.mark.experiment
def test_the_comparison_with_pca_and_an_lstm_and_a_planted_table(workshop, study, tmp_path):
    rows = workshop.json(
        "reconstruction", study / "steps.csv", "--updates", 3, "--bin", 60, "--jobs", 1
    )
    clockwork, lstm, pca = rows
    assert pca["log_likelihood"] > clockwork["log_likelihood"]  # so little training must lose
    assert 0.85 < lstm["weights"] / clockwork["weights"] < 1.15
    workshop("planted", study / "steps.csv", "--out", tmp_path / "trial.csv")
    assert "SEMI-SYNTHETIC" in read_trial(tmp_path / "trial.csv", PEOPLE, None).note
