"""`add`, `correct`, `delete`, `people` and `erase`: putting the record right."""

import sys
from contextlib import suppress
from datetime import timedelta

import click

from edge_agent.cli.common import date_order_option, json_option, show, typed_time
from edge_agent.cli.home import device_clock, named_person, open_agent, pass_person
from edge_agent.config.home import Home, PersonFolder
from edge_agent.errors import ConfigError, DeliveryError, InputError, StoreError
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


@click.command()
@json_option
@click.pass_obj
def people(home: Home, as_json: bool) -> None:
    """List the people on this device. `init --person NAME` adds one."""
    everyone = home.everyone()
    rows = [{"name": it.name or None, "folder": str(it.folder)} for it in everyone]
    unnamed = "(no name; give one with `edge-agent init --name NAME`)"
    show(as_json, rows, "\n".join(it.name or unnamed for it in everyone) or "Nobody is set up yet.")


@click.command()
@click.option("--yes", is_flag=True, help="Do not ask first.")
@pass_person
@click.pass_obj
def erase(home: Home, person: PersonFolder, yes: bool) -> None:
    """Erase a person for good: their settings, log and backups."""
    from edge_agent.service.owners import disown

    if not person.config_path.exists():
        person.config()  # says that nobody is there
    if len(home.everyone()) > 1 and person.name and not named_person():
        raise InputError("several people are set up here; say who with --person")
    who = person.name or f"the person in {person.folder}"
    if not yes:
        if not sys.stdin.isatty():
            raise InputError(f"erasing {who} cannot be undone; add --yes to go ahead")
        click.confirm(f"Erase {who} for good?", abort=True)
    disown(home, person)
    _leave_home_assistant(person)
    person.erase()
    click.echo(f"Erased {who}.")


def _seconds(duration: str | None) -> float | None:
    from edge_agent.files.numbers import parse_seconds

    try:
        return parse_seconds(duration or "")
    except ValueError as error:
        raise InputError(f"the duration {duration!r} {error}") from None


def _leave_home_assistant(person: PersonFolder) -> None:
    import asyncio

    from edge_agent.notify.base import attempt
    from edge_agent.notify.home_assistant import retract

    with suppress(ConfigError, StoreError), open_agent(person) as agent:
        try:
            if url := agent.config.mqtt_url:
                asyncio.run(attempt(retract(url, agent.identifier())))
        except DeliveryError as error:
            click.echo(f"The MQTT broker still holds their last state ({error}).", err=True)
