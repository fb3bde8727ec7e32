"""Commands for the recommender paper: which intervention."""

import math
from pathlib import Path
from typing import Any

import click
import numpy as np

from edge_agent.cli.common import FILE, FOLDER, echo_json, out_option, zone_named
from edge_agent.errors import InputError
from edge_agent.files.series import read_series
from edge_agent.files.table import write_table
from edge_agent.forecast import bundle as forecasters
from edge_agent.recommend.days import DaySeries
from models.commands.options import jobs_option, series_options
from models.which.fit_settings import FitSettings
from models.which.trial import read_arm_settings, read_trial


@click.command()
@series_options
@click.argument("table", metavar="TRIAL", type=FILE)
@click.option("--out", type=FOLDER, required=True, help="A folder for the bundle.")
@click.option("--arms", type=FILE, help="TOML: each arm's messages and delivery policy.")
@click.option("--threshold", type=float, default=0, help="The least improvement to recommend.")
@click.option("--figures", type=FOLDER, help="Draw reconstructions, t-SNE and sign accuracy here.")
def recommender(
    table: Path, out: Path, arms: Path | None, threshold: float, **options: Any
) -> None:
    """Compare predictors of who improves under which arm, and write a bundle.

    TRIAL has participant,arm and either improvement or start_date.
    """
    if not math.isfinite(threshold):
        raise InputError("--threshold must be a number")
    if (out / forecasters.MANIFEST).exists():
        raise InputError(f"{out} holds a forecaster's bundle; choose another folder")
    series, fit_settings = _load(options)
    trial = read_trial(table, series, options["date_order"])
    settings = read_arm_settings(arms, trial) if arms else {}
    for name, why in trial.left_out.items():
        click.echo(f"Left out {name!r}: {why}.", err=True)
    from models.which.bundling import write_bundle
    from models.which.fitting import Representation, fit_model
    from models.which.results import comparison, comparison_text

    learned = Representation.fit(list(trial.baselines.values()), fit_settings)
    people = [name for own in trial.arms.values() for name in own]
    weeks = {name: learned.weeks(trial.baselines[name]) for name in people}
    model, evidence = fit_model(learned.day_format, weeks, trial.arms, fit_settings.seed)
    note = f" ({trial.note})" if trial.note else ""
    trained_on = f"{len(weeks)} people in {options['steps'].name} and {table.name}{note}"
    fitted = {name: it._replace(settings=settings.get(name, {})) for name, it in model.arms.items()}
    model = model._replace(trained_on=trained_on, arms=fitted, threshold=threshold)
    gap = write_bundle(model, learned, evidence, out)
    if options["as_json"]:
        echo_json(list(comparison(evidence)))
    else:
        click.echo(f"Trained on {model.trained_on}.\n\n{comparison_text(evidence)}\n")
        click.echo(f"Wrote {out}. Its encoder differs from torch's by at most {gap:.1g}.")
    if options["figures"]:
        from models.which.figures import draw_figures

        draw_figures(learned, evidence, options["figures"])


@click.command()
@series_options
@jobs_option
def reconstruction(jobs: int | None, **options: Any) -> None:
    """Held-out people's days, rebuilt by the Clockwork RNN, an LSTM and PCA."""
    series, fit_settings = _load(options)
    from models.common.tables import table
    from models.which.reconstruction import compare

    rows = list(compare(list(series.values()), fit_settings, jobs))
    if options["as_json"]:
        return echo_json(rows)
    cells = []
    for place, row in enumerate(rows):
        gap = "{:+.3f} to {:+.3f}".format(*row["against_clockwork"]) if place else ""
        likelihood, rmse = f"{row['log_likelihood']:.3f}", f"{row['rmse']:.3f}"
        cells.append([row["model"], f"{row['weights']:,}", likelihood, gap, rmse])
    headers = ["Model", "Weights", "Log likelihood of a bin", "Less Clockwork's (95%)", "RMSE"]
    click.echo(table(cells, headers))


@click.command()
@series_options
@click.option("--trials", type=click.IntRange(1, 1000), default=20, show_default=True)
@click.option(
    "--noise",
    type=click.FloatRange(0.001, 10),
    default=0.05,
    show_default=True,
    help="The outcome's own sd; the effect's is 0.1.",
)
@out_option(help="Only write one such TRIAL table.")
def planted(trials: int, noise: float, out: Path | None, **options: Any) -> None:
    """Semi-synthetic: plant an effect on real days, or none, and see what is recovered."""
    series, fit_settings = _load(options)
    from models.common.tables import table
    from models.which.fitting import Representation
    from models.which.planted import EFFECT, NOTE, plant, recovery, usable

    people = usable(series)
    if out:
        if out.exists() and out.samefile(options["steps"]):
            raise InputError("--out must not be the input")
        arms = plant(people, EFFECT, noise, np.random.default_rng(fit_settings.seed))
        lines = [(name, arm, it, NOTE) for arm, own in arms.items() for name, it in own.items()]
        return write_table(out, ["participant", "arm", "improvement", "data_note"], lines)
    learned = Representation.fit(list(series.values()), fit_settings)
    seed = fit_settings.seed
    rows = [recovery(people, learned, effect, noise, trials, seed) for effect in (EFFECT, 0)]
    if options["as_json"]:
        return echo_json(rows)
    cells = []
    for name in rows[0]["rmse"]:
        errors = (f"{row['rmse'][name]:.2f} ({row['person_rmse'][name]:.2f})" for row in rows)
        cells.append([f"RMSE, {name}", *errors])
    for name in ("skill_claimed", "better_arm_chosen", "abstained", "interval_held"):
        shares = ("" if row[name] is None else f"{row[name]:.0%}" for row in rows)
        cells.append([name.replace("_", " ").capitalize(), *shares])
    click.echo(f"{NOTE}. {len(people)} people, {trials} trials. In brackets: of a whole person.\n")
    click.echo(table(cells, ["", "An effect of time of day", "No effect"]))


def _load(options: dict[str, Any]) -> tuple[dict[str, DaySeries], FitSettings]:
    measure, zone = "brushing" if options["brushings"] else "steps", zone_named(options["timezone"])
    power = None if options["fit_power"] else FitSettings.power
    fit_settings = FitSettings(options["bin_min"], power, options["updates"], options["seed"])
    return read_series(options["steps"], measure, zone, options["date_order"]), fit_settings
