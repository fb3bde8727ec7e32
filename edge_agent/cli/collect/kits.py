"""`collect swap`, `kits`, `conflicts` and `settle`: participants who have had several kits."""

from datetime import date
from typing import Any

import click

from edge_agent.cli.collect.common import (
    acting,
    acting_options,
    database_option,
    day_option,
    open_archive,
)
from edge_agent.cli.collect.tokens import show_tokens
from edge_agent.cli.common import json_option, show
from edge_agent.cli.wording import count
from edge_agent.routine.periods import day_windows, window_name

_NUMBER = click.IntRange(1)


@click.command()
@click.argument("name")
@day_option("--on", "The day on which the new kit takes over. Default: today.")
@click.option("--kit", type=_NUMBER, help="Date the swap to a kit that `collect kits` lists.")
@click.option("--undo", is_flag=True, help="Cancel a swap whose kit has not been heard.")
@acting_options
@json_option
def swap(name: str, on: date | None, kit: int | None, undo: bool, as_json: bool) -> None:
    """Issue a token for a replacement kit. The old kit can still send what it logged before."""
    if kit and not on:
        raise click.UsageError("With --kit, give the day with --on.")
    if undo and on:
        raise click.UsageError("Give --undo alone.")
    day = on or date.today()
    with acting() as coordinator:
        if undo:
            coordinator.undo_swap(name)
            return show(as_json, {}, f"Cancelled the swap. The old kit serves {name} again.")
        if kit:
            coordinator.date_swap(name, kit, day)
            return show(as_json, {}, f"Kit {kit} serves {name} from {day}.")
        token = coordinator.swap(name, day)
    click.echo(f"The kit with this token serves {name} from {day}.", err=True)
    show_tokens({name: token}, as_json)


@click.command()
@click.argument("name")
@database_option
@json_option
def kits(name: str, as_json: bool) -> None:
    """List a participant's kits, and when each served them."""
    with open_archive() as archive:
        from edge_agent.collector.reading import participant

        known = participant(archive, name).kits
    rows, lines = [], []
    for number, kit in enumerate(known, start=1):
        spells = [[it for it in kit.summaries if it in period] for period in kit.periods]
        served = [(window_name(own[0]), window_name(own[-1])) for own in spells if own]
        other = len(kit.summaries) - sum(map(len, spells))
        rows.append({"kit": number, "log": kit.log, "served": served, "left_out": other})
        when = " and ".join(f"from {first} to {last}" for first, last in served) or "at no time"
        left_out = f" Left out: {count(other, 'window')} from other times." * bool(other)
        lines.append(f"Kit {number} (log {kit.log}) served {when}.{left_out}")
    show(as_json, rows, "\n".join(lines) or "No kit has sent a summary.")


@click.command()
@database_option
@json_option
def conflicts(as_json: bool) -> None:
    """List the windows on which two kits disagree. Each is unavailable until it is settled."""
    with open_archive() as archive:
        from edge_agent.collector import reading

        found = reading.conflicts(archive)
    lines = [
        f"{it.participant}, {window_name(it.window)}: "
        + "; ".join(f"kit {number} says {_gist(own)}" for number, own in it.accounts.items())
        for it in found
    ]
    show(as_json, [it._asdict() for it in found], "\n".join(lines) or "There are none.")


@click.command()
@click.argument("name")
@day_option("--first", "Only from this day.")
@day_option("--last", "Only until this day.")
@click.option("--kit", type=_NUMBER, help="Believe this kit alone.")
@click.option("--neither", is_flag=True, help="Keep the rows unavailable.")
@acting_options
def settle(
    name: str, first: date | None, last: date | None, kit: int | None, neither: bool
) -> None:
    """Decide a participant's open conflicts. With --first or --last, settled ones too."""
    if bool(kit) == neither:
        raise click.UsageError("Give --kit NUMBER or --neither.")
    with acting() as coordinator:
        windows = day_windows(first, last) if first or last else None
        click.echo(f"Settled {count(coordinator.settle(name, windows, kit), 'conflict')}.")


def _gist(summary: dict[str, Any]) -> str:
    result = summary.get("decision", {}).get("result", "not planned")
    return f"{summary['outcome']}, reminder {result.replace('_', ' ')}"
