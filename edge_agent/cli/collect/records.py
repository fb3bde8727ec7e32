"""`collect import`, `missing`, `log` and `dictionary`: the study's record."""

from datetime import UTC, date, datetime
from pathlib import Path

import click

from edge_agent.cli.collect.common import (
    acting,
    acting_options,
    database_option,
    day_option,
    open_archive,
)
from edge_agent.cli.common import FILE, json_option, show
from edge_agent.cli.wording import count
from edge_agent.errors import EdgeAgentError


@click.command("import")
@click.argument("file", type=FILE)
@click.option("--participant", help="Whose it is. Default: what the file says.")
@acting_options
@json_option
def import_(file: Path, participant: str | None, as_json: bool) -> None:
    """Take in a file from `sync --out`."""
    with acting(create=True) as coordinator:
        from edge_agent.collector.offline_import import import_file

        result = import_file(coordinator.archive, file, participant, coordinator.by)
    text = f"Took in {count(result.summaries, 'window')} for {result.participant}."
    if result.left_out:
        text += f" Left out {result.left_out:,} from outside their time in the study."
    show(as_json, result._asdict(), text)
    if result.refused:
        raise EdgeAgentError(f"{len(result.refused)} more were refused ({result.refused[0]})")


@click.command()
@click.argument("name")
@day_option("--first", "The first such day.", required=True)
@day_option("--last", "The last such day.", required=True)
@click.option("--reason", help="Such as a broken brush.")
@click.option("--undo", is_flag=True, help="Trust those days again.")
@acting_options
def missing(name: str, first: date, last: date, reason: str | None, undo: bool) -> None:
    """Mark days whose outcomes cannot be trusted. Their rows become unavailable, never missed."""
    if (reason is not None) == undo:
        raise click.UsageError("Give --reason or --undo.")
    with acting() as coordinator:
        coordinator.mark_missing(name, first, last, reason)
    days = count((last - first).days + 1, "day")
    click.echo(f"Marked {days} of {name} as {'not ' * undo}missing, from {first} to {last}.")


@click.command()
@click.argument("name", required=False)
@database_option
@json_option
def log(name: str | None, as_json: bool) -> None:
    """List what was done to the study, or to one participant, and by whom."""
    with open_archive() as archive:
        from edge_agent.collector.reading import action_log, participant

        actions = participant(archive, name).actions if name else action_log(archive)
    times = [datetime.fromtimestamp(it.at, UTC) for it in actions]
    rows = [it._asdict() | {"at": at} for it, at in zip(actions, times, strict=True)]
    lines = [
        f"{at:%Y-%m-%d %H:%M} UTC  {it.by}: {it.describe()}"
        for it, at in zip(actions, times, strict=True)
    ]
    show(as_json, rows, "\n".join(lines) or "Nothing has been done.")


@click.command()
def dictionary() -> None:
    """Print what each column of the exported tables means, as CSV."""
    from edge_agent.report import trial_table

    click.echo(trial_table.dictionary(), nl=False)
