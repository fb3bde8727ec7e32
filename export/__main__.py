"""`python -m export`."""

from pathlib import Path
from typing import Any

import click

from edge_agent.cli.common import FOLDER, OneLineCommand
from models.commands.options import cohort_options, recipe_options, train_from_file


@click.command(cls=OneLineCommand)
@click.argument("source", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--out", type=FOLDER, help="The bundle's folder.")
@click.option("--default", is_flag=True, help="Rebuild the bundle that ships in the wheel.")
@cohort_options
@recipe_options(prior="evidence")
def main(source: Path | None, out: Path | None, default: bool, **options: Any) -> None:
    """Make a bundle from SOURCE: a folder from `python -m models train`, or EVENTS.csv itself."""
    if default == bool(source) or not (default or out):
        raise click.UsageError("Give SOURCE and --out, or --default.")
    from edge_agent.forecast.bundle import DEFAULT_FOLDER
    from export.bundle import fit_default, write_bundle
    from models.when.train import Fit

    if source is None:
        fit = fit_default()
    else:
        fit = Fit.load(source) if source.is_dir() else train_from_file(source, options)
    out = out or DEFAULT_FOLDER
    bundle, gap = write_bundle(fit, out)
    click.echo(f"Wrote bundle {bundle.version} to {out}.")
    click.echo(f"Its largest difference from torch is {gap:.1g} h.")
    if source:
        click.echo(f"On a device: edge-agent bundle {out}")


if __name__ == "__main__":
    main(prog_name="python -m export")
