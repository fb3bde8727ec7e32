"""`collect enrol`, `participants`, `withdraw` and `erase`: who is in the study."""

import sys
from datetime import date
from pathlib import Path
from typing import Any

import click

from edge_agent.cli.collect.common import (
    acting,
    acting_options,
    database_option,
    day_option,
    open_archive,
)
from edge_agent.cli.common import FILE, date_order_option, json_option, show
from edge_agent.cli.wording import count
from edge_agent.errors import InputError

_DATES = ("consent", "start", "end")


@click.command()
@click.argument("names", nargs=-1)
@click.option("--roster", type=FILE, help="CSV: participant, consent, start, end and withdrawn.")
@day_option("--consent", "When they consented.")
@day_option("--start", "Their first day. Default: the day of consent.")
@day_option("--end", "Their last day.")
@click.option("--clear", type=click.Choice(_DATES), multiple=True, help="Remove that date.")
@date_order_option
@acting_options
@json_option
def enrol(
    names: tuple[str, ...],
    roster: Path | None,
    clear: tuple[str, ...],
    date_order: str | None,
    as_json: bool,
    **days: date | None,
) -> None:
    """Add participants, or change their dates. Nothing outside those dates is taken in."""
    given = dict.fromkeys(clear) | {name: day for name, day in days.items() if day}
    if bool(roster) == bool(names) or (roster and given):
        raise click.UsageError("Give names with their dates, or else --roster.")
    with acting(create=True) as coordinator:
        from edge_agent.collector.roster import read_roster

        people = read_roster(roster, date_order) if roster else dict.fromkeys(names, given)
        result = coordinator.enrol(people)
    new, changed, unchanged = map(len, result)
    text = f"Enrolled {count(new, 'participant')}; {changed:,} changed and {unchanged:,} unchanged."
    if roster:  # so that a column which was not recognised is noticed
        read = dict.fromkeys(name for dates in people.values() for name in dates)
        text += f" Dates read: {', '.join(read)}."
    show(as_json, result._asdict(), text)


@click.command()
@database_option
@json_option
def participants(as_json: bool) -> None:
    """List the participants, with their dates."""
    with open_archive() as archive:
        from edge_agent.collector.reading import standings

        everyone, today = standings(archive), date.today()
    rows: list[dict[str, Any]] = [
        {"participant": it.participant, "status": it.status(today)}
        | {name: getattr(it, name) for name in (*_DATES, "withdrawn")}
        for it in everyone
    ]
    lines = (
        f"{row['participant']:12}  {row['status'].replace('_', ' '):11}  "
        + ", ".join(f"{name} {row[name]}" for name in (*_DATES, "withdrawn") if row[name])
        for row in rows
    )
    show(as_json, rows, "\n".join(map(str.rstrip, lines)) or "Nobody is enrolled.")


@click.command()
@click.argument("name")
@day_option("--on", "Their first day out of the study. Default: today.")
@click.option("--undo", is_flag=True, help="Take them back into the study.")
@acting_options
def withdraw(name: str, on: date | None, undo: bool) -> None:
    """Take in and export nothing of theirs from a day on. Earlier data stays."""
    if on and undo:
        raise click.UsageError("Give --on or --undo, not both.")
    with acting() as coordinator:
        if undo:
            coordinator.reinstate(name)
            return click.echo(f"{name} is not withdrawn. Their kit learns it at its next sync.")
        day = coordinator.withdraw(name, on)
    click.echo(f"{name} is withdrawn from {day}. Their kit stops randomising at its next sync.")


@click.command()
@click.argument("name")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@acting_options
def erase(name: str, yes: bool) -> None:
    """Erase all that the receiver holds of a participant, for good."""
    with acting() as coordinator:
        from edge_agent.collector.reading import participant

        windows = participant(coordinator.archive, name).windows
        held = f"{name} and their {count(len(windows), 'window')}"
        if not yes:
            if not sys.stdin.isatty():
                raise InputError(f"erasing {held} cannot be undone; add --yes to go ahead")
            click.confirm(f"Erase {held} for good?", abort=True)
        coordinator.erase(name)
    click.echo(f"Erased {held}. Any backup, export or file of theirs is yours to delete.")
