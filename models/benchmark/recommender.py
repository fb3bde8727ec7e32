"""Training a recommender, and asking it. The effects are planted: only the times count."""

from functools import partial
from pathlib import Path

import numpy as np

from edge_agent import DaySeries, Recommender
from edge_agent.files.series import read_series
from edge_agent.files.table import write_table
from models.benchmark.tools import Device, best_of, duration
from models.common.tables import table

_PEOPLE, _DAYS = 33, 28  # as in the Fitabase file


def recommender(folder: Path, steps: Path | None = None) -> str:
    """On simulated minutes, unless it is given a file."""
    device, trial, bundle = Device(folder), folder / "trial.csv", folder / "bundle"
    source, steps = steps.name if steps else "simulated minutes", steps or _simulated(folder)
    workshop = Device(folder / "workshop")
    del workshop.environment["PYTHONPATH"]
    workshop.python("-m", "models", "planted", steps, "--out", trial)
    train = partial(workshop.python, "-m", "models", "recommender", steps, trial, "--out", bundle)
    training = best_of(1, train)

    people = read_series(steps).values()
    week = next(it for it in (own.only(slice(7)) for own in people) if not it.missing_weekdays())
    times = (week.days[:, None] * 1440 + np.arange(1440)).astype("datetime64[m]").ravel()
    counts = week.minutes.round().astype(int).ravel()
    file = folder / "week.csv"
    write_table(file, ["timestamp", "steps"], zip(times, counts, strict=True))
    recommend = Recommender.load(bundle).recommend
    from_arrays = best_of(20, lambda: recommend(DaySeries.of_steps(times, counts)))
    from_file = best_of(5, lambda: recommend(read_series(file)["week"]))
    command = partial(device.agent, "recommend", "--bundle", bundle)
    seconds = {
        f"`python -m models recommender`, on {source}": training,
        "A recommendation from a week of minutes, once loaded": from_arrays,
        "The same, reading them from a CSV": from_file,
        "`edge-agent recommend`, that week": command(file),
        "`edge-agent recommend`, the whole file": command(steps),
    }
    return table([[name, duration(own)] for name, own in seconds.items()], ["Recommender", "Time"])


def _simulated(folder: Path) -> Path:
    rng, minutes = np.random.default_rng(0), np.arange(_DAYS * 1440)
    times = (np.datetime64("2025-03-03T00:00") + minutes).astype(str)
    peaks_h = rng.normal(14, 2, (_PEOPLE, 1))
    counts = 40 * rng.poisson(0.05 * np.exp(2 * np.cos((minutes / 60 - peaks_h) * np.pi / 12)))
    rows = ((f"p{n}", *it) for n, own in enumerate(counts) for it in zip(times, own, strict=True))
    write_table(path := folder / "steps.csv", ["participant", "timestamp", "steps"], rows)
    return path
