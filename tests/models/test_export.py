"""From a cohort to a device."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch

from edge_agent.errors import BundleError
from edge_agent.forecast.bundle import default_bundle, load_bundle
from edge_agent.forecast.checksum import CARD
from edge_agent.forecast.network import Network
from edge_agent.forecast.runtime import onnx_runtime
from edge_agent.routine.features import USUAL
from edge_agent.routine.windows import is_weekend
from export.bundle import fit_default, write_bundle
from export.encoder import check_parity
from models.common.synthetic import STEADY, synthetic_cohort
from models.when import network as training
from models.when.evaluate import Recipe
from models.when.train import train
from tests.helpers import routine, write_events

COHORT = synthetic_cohort(STEADY, 12, 30, np.random.default_rng(0))


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    fit = train(COHORT, Recipe(), "simulated people")
    return write_bundle(fit, tmp_path_factory.mktemp("bundle"))[0], fit.encoder


def test_onnx_has_the_mean_and_spread_of_torchs_own_dropout(exported):
    bundle, encoder = exported
    rows = COHORT.features()[:, 20]
    passes = []
    for seed in range(300):
        network = Network(bundle.network._replace(mask_seed=seed), onnx_runtime(bundle.encoder))
        passes.append(network.passes(network.start((len(rows),)), rows))
    ours = np.concatenate(passes, axis=-1) - rows[:, [USUAL]]

    relu, dropout = torch.nn.ReLU(), torch.nn.Dropout(bundle.network.dropout)
    usual = torch.nn.Sequential(encoder.hidden, relu, dropout, encoder.encoded, relu, dropout)
    torch.manual_seed(0)
    inputs = torch.from_numpy(bundle.network.standardise(rows))[:, None].expand(-1, 3000, -1)
    theirs = usual(inputs).detach().numpy() @ bundle.network.head[:-1] + bundle.network.head[-1]
    np.testing.assert_allclose(ours.mean(-1), theirs.mean(-1), atol=0.03)
    np.testing.assert_allclose(ours.std(-1), theirs.std(-1), rtol=0.1)


def test_the_parity_check_notices_another_network_and_lost_dropout(exported):
    bundle, encoder = exported
    assert check_parity(bundle, encoder) < 1e-4
    with pytest.raises(BundleError, match="differs"):
        check_parity(replace(bundle, encoder=default_bundle().encoder), encoder)
    unmasked = copy.deepcopy(encoder)
    unmasked.infer = lambda inputs: encoder.infer(
        inputs | {"hidden_mask": np.ones_like(inputs["hidden_mask"])}
    )
    with pytest.raises(BundleError, match="differs"):
        check_parity(bundle, unmasked)


def test_the_head_learns_as_torchs_adam_would(exported):
    bundle, _ = exported
    network = Network(bundle.network._replace(steps=3, buffer_size=5), onnx_runtime(bundle.encoder))
    state, weights = network.start(()), torch.tensor(bundle.network.head, requires_grad=True)
    optimiser = torch.optim.Adam([weights], bundle.network.learning_rate)
    rows, shifts = COHORT.features()[0, :12], np.linspace(-2, 2, 12)
    encodings = torch.from_numpy(network._encodings(rows).mean(-2))
    for step, (row, shift) in enumerate(zip(rows, shifts, strict=True)):
        state, recent = (
            network.learn(state, row, row[USUAL] + shift),
            slice(max(step - 4, 0), step + 1),
        )
        for _ in range(3):
            optimiser.zero_grad()
            ((encodings[recent] @ weights - torch.tensor(shifts[recent])) ** 2).mean().backward()
            optimiser.step()
    np.testing.assert_allclose(state.weights, weights.detach(), atol=1e-5)


def test_the_search_picks_from_table_12_by_held_back_error(monkeypatch):
    assert len(training.PRETRAINING_GRID) * len(training.ONLINE_GRID) == 216
    good, untrained = training.Pretraining(epochs=50), training.Pretraining(epochs=0)
    gentle, wild = training.Online(buffer_size=100), training.Online(learning_rate=10)
    monkeypatch.setattr(training, "PRETRAINING_GRID", [untrained, good])
    monkeypatch.setattr(training, "ONLINE_GRID", [wild, gentle])
    late_weekends = COHORT.first + 4 * is_weekend(COHORT.windows)
    trained = training.train_network(COHORT.features(), late_weekends, seed=0, search=True)
    assert (trained.pretraining, trained.settings.buffer_size) == (good, 100)


def test_a_cohort_becomes_a_bundle_that_the_agent_uses(workshop, export, cli, person, tmp_path):
    people = {f"secret-{seed}": routine(seed) for seed in range(5)}
    events = write_events(tmp_path / "study.csv", people)
    workshop("train", events, "--out", tmp_path / "fit", "--select", 12)
    export(tmp_path / "fit", "--out", tmp_path / "two-steps")
    export(events, "--out", tmp_path / "one-step", "--select", 12)
    bundle = load_bundle(tmp_path / "one-step")
    assert bundle.version == load_bundle(tmp_path / "two-steps").version
    assert any("*" in term for term in bundle.regression.terms.names)
    assert "5 people in study.csv" in (tmp_path / "one-step" / CARD).read_text()
    assert not any(b"secret" in file.read_bytes() for file in (tmp_path / "one-step").iterdir())

    before = cli.json("status")
    cli("bundle", tmp_path / "one-step")
    after = cli.json("status")
    assert after["bundle_version"] == bundle.version
    assert after["inputs"]["forecasts"] != before["inputs"]["forecasts"]
    for forecaster in ("blr", "tree", "nn"):
        options = "--bundle", tmp_path / "one-step", "--forecaster", forecaster
        assert cli.json("replay", events, *options)["coverage"] > 40


def test_export_refuses_what_is_not_a_fit(export, tmp_path):
    assert "train again" in export.refused(tmp_path, "--out", tmp_path / "bundle")
    assert "--out" in export.refused(tmp_path)
    assert not (tmp_path / "bundle").exists()


@pytest.mark.experiment
def test_the_seeded_command_rebuilds_the_shipped_bundle(tmp_path):
    """Within what another processor's rounding can do to an optimiser."""
    rebuilt, shipped = write_bundle(fit_default(), tmp_path)[0], default_bundle()
    assert rebuilt.trained_on == shipped.trained_on
    np.testing.assert_allclose(rebuilt.regression.scaler, shipped.regression.scaler, atol=1e-6)
    weights = [bundle.regression.prior.weights for bundle in (rebuilt, shipped)]
    np.testing.assert_allclose(*weights, atol=0.01)
    rows = COHORT.features()[:, 20]
    networks = [Network(each.network, onnx_runtime(each.encoder)) for each in (rebuilt, shipped)]
    means = [each.predict(each.start((len(rows),)), rows).mean for each in networks]
    assert np.abs(means[0] - means[1]).mean() < 0.3
