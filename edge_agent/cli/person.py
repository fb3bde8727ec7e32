"""`run`, `status`, `log` and `import`: the person in the home folder."""

from datetime import UTC, datetime
from pathlib import Path

import click

from edge_agent.cli.common import (
    FILE,
    brushing_record,
    count,
    date_order_option,
    describe,
    echo_json,
    json_option,
    open_agent,
)
from edge_agent.home import Home
from edge_agent.routine.windows import part_of_day

_SHOWN_BY_DEFAULT = 20


@click.command()
@click.pass_obj
def run(home: Home) -> None:
    """Listen for the brush and send reminders, until stopped."""
    import logging

    from edge_agent.service.daemon import serve

    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("edge_agent").setLevel(logging.INFO)
    serve(home)


@click.command()
@json_option
@click.pass_obj
def status(home: Home, as_json: bool) -> None:
    """Say when the next reminder is, and why."""
    with open_agent(home) as agent:
        upcoming = agent.upcoming(datetime.now(UTC))
        models = agent.models()
        brushes, last, listened = agent.brushes(), agent.brushings(last=1), agent.listened_until()
        listened = listened and listened.astimezone(agent.config.zone).replace(microsecond=0)
    reminder = upcoming.reminder
    if as_json:
        return echo_json(
            {
                "next_reminder": reminder.at,
                "window": part_of_day(reminder.window),
                "silent": reminder.silent,
                "probability": upcoming.probability,
                "provisional": upcoming.provisional,
                "reason": upcoming.decision.reason,
                "why": upcoming.why,
                "inputs": upcoming.decision.inputs,
                "last_brushing": last[0].start if last else None,
                "listened_until": listened,
                "brushes": brushes,
                **models._asdict(),
            }
        )
    notes = [
        part_of_day(reminder.window),
        "silent" if reminder.silent else None,
        f"sent with probability {upcoming.probability:g}" if upcoming.probability < 1 else None,
        "may still move" if upcoming.provisional else None,
    ]
    click.echo(f"Next reminder: {reminder.at:%a %d %b %H:%M} ({', '.join(filter(None, notes))})")
    click.echo(f"Why:           {upcoming.why}")
    brushed = f"{last[0].start:%a %d %b %Y %H:%M}, {describe(last[0])}" if last else "none yet"
    click.echo(f"Last brushing: {brushed}")
    problem = models.network_problem
    network = f"the network is not running ({problem})" if problem else "the network is running"
    click.echo(f"Forecaster:    {models.forecaster}, bundle {models.bundle_version}; {network}")
    click.echo(f"Brush:         {', '.join(brushes) or 'none; run `edge-agent pair`'}")
    heard = f"{listened:%a %d %b %Y %H:%M}" if listened else "nothing logged yet"
    click.echo(f"Listened to:   {heard} (`edge-agent run` saves this every half hour)")


@click.command()
@click.option("--last", type=click.IntRange(1, 10**9), help="How many; JSON has all by default.")
@json_option
@click.pass_obj
def log(home: Home, last: int | None, as_json: bool) -> None:
    """List the brushings, oldest first."""
    with open_agent(home) as agent:
        brushings = agent.brushings(last or (None if as_json else _SHOWN_BY_DEFAULT))
    if as_json:
        return echo_json([{"start": each.start, **brushing_record(each)} for each in brushings])
    if not last and len(brushings) == _SHOWN_BY_DEFAULT:
        click.echo(f"The last {_SHOWN_BY_DEFAULT}; see more with --last N.")
    lines = [f"{each.start:%a %Y-%m-%d %H:%M}  {describe(each)}" for each in brushings]
    click.echo("\n".join(lines) or "No brushings yet.")


@click.command("import")
@click.argument("file", type=FILE)
@date_order_option
@click.option("--participant", help="Whose rows to take, if the file holds several people's.")
@json_option
@click.pass_obj
def import_(
    home: Home, file: Path, date_order: str | None, participant: str | None, as_json: bool
) -> None:
    """Add past brushings from a CSV: timestamp, and optionally duration_s."""
    from edge_agent.files.events import read_brushings

    with open_agent(home) as agent:
        rows = read_brushings(file, agent.config.zone, datetime.now(UTC), date_order, participant)
        added = agent.add_brushings(rows)
    if as_json:
        return echo_json({"added": added, "already_logged": len(rows) - added})
    click.echo(f"Added {count(added, 'brushing')}; {len(rows) - added:,} already in the log.")
