"""`import`: past brushings from a file, and taking them out again."""

from pathlib import Path

import click

from edge_agent.cli.common import FILE, date_order_option, json_option, show
from edge_agent.cli.home import device_clock, open_agent, pass_person, suggestion
from edge_agent.cli.wording import count
from edge_agent.config.home import PersonFolder
from edge_agent.routine.brushing import Account


@click.command("import")
@click.argument("file", type=FILE, required=False)
@click.option("--dry-run", is_flag=True, help="Say what it would do, and change nothing.")
@click.option("--undo", type=int, metavar="NUMBER", help="Take an import out again.")
@click.option("--list", "listing", is_flag=True, help="List the imports that can be undone.")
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
    **options: str | None,
) -> None:
    """Add past brushings.

    FILE is a CSV of timestamp and optionally duration_s, a Home Assistant history, or an Apple
    Health export.
    """
    from edge_agent.files.imports import read_import

    if bool(file) + (undo is not None) + listing != 1 or (dry_run and not file):
        raise click.UsageError("Give a FILE, perhaps with --dry-run; or --undo; or --list.")
    with open_agent(person) as agent:
        if undo is not None:
            change = agent.undo_import(undo)
            text = f"Removed {count(change.removed, 'brushing')}, and put back {change.changed:,}."
            return show(as_json, change._asdict(), text)
        if not file:
            known = agent.imports()
            lines = (
                f"{it.number}: {it.name}, {count(it.rows, 'row')}, {it.first:%F} to {it.last:%F}"
                for it in known
            )
            return show(as_json, [it._asdict() for it in known], "\n".join(lines) or "No imports.")
        rows = read_import(file, agent.config.zone, device_clock().read().now, **options)
        accounts = [Account(it, it.start.tzinfo is agent.config.zone) for it in rows]
        done = agent.import_brushings(accounts, click.format_filename(file, True), dry_run)
    text = f"{'Would add' if dry_run else 'Added'} {count(done.added, 'brushing')}; "
    text += f"{done.changed:,} changed; " * bool(done.changed)
    text += f"{done.already_logged:,} already in the log."
    if done.number:
        text += f"\n`{suggestion(person, f'import --undo {done.number}')}` takes this back."
    show(as_json, done._asdict(), text)
