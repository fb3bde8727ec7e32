"""Commands for the receptivity paper: whether to remind."""

from pathlib import Path
from typing import Any

import click

from edge_agent.cli.common import FILE, FOLDER, date_order_option, echo_json, json_option
from models.commands.options import jobs_option, seed_option, some_of
from models.fogg.experiment import RUNS, SLOW_RUNS, STRATEGIES, experiment, scores
from models.fogg.patients import CONDITIONS


@click.command()
@click.option(
    "--condition",
    "conditions",
    metavar="|".join(CONDITIONS),
    default=",".join(CONDITIONS),
    callback=some_of(list(CONDITIONS)),
    help="Default: each in turn.",
)
@click.option(
    "--strategies", default=",".join(STRATEGIES), show_default=True, callback=some_of(STRATEGIES)
)
@click.option(
    "--runs",
    type=click.IntRange(1, 20_000),
    help=f"Default: {RUNS}, but {SLOW_RUNS} for the forests and reinforcement learning.",
)
@click.option("--sticky/--no-sticky", default=True, help="A walk goes on until a prompt fails.")
@click.option("--figures", type=FOLDER, help="Draw the paper's three figures here.")
@jobs_option
@seed_option
@json_option
def receptivity(figures: Path | None, as_json: bool, **options: Any) -> None:
    """Prompt strategies on the Fogg simulator's patient, over eight weeks."""
    results = experiment(**options)
    rows = [
        {"condition": condition, "strategy": strategy, **scores(days)}
        for (condition, strategy), days in results.items()
    ]
    if as_json:
        echo_json(rows)
    else:
        from models.fogg.tables import receptivity_table

        click.echo(receptivity_table(rows, beside_reference=options["sticky"]))
    if figures:
        from models.fogg.figures import draw_figures

        draw_figures(results, figures)


@click.command()
@click.option("--people", type=click.IntRange(3, 2000), default=300, show_default=True)
@click.option("--days", type=click.IntRange(7, 730), default=70, show_default=True)
@seed_option
@json_option
def backoff(people: int, days: int, seed: int, as_json: bool) -> None:
    """The learned policy on simulated brushers who respond, ignore or habituate."""
    from edge_agent.decide.whether.receptivity import shipped_prior
    from models.common.tables import table
    from models.whether.brushers import Brushers, comparison

    brushers = Brushers.drawn(people, 6, seed)
    rows = list(comparison(brushers, shipped_prior(), days, seed + 1))
    if as_json:
        return echo_json(rows)
    always = {row["people"]: row for row in rows if row["policy"] == "always"}

    def cell(row: dict[str, Any], name: str) -> str:
        whole = always[row["people"]][name]
        return f"{row[name]:.3f}" + (f" ({row[name] / whole:.0%})" if whole > 0 else "")

    names = "reminders_per_day", "extra_brushings_per_day"
    cells = [[row["policy"], row["people"], *(cell(row, name) for name in names)] for row in rows]
    click.echo(f"{people} SIMULATED people over {days} days. In brackets: the share of always.\n")
    click.echo(table(cells, ["Policy", "People", "Reminders a day", "Extra brushings a day"]))


@click.command()
@click.argument("trial", type=FILE)
@click.option(
    "--probability",
    type=click.FloatRange(0.01, 0.99),
    default=0.6,
    show_default=True,
    help="The trial's chance of sending.",
)
@date_order_option
@json_option
def heartsteps(trial: Path, probability: float, date_order: str | None, as_json: bool) -> None:
    """The learned policy's gain on a trial laid out like HeartSteps, estimated off-policy."""
    from models.common.tables import table
    from models.whether.heartsteps import estimates, read_trial

    people = read_trial(trial, date_order)
    rows = list(estimates(people, probability))
    if as_json:
        return echo_json(rows)
    cells = []
    for row in rows:
        low, high = row["interval"]
        verdict = "a gain" if low > 0 else "a loss" if high < 0 else "no detectable gain"
        steps = f"{row['steps']:+.0f} ({low:+.0f} to {high:+.0f})"
        cells.append([row["policy"], f"{row['sent_share']:.0%}", row["against"], steps, verdict])
    click.echo(f"{len(people)} people and {rows[0]['points']:,} available decision points.\n")
    click.echo(table(cells, ["Policy", "Sends", "Against", "Steps in 24 h (95% interval)", ""]))
