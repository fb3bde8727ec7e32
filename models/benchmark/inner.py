"""The inner loops: the regression, one advertisement, and the patient simulator."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from edge_agent.arrays import Array
from edge_agent.brush.brands.oralb import COMPANY_ID, decode
from edge_agent.brush.tracker import Tracker
from edge_agent.forecast.bundle import default_bundle
from edge_agent.forecast.regression import Regression
from models.benchmark.tools import best_of, duration, side_by_side
from models.benchmark.year import BRUSH, SETTINGS, oral_b_frame
from models.common.synthetic import TRIAL_LIKE, synthetic_cohort
from models.common.tables import table
from models.fogg.experiment import Job, run
from models.fogg.patients import STEPS
from models.when.forecasts import forecasts

_RIVER_PEOPLE = 69  # a loop's rate does not depend on how many people it is given
_AUTHORS_STEPS_PER_S = 80_000


def regression(_: Path) -> str:
    """Both forecast a mean and an sd, then learn, in every window, from the same features."""
    ours, rows = default_bundle().regression, []
    for people in (1, 69, 690, 6900):
        cohort = synthetic_cohort(TRIAL_LIKE, people, 70, np.random.default_rng(1))
        features, hours = cohort.features(), cohort.first
        design = ours.design(features[:_RIVER_PEOPLE])
        streams = [
            [(dict(enumerate(x)), y) for x, y in zip(own, times, strict=True)]
            for own, times in zip(design.tolist(), hours.tolist(), strict=False)
        ]
        together = partial(forecasts, ours, features, hours)
        alone = partial(_one_person, ours, features[0], hours[0])
        repeats, loop = (5, together) if people > 1 else (100, alone)
        seconds = side_by_side(repeats, loop, partial(_river, streams))
        rates = np.array([hours.size, design[..., 0].size]) / seconds
        rounded = (f"{round(rate, -3):,.0f}" for rate in rates)
        rows.append([f"{people:,}", *rounded, f"{rates[0] / rates[1]:.1f}"])
    return table(rows, ["People", "Ours, windows/s", "river, windows/s", "Ratio"])


def frames(folder: Path) -> str:
    """A two-minute brushing's frames, one a second."""
    from bleak.backends.device import BLEDevice
    from bleak.backends.scanner import AdvertisementData
    from home_assistant_bluetooth import BluetoothServiceInfo
    from oralb_ble import OralBBluetoothDeviceData

    from edge_agent import Agent
    from edge_agent.brush.radio import Radio
    from edge_agent.config.home import Home
    from edge_agent.service.household import Household
    from edge_agent.service.scanner import Scanner

    payloads = [oral_b_frame(second) for second in range(120)]
    infos = [
        BluetoothServiceInfo("", BRUSH, -60, {COMPANY_ID: it}, {}, [], "local") for it in payloads
    ]

    def theirs() -> None:
        parser = OralBBluetoothDeviceData()
        for info in infos:
            parser.update(info)

    def ours() -> None:
        tracker = Tracker()
        for second, payload in enumerate(payloads):
            if live := decode(payload):
                tracker.feed(live, 1.8e9 + second)

    (home := Home(folder)).configure(SETTINGS)
    with Agent.open(folder) as agent:
        agent.enrol(BRUSH)
    with Household.serving(home) as household:
        hear, stranger = Scanner(household, Radio()).hear, BLEDevice("11:22:33:44:55:66", None, {})

        beacon = AdvertisementData(None, {76: bytes(23)}, {}, [], None, -70, ())

        def others() -> None:
            for _ in infos:
                hear(stranger, beacon)

        def whole() -> None:
            for payload in payloads:
                household.hear(BRUSH, payload)

        works = {
            "oralb-ble's decoding": theirs,
            "Our decoder and tracker": ours,
            "The same in the daemon, with its check of the clock": whole,
            "Another device's frame, once bleak has passed it on": others,
        }
        seconds = side_by_side(50, *works.values())
    timed = zip(works, seconds, strict=True)
    rows = [[name, duration(own / len(payloads)), f"{seconds[0] / own:.1f}"] for name, own in timed]
    return table(rows, ["One advertisement", "Time", "Times as fast"])


def simulator(_: Path) -> str:
    """The authors' program is not at hand, so its speed is the one that was measured elsewhere."""
    rows = []
    for patients in (1, 250, 5000):
        job = Job("both", "hourly", patients, True, (0, 0))
        rate = patients * STEPS / best_of(3, partial(run, job))
        ratio = rate / _AUTHORS_STEPS_PER_S
        rows.append([f"{patients:,}", f"{round(rate, -3):,.0f}", f"{ratio:.1f}"])
    return table(rows, ["Patients", "Steps/s on one core", "Times the authors' 80,000"])


def _one_person(ours: Regression, features: Array, hours: Array) -> None:
    state = ours.start(())
    for x, hour in zip(features, hours, strict=True):
        ours.predict(state, x)
        state = ours.learn(state, x, hour)


def _river(streams: list[list[tuple[dict[Any, float], float]]]) -> None:
    from river.linear_model import BayesianLinearRegression

    for stream in streams:
        model = BayesianLinearRegression()
        for x, y in stream:
            model.predict_dist_one(x)
            if not math.isnan(y):
                model.learn_one(x, y)
