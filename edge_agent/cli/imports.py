"""`import`: past brushings from a file, and taking them out again."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edge_agent.cli.common import FILE, date_order_option, json_option, show
from edge_agent.cli.home import device_clock, open_agent, pass_person, suggestion
from edge_agent.cli.wording import count, log_line
from edge_agent.config.home import PersonFolder
from edge_agent.routine.brushing import Brushing

if TYPE_CHECKING:
    from edge_agent.files.reading import Reading

_SHOWN = 5  # brushings, in a dry run


@click.command("import")
@click.argument("file", type=FILE, required=False)
@click.option("--dry-run", is_flag=True, help="Show what it would add, and change nothing.")
@click.option("--undo", type=int, metavar="NUMBER", help="Take an import out again.")
@click.option("--list", "listing", is_flag=True, help="List the imports that can be undone.")
@click.option(
    "--activity",
    metavar="NAME",
    multiple=True,
    help="What the table calls brushing. It can be repeated.",
)
@click.option("--column", metavar="TITLE", help="The column that records brushing, among others.")
@click.option("--all-rows", is_flag=True, help="The table is about nothing but brushing.")
@click.option(
    "--unit",
    type=click.Choice(["s", "min", "ms", "h"], case_sensitive=False),
    help="The unit of a table's durations.",
)
@date_order_option
@click.option("--participant", help="Whose rows to take, if the file holds several people's.")
@click.option("--entity", help="Which brush, if a Home Assistant history holds several.")
@json_option
@pass_person
def import_(
    person: PersonFolder,
    file: Path | None,
    dry_run: bool,
    undo: int | None,
    listing: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Add past brushings.

    FILE is a CSV from a spreadsheet or a tracker, a Home Assistant history, or an Apple Health
    export. The simplest CSV has the columns timestamp and duration_s.
    """
    if bool(file) + (undo is not None) + listing != 1 or (dry_run and not file):
        raise click.UsageError("Give a FILE, perhaps with --dry-run; or --undo; or --list.")
    if file:
        show(as_json, *_take(person, file, dry_run, options))
    elif undo is not None:
        show(as_json, *_undo(person, undo))
    else:
        show(as_json, *_list(person))


def _take(
    person: PersonFolder, file: Path, dry_run: bool, options: dict[str, Any]
) -> tuple[object, str]:
    from edge_agent.files.imports import examine

    name = click.format_filename(file, shorten=True)
    with open_agent(person) as agent:
        zone = agent.config.zone
        reading = examine(file, zone, device_clock().read().now, **options)
        done = agent.import_brushings(reading.accounts, name, dry_run)
    brushings = sorted((it.brushing for it in reading.accounts), key=lambda it: it.start)
    first, last = (it.start.astimezone(zone) for it in (brushings[0], brushings[-1]))
    lines = [f"Read {name}:", *(f"  {line}" for line in _how_read(reading, zone))]
    period = f"from {first:%F} to {last:%F}" if first.date() < last.date() else f"on {first:%F}"
    lines.append(f"Found {count(len(brushings), 'brushing')}, {period}{':' if dry_run else '.'}")
    if dry_run:
        lines += (f"  {line}" for line in _first_few(brushings, zone))
    outcome = f"{'Would add' if dry_run else 'Added'} {count(done.added, 'brushing')}; "
    outcome += f"{done.changed:,} {'would change' if dry_run else 'changed'}; " * bool(done.changed)
    outcome += f"{done.already_logged:,} already in the log"
    lines.append(f"{outcome}{' or repeated in the file' * bool(done.already_logged)}.")
    if dry_run:
        lines.append("Nothing was saved, as this was a dry run.")
    elif done.number:
        lines.append(f"`{suggestion(person, f'import --undo {done.number}')}` takes this back.")
    found = {"first": first, "last": last, "read_as": reading.read_as, "left_out": reading.left_out}
    return done._asdict() | found, "\n".join(lines)


def _how_read(reading: "Reading", zone: tzinfo) -> Iterator[str]:
    yield from reading.read_as
    if assumed := sum(it.zone_assumed for it in reading.accounts):
        which = "the times" if assumed == len(reading.accounts) else count(assumed, "time")
        yield f"no time zone for {which}, so {zone} is assumed"
    for reason, rows in reading.left_out.items():
        yield f"left out {count(rows, 'row')} {reason}"


def _first_few(brushings: list[Brushing], zone: tzinfo) -> Iterator[str]:
    for brushing in brushings[:_SHOWN]:
        yield log_line(replace(brushing, start=brushing.start.astimezone(zone)))
    if len(brushings) > _SHOWN:
        yield f"and {len(brushings) - _SHOWN:,} more"


def _undo(person: PersonFolder, number: int) -> tuple[object, str]:
    with open_agent(person) as agent:
        change = agent.undo_import(number)
    text = f"Undid import {number}: removed {count(change.removed, 'brushing')}"
    if restored := change.changed + change.added:
        text += f", and put {restored:,} back as before"
    return change._asdict(), f"{text}."


def _list(person: PersonFolder) -> tuple[object, str]:
    with open_agent(person) as agent:
        known = agent.imports()
    lines = (
        f"{it.number}: {it.name}, {count(it.rows, 'row')}, {it.first:%F} to {it.last:%F}"
        for it in known
    )
    return [it._asdict() for it in known], "\n".join(lines) or "No imports."
