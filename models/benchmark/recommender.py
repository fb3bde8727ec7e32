"""Training a recommender, and asking it. The effects are planted: only the times count."""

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
    training = best_of(
        1, lambda: workshop.python("-m", "models", "recommender", steps, trial, "--out", bundle)
    )

    people = read_series(steps).values()
    week = next(it for it in (own.only(slice(7)) for own in people) if not it.missing_weekdays())
    times = (week.days[:, None] * 1440 + np.arange(1440)).astype("datetime64[m]").ravel()
    counts = week.minutes.round().astype(int).ravel()
    write_table(
        file := folder / "week.csv", ["timestamp", "steps"], zip(times, counts, strict=True)
    )
    loaded = Recommender.load(bundle)
    seconds = {
        f"`python -m models recommender`, on {source}": training,
        "A recommendation from a week of minutes, once loaded": best_of(
            20, lambda: loaded.recommend(DaySeries.of_steps(times, counts))
        ),
        "The same, reading them from a CSV": best_of(
            5, lambda: loaded.recommend(read_series(file)["week"])
        ),
        "`edge-agent recommend`, that week": device.agent("recommend", file, "--bundle", bundle),
        "`edge-agent recommend`, the whole file": device.agent(
            "recommend", steps, "--bundle", bundle
        ),
    }
    return table([[name, duration(own)] for name, own in seconds.items()], ["Recommender", "Time"])


def _simulated(folder: Path) -> Path:
    rng, minutes = np.random.default_rng(0), np.arange(_DAYS * 1440)
    times = (np.datetime64("2025-03-03T00:00") + minutes).astype(str)
    rows = (
        (f"p{person}", time, count)
        for person, peak_h in enumerate(rng.normal(14, 2, _PEOPLE))
        for time, count in zip(
            times,
            40 * rng.poisson(0.05 * np.exp(2 * np.cos((minutes / 60 - peak_h) * np.pi / 12))),
            strict=True,
        )
    )
    write_table(path := folder / "steps.csv", ["participant", "timestamp", "steps"], rows)
    return path
