"""Commands that measure speed and footprint."""

import click


@click.command()
def benchmark() -> None:
    """Time the learners beside river's, and each command on small and large inputs."""
    from models.benchmark import run_benchmark

    run_benchmark(click.echo)


@click.command()
@click.option("--devices", type=click.IntRange(1, 10**6), default=10_000, show_default=True)
@click.option("--database", metavar="URL", help="An empty PostgreSQL database. Default: SQLite.")
def fleet(devices: int, database: str | None) -> None:
    """Time one receiver on a day's uploads from a simulated fleet, and weigh a device's."""
    from models.fleet import run_fleet

    run_fleet(devices, database, click.echo)
