"""Commands for the timing paper: when to remind."""

from pathlib import Path
from typing import Any

import click
import numpy as np

from edge_agent.cli.common import (
    FILE,
    FOLDER,
    date_order_option,
    echo_json,
    json_option,
    timezone_option,
)
from edge_agent.config.checks import FORECASTERS
from edge_agent.errors import InputError
from models.commands.options import (
    cohort_options,
    jobs_option,
    load_cohort,
    load_recipe,
    recipe_options,
    seed_option,
    some_of,
    train_from_file,
)
from models.when import evaluate as evaluation
from models.when.evaluate import TOLERANCES_H, Method, Recipe

_TRIAL_PEOPLE, _TRIAL_DAYS = 69, 70


@click.command()
@click.argument("events", type=FILE)
@click.option(
    "--forecasters", default=",".join(FORECASTERS), show_default=True, callback=some_of(FORECASTERS)
)
@click.option("--figures", type=FOLDER, help="Draw each person's routine and reminders here.")
@cohort_options
@recipe_options(prior="gee")
@json_option
def evaluate(
    events: Path, forecasters: list[str], figures: Path | None, as_json: bool, **options: Any
) -> None:
    """The timing paper's Tables 2 to 5, for your cohort."""
    from models.common.tables import evaluation_tables
    from models.when.scores import evaluation_rows

    cohort, recipe = load_cohort(events, options), load_recipe(options, forecasters)
    result = evaluation.evaluate(cohort, recipe)
    rows = list(evaluation_rows(cohort, result))
    if as_json:
        echo_json(rows)
    else:
        windows, brushed = cohort.enrolled.sum(), (~np.isnan(cohort.first)).sum()
        folds = evaluation.fold_count(cohort.people, recipe)
        held_out = "singly" if folds == cohort.people else f"in {folds} folds"
        click.echo(
            f"{cohort.people} people and {windows:,} windows, {brushed / windows:.1%} of them "
            f"brushed. People are held out {held_out}.\n"
        )
        click.echo(evaluation_tables(rows))
        if "density" in forecasters:
            click.echo(
                "\ndensity is as it ships. If it was fitted to this cohort, use `density` instead."
            )
    if figures:
        from models.when.figures import draw_routines

        draw_routines(cohort, result, Method(forecasters[0], "mean-sigma", 2), figures)


@click.command()
@click.argument("events", type=FILE, required=False)
@click.option("--runs", type=click.IntRange(1, 1000), default=100, show_default=True)
@click.option(
    "--tolerances", default="1,2,3,4,5", show_default=True, callback=some_of(TOLERANCES_H)
)
@jobs_option
@cohort_options
@seed_option
@json_option
def simulate(
    events: Path | None,
    runs: int,
    tolerances: list[int],
    jobs: int | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Its Tables 7 and 13, from survival models of your cohort or of a synthetic one."""
    from models.common.synthetic import TRIAL_LIKE, synthetic_cohort
    from models.common.tables import simulation_tables
    from models.when import simulate as simulation
    from models.when.fidelity import brushing_statistics

    if events:
        cohort, source = load_cohort(events, options), events.name
    elif options["usual"] or options["app_opens"]:
        raise InputError("--usual and --app-opens describe a cohort; give its EVENTS file too")
    else:
        rng = np.random.default_rng(options["seed"])
        cohort, source = synthetic_cohort(TRIAL_LIKE, _TRIAL_PEOPLE, _TRIAL_DAYS, rng), "synthetic"
    rows = list(simulation.simulate(cohort, Recipe(seed=options["seed"]), runs, tolerances, jobs))
    if as_json:
        return echo_json([{"cohort": source, **row} for row in rows])
    origin = f"fitted to {source}" if events else "SYNTHETIC, calibrated to the paper's trial"
    click.echo(f"{cohort.people} simulated people ({origin}), {runs} runs.\n")
    observed = simulation.summarise(brushing_statistics(cohort.first, cohort.enrolled))
    click.echo(simulation_tables(rows, observed, beside_paper=not events))


@click.command()
@click.argument("events", type=FILE)
@click.option("--out", type=FOLDER, required=True, help="A folder for the fitted models.")
@cohort_options
@recipe_options(prior="evidence")
def train(events: Path, out: Path, **options: Any) -> None:
    """Fit the prior, the network and the offsets to a cohort."""
    fit = train_from_file(events, options)
    fit.save(out)
    click.echo(f"Trained on {fit.numbers['trained_on']}.\nNext: python -m export {out} --out DIR")


@click.command()
@click.option("--people", type=click.IntRange(1, 10_000), default=1000, show_default=True)
def obedience(people: int) -> None:
    """Show that simulated people who obey reminders are followed, and not chased."""
    from models.when.chasing import obedience_table

    click.echo(obedience_table(people))


@click.command()
@click.argument("events", type=FILE, nargs=-1, required=True)
@click.option("--ablate", is_flag=True, help="Also leave out each idea in turn.")
@click.option("--out", type=FILE, help="Instead, fit the net to all of them and write its weights.")
@click.option("--steps", type=click.IntRange(1, 20_000), default=1000, show_default=True)
@timezone_option
@date_order_option
def density(
    events: tuple[Path, ...], ablate: bool, out: Path | None, steps: int, **options: Any
) -> None:
    """Score the density forecaster on each cohort, with its net fitted to the other cohorts."""
    from models.when.density import Examples, fit_density, save, simulated_examples
    from models.when.density_scores import report

    cohorts = {
        path.stem: load_cohort(path, options | {"usual": None, "app_opens": None})
        for path in events
    }
    if len(cohorts) < len(events):
        raise InputError("two of the files have one name; rename one")
    examples = {name: Examples.of(cohort) for name, cohort in cohorts.items()}
    if out:
        return save(
            fit_density([*examples.values(), *simulated_examples()], steps=steps), cohorts, out
        )
    for part in report(cohorts, examples, simulated_examples(), steps, ablate=ablate):
        click.echo(f"{part}\n")
