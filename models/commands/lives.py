"""The command for reminders as people receive them."""

import json
from pathlib import Path

import click

from edge_agent.cli.common import FILE, json_option, out_option, show
from models.commands.options import jobs_option, seed_option

_MEASURES = {
    "close": "Reminded in the 30 min before",
    "needless": "Needless follow-up",
    "caught": "Lapses caught",
    "unreminded": "Lapses with no reminder",
    "woken": "Nights with a sound",
}


@click.command()
@click.argument("lapses", type=FILE, required=False)
@click.option("--people", type=click.IntRange(1, 1000), default=32, show_default=True)
@out_option(help="Instead, fit the learned policy's prior to LAPSES, and write it here.")
@seed_option
@jobs_option
@json_option
def lives(
    lapses: Path | None, people: int, out: Path | None, seed: int, jobs: int | None, as_json: bool
) -> None:
    """Simulated lives through the real agent, beside a fixed alarm and the paper's rule.

    LAPSES holds real people's missed brushings, as participant,day,evening,duration_s rows.
    """
    from models.common.tables import table
    from models.lives.lapses import lapsing_prior, read_lapses
    from models.lives.scores import scores

    patterns = read_lapses(lapses) if lapses else []
    if out:
        if not patterns:
            raise click.UsageError("--out needs a LAPSES file.")
        prior = {
            name: it.round(6).tolist() for name, it in lapsing_prior(patterns)._asdict().items()
        }
        out.write_text(json.dumps(prior) + "\n")
        return click.echo(f"Wrote {out}.")
    rows = list(scores(people, patterns, seed, jobs))
    cells = [
        [
            row["life"],
            row["set_up"],
            *("" if row[it] is None else f"{row[it]:.1f}" for it in _MEASURES),
        ]
        for row in rows
    ]
    source = f"as in {lapses.name}" if lapses else "at random"
    title = f"{people} SIMULATED people in each life, who lapse {source}. In percent, from week 3."
    show(as_json, rows, f"{title}\n\n{table(cells, ['Life', 'Set-up', *_MEASURES.values()])}")
