"""Commands that measure speed and footprint."""

import platform
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import numpy as np

from edge_agent.cli.common import FILE
from models.commands.options import some_of

_PARTS = (
    "daemon",
    "year",
    "frames",
    "regression",
    "start-up",
    "growth",
    "calls",
    "bridge",
    "simulator",
    "recommender",
    "receiver",
)


@click.command()
@click.option("--only", default=",".join(_PARTS), show_default=True, callback=some_of(_PARTS))
@click.option("--steps", type=FILE, help="Real steps for the recommender. Default: simulated.")
@click.option("--participants", type=click.IntRange(1, 10**6), default=10_000, show_default=True)
def benchmark(only: list[str], steps: Path | None, participants: int) -> None:
    """Measure footprint and speed beside their baselines. All of it takes about twenty minutes."""
    from models.benchmark import bridge, commands, fleet, footprint, inner, recommender

    parts: tuple[Callable[[Path], str], ...] = (
        *(footprint.daemon, footprint.year, inner.frames, inner.regression),
        *(commands.start_up, commands.growth, commands.calls, bridge.records),
        *(inner.simulator, partial(recommender.recommender, steps=steps)),
        partial(fleet.receiver, participants=participants),
    )
    click.echo(f"Python {platform.python_version()}, numpy {np.__version__}, {platform.machine()}")
    for name, part in zip(_PARTS, parts, strict=True):
        if name in only:
            with tempfile.TemporaryDirectory() as folder:
                click.echo(f"\n{part(Path(folder))}")


@click.command()
@click.option("--devices", type=click.IntRange(1, 10**6), default=10_000, show_default=True)
@click.option("--database", metavar="URL", help="An empty PostgreSQL database. Default: SQLite.")
def fleet(devices: int, database: str | None) -> None:
    """Time one receiver on a day's uploads from a simulated fleet, and weigh a device's."""
    from models.benchmark.fleet import run_fleet

    run_fleet(devices, database, click.echo)
