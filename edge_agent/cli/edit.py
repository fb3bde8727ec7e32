"""`add`, `correct` and `delete`: putting the record right."""

from datetime import timedelta

import click

from edge_agent.cli.common import date_order_option, typed_time
from edge_agent.cli.home import device_clock, open_agent, pass_person
from edge_agent.config.home import PersonFolder
from edge_agent.errors import InputError
from edge_agent.routine.brushing import Brushing


@click.command()
@click.argument("time", nargs=-1)
@click.option("--duration", metavar="SECONDS", help="How long it was, or m:ss.")
@date_order_option
@pass_person
def add(
    person: PersonFolder, time: tuple[str, ...], duration: str | None, date_order: str | None
) -> None:
    """Log a brushing that has just ended, or that began at TIME, such as 22:05."""
    from edge_agent.files.events import CLOCK_SLACK, check_past
    from edge_agent.files.timestamps import TIME_ALONE

    duration_s, text = _seconds(duration), " ".join(time)
    with open_agent(person) as agent:
        now = device_clock().read().now.astimezone(agent.config.zone)
        Brushing(now, duration_s)  # checks the duration
        start = now - timedelta(seconds=duration_s or 0)
        if text:
            start = typed_time(text, agent.config.zone, date_order, day=now)
            start -= timedelta(days=bool(TIME_ALONE.fullmatch(text)) and start > now + CLOCK_SLACK)
        try:
            check_past(start, now)
        except ValueError as error:
            raise InputError(f"{text} {error}") from None
        new = agent.add_brushing(start, duration_s)
    click.echo(f"{'Logged' if new else 'Already logged:'} {start:%a %Y-%m-%d %H:%M}.")


@click.command()
@click.argument("time", nargs=-1, required=True)
@click.option("--start", metavar="TIME", help="When it really began.")
@click.option("--duration", metavar="SECONDS", help="How long it really was, or m:ss.")
@click.option("--undo", is_flag=True, help="Take back a correction or a deletion.")
@date_order_option
@pass_person
def correct(
    person: PersonFolder,
    time: tuple[str, ...],
    start: str | None,
    duration: str | None,
    undo: bool,
    date_order: str | None,
) -> None:
    """Change the brushing that `log` shows at TIME, such as 2025-03-14 22:05."""
    if undo == bool(start or duration):
        raise click.UsageError("Give --start, --duration or both; or else --undo.")
    with open_agent(person) as agent:
        zone = agent.config.zone
        at = typed_time(" ".join(time), zone, date_order)
        if undo:
            agent.revert_brushing(at)
            return click.echo("Put back as it was logged.")
        real_start = typed_time(start, zone, date_order, day=at) if start else None
        agent.correct_brushing(at, real_start, _seconds(duration))
    click.echo("Corrected.")


@click.command()
@click.argument("time", nargs=-1, required=True)
@date_order_option
@pass_person
def delete(person: PersonFolder, time: tuple[str, ...], date_order: str | None) -> None:
    """Delete the brushing that `log` shows at TIME, such as 2025-03-14 22:05."""
    with open_agent(person) as agent:
        at = typed_time(" ".join(time), agent.config.zone, date_order)
        agent.delete_brushing(at)
    click.echo(f"Deleted. `edge-agent correct {at:%Y-%m-%d %H:%M} --undo` puts it back.")


def _seconds(duration: str | None) -> float | None:
    from edge_agent.files.numbers import parse_seconds

    try:
        return parse_seconds(duration or "")
    except ValueError as error:
        raise InputError(f"the duration {duration!r} {error}") from None
