"""The network on the device: beside the regression, on numpy, supplied by a host, or broken."""

import json
import os
import subprocess
import sys
from datetime import timedelta

import numpy as np
import pytest

from edge_agent import Agent
from edge_agent.decide.decision import Reason
from edge_agent.forecast.runtime import onnx_runtime
from tests.helpers import ROOT, config, local, routine, run_until, write_events

EVENING = local("2025-03-04 16:00")


def test_both_forecasts_are_logged_in_every_window_and_the_chosen_one_is_used():
    for chosen in ("blr", "nn"):
        with Agent(config(forecaster=chosen)) as agent:
            run_until(agent, EVENING, EVENING + timedelta(days=2))
            decisions = agent.decisions()
        assert len(decisions) == 5
        for decision in decisions:
            made = decision.inputs.forecasts
            assert made["blr"]["mean"] != made["nn"]["mean"]
            assert decision.inputs.mean == made[chosen]["mean"]
            assert decision.model_version.startswith(chosen)


@pytest.mark.parametrize(("hours_before", "counts"), [(1, True), (23, True), (25, False)])
def test_an_app_open_in_the_last_day_reaches_the_network_alone(hours_before, counts):
    with Agent(config()) as agent:
        agent.add_brushing(local("2025-03-01 22:00"))
        before = agent.upcoming(EVENING).decision.inputs
        agent.app_opened(EVENING - timedelta(hours=hours_before))
        after = agent.upcoming(EVENING).decision.inputs
    assert after.features["app_opened"] == counts
    assert (after.forecasts["nn"] != before.forecasts["nn"]) == counts
    assert after.forecasts["blr"] == before.forecasts["blr"]


def test_a_host_can_supply_its_own_inference():
    reference = pytest.importorskip("onnx.reference")

    def own_runtime(model):
        evaluator = reference.ReferenceEvaluator(model)
        return lambda inputs: evaluator.run(None, inputs)[0].tolist()

    made = []
    for runtime in (own_runtime, onnx_runtime):
        with Agent(config(forecaster="nn"), runtime=runtime) as agent:
            agent.add_brushing(local("2025-03-03 21:00"))
            made.append(agent.upcoming(EVENING).decision.inputs.forecasts["nn"])
    assert made[0] == pytest.approx(made[1], abs=1e-4)


def crash(inputs):
    raise RuntimeError("out of memory")


@pytest.mark.parametrize(
    "infer",
    [
        crash,
        lambda inputs: None,
        lambda inputs: np.zeros(3),
        lambda inputs: np.full((1, 10, 32), np.nan),
        lambda inputs: np.full((1, 10, 32), 1e6),
    ],
)
def test_a_broken_network_falls_back_to_the_usual_time_and_harms_no_other(infer):
    def first_reminder(**options):
        with Agent(config(forecaster=options.pop("forecaster")), seed=0, **options) as agent:
            agent.add_brushing(local("2025-03-03 21:00"))
            why = agent.upcoming(EVENING).why
            [(_, reminder)] = run_until(agent, EVENING, local("2025-03-04 23:59"))
            return reminder, agent.decisions()[0].reason, why, agent.models().network_problem

    reminder, reason, why, problem = first_reminder(forecaster="nn", runtime=lambda model: infer)
    assert (reminder.at, reason) == (local("2025-03-04 22:00"), Reason.FORECASTER_FAILED)
    assert "failed" in why
    assert problem
    beside = first_reminder(forecaster="blr", runtime=lambda model: infer)
    assert beside[:3] == first_reminder(forecaster="blr")[:3]


def test_lessons_missed_while_it_was_broken_are_made_up(tmp_path):
    made = []
    for name, runtime in (("broken", lambda model: crash), ("sound", onnx_runtime)):
        with Agent(config(), tmp_path / name, runtime=runtime) as agent:
            for time in routine(0):
                agent.add_brushing(local(time.isoformat()))
            agent.upcoming(local("2025-04-02 16:00"))
        with Agent(config(), tmp_path / name) as agent:
            made.append(agent.upcoming(local("2025-04-02 16:00")).decision.inputs)
    assert made[0] == made[1]


def test_without_onnxruntime_numpy_runs_the_network(person, cli, tmp_path):
    def without(*args):
        program = (
            "import sys; sys.modules['onnxruntime'] = None; from edge_agent.cli import main; main()"
        )
        command = [sys.executable, "-c", program, *args]
        return subprocess.run(command, capture_output=True, text=True)

    cli("init", "--forecaster", "nn")
    status = json.loads(without("status", "--json").stdout)
    assert (
        status.items() >= {"forecaster": "nn", "runtime": "numpy", "network_problem": None}.items()
    )
    replay = (
        "replay",
        write_events(tmp_path / "events.csv", {"a": routine(0)}),
        "--forecaster",
        "nn",
    )
    assert without(*replay).stdout == cli(*replay)


@pytest.mark.parametrize(
    "work",
    [
        "import edge_agent.hosts.demo; edge_agent.hosts.demo.run_demo()",
        "import models, onnxruntime",
        "import export, onnxruntime",
    ],
)
def test_telemetry_is_off_before_onnxruntime_is_imported(work, tmp_path):
    pytest.importorskip("onnxruntime")
    # The watcher stops the import if the switch is not set, so a failure here sends nothing.
    program = f"""if True:
        import os, sys
        class Watcher:
            def find_spec(self, name, *_):
                if name == "onnxruntime" and os.environ.get("ORT_DISABLE_TELEMETRY") != "1":
                    os._exit(3)
        sys.meta_path.insert(0, Watcher())
        {work}
        assert "onnxruntime" in sys.modules
    """
    environment = {key: value for key, value in os.environ.items() if not key.startswith("ORT_")}
    environment |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", program], env=environment, cwd=ROOT, check=True)
    assert list(tmp_path.iterdir()) == []  # with telemetry on, it leaves a device id here
