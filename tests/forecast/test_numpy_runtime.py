"""numpy gives what onnxruntime gives, and refuses what it cannot run."""

import json
import random

import numpy as np
import pytest

from edge_agent import Agent, DaySeries, Recommender
from edge_agent.forecast.bundle import DEFAULT_FOLDER, ENCODER, default_bundle
from edge_agent.forecast.network import Network
from edge_agent.forecast.numpy_runtime import NumpyInference
from edge_agent.forecast.runtime import no_runtime, onnx_runtime
from tests.helpers import ROOT, config, local, routine
from tests.rig.samples import walker

RELEASED = ROOT / "tests" / "fixtures" / "released"
SHIPPED = (DEFAULT_FOLDER / ENCODER).read_bytes()


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def features(rows):
    return {"features": normal(rows, 17), **Network(default_bundle().network, None).masks}


def assert_same(model, inputs):
    pytest.importorskip("onnxruntime")
    reference = onnx_runtime(model)
    assert reference.runtime == "onnxruntime"
    own, theirs = NumpyInference(model)(inputs), reference(inputs)
    assert theirs.std() > 0.01
    np.testing.assert_allclose(own, theirs, atol=1e-4, strict=True)


@pytest.mark.parametrize("rows", [1, 50])
def test_the_shipped_and_released_graphs(rows):
    assert_same(SHIPPED, features(rows))
    assert_same((RELEASED / "bundle" / ENCODER).read_bytes(), features(rows))
    assert_same(
        (RELEASED / "recommender/day_encoder.onnx").read_bytes(), {"days": normal(rows, 12)}
    )


@pytest.mark.slow
def test_freshly_exported_graphs():
    torch = pytest.importorskip("torch")
    from export.encoder import to_onnx
    from models.common.onnx_graph import onnx_graph
    from models.when.network import Encoder
    from models.which.autoencoder import Clockwork, DayEncoder

    torch.manual_seed(0)
    assert_same(to_onnx(Encoder().eval()), features(7))
    days = onnx_graph(DayEncoder(Clockwork, 8).eval(), {"days": torch.ones(2, 8)})
    assert_same(days, {"days": normal(7, 8)})


def test_a_month_of_learning_ends_in_the_same_forecast():
    made = []
    for runtime in (NumpyInference, onnx_runtime):
        with Agent(config(forecaster="nn"), runtime=runtime) as agent:
            for time in routine(0):
                agent.add_brushing(local(time.isoformat()))
            made.append(agent.upcoming(local("2025-03-31 16:00")).decision.inputs.forecasts["nn"])
    assert made[0] == pytest.approx(made[1], abs=1e-4)


def test_a_released_recommender_gives_its_advice():
    expected = json.loads((RELEASED / "expected.json").read_text())["advice"]
    recommender = Recommender.load(RELEASED / "recommender", runtime=NumpyInference)
    advice = recommender.recommend(DaySeries.of_steps(*walker(10, 99)))
    assert advice.arm == expected["arm"]
    assert {arm: it.improvement for arm, it in advice.predictions.items()} == pytest.approx(
        {arm: it["improvement"] for arm, it in expected["predictions"].items()}, abs=1e-4
    )


@pytest.mark.parametrize(
    ("runtime", "name"), [(NumpyInference, "numpy"), (lambda _: abs, "host"), (no_runtime, None)]
)
def test_models_says_what_runs_the_network(runtime, name):
    with Agent(config(), runtime=runtime) as agent:
        assert agent.models().runtime == name


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"Relu", b"Selu", "operator Selu"),
        (b"transB", b"transC", "operator Gemm"),
        (b"\x0a\x04relu", b"\x0a\x04lost", "nothing gives lost"),
        (SHIPPED[-2:], b"\x10\x09", "opset 9"),
        (SHIPPED, b"", "damaged"),
    ],
    ids=range(5),
)
def test_what_it_cannot_run_is_refused_by_name(old, new, cause):
    with pytest.raises(ValueError, match=cause):
        NumpyInference(SHIPPED.replace(old, new))


def test_a_file_that_is_cut_short_is_refused_and_no_damage_gives_another_error():
    rng, refused = random.Random(0), 0
    for _ in range(300):
        with pytest.raises(ValueError, match="damaged"):
            NumpyInference(SHIPPED[: rng.randrange(len(SHIPPED))])
        damaged = bytearray(SHIPPED)
        damaged[rng.randrange(-600, 600)] = rng.randrange(256)  # the weights lie in between
        try:
            NumpyInference(bytes(damaged))
        except ValueError:
            refused += 1
    assert refused > 100
