"""`set`, `notify`, `pause` and `resume`: how and when reminders reach a person."""

import sys
from contextlib import redirect_stdout
from dataclasses import fields
from datetime import timedelta

import click

from edge_agent.cli.common import json_option, show
from edge_agent.cli.home import device_clock, open_agent, pass_person, today_for
from edge_agent.config import Config
from edge_agent.config.checks import check_setting, setting_name
from edge_agent.config.home import PersonFolder
from edge_agent.errors import DeliveryError, InputError

_ELSEWHERE = {
    "bundle": "edge-agent bundle FOLDER",
    "name": "edge-agent init --name NAME",
    "routines": "edge-agent routine",
}


@click.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("key")
@click.argument("values", nargs=-1)
@click.option("--default", is_flag=True, help="Remove the setting.")
@pass_person
def set_(person: PersonFolder, key: str, values: tuple[str, ...], default: bool) -> None:
    """Change a setting. A list takes several VALUES.

    With none it asks, which keeps a secret out of the shell's history.
    """
    person.config()
    Config.check_names([name := setting_name(key)])
    if name in _ELSEWHERE:
        raise InputError(f"set {name} with `{_ELSEWHERE[name]}`")
    if not values and not default:
        secret = any(each.name == name and not each.repr for each in fields(Config))
        values = (click.prompt(name, hide_input=secret),)
    person.configure({name: None if default else values[0] if len(values) == 1 else values})
    click.echo(f"Saved {name}.")


@click.command()
@click.option("--silent", is_flag=True, help="Send it as it would go at night.")
@json_option
@pass_person
def notify(person: PersonFolder, silent: bool, as_json: bool) -> None:
    """Send a test reminder through each notifier. It exits with 1 if any fails."""
    import asyncio

    from edge_agent.decide.decision import Reminder
    from edge_agent.decide.wording import message_for
    from edge_agent.notify.base import Notifier, attempt
    from edge_agent.notify.notifiers import notifiers

    with open_agent(person) as agent:
        by_name = notifiers(agent.config, agent.identifier())
        now = device_clock().read().now.astimezone(agent.config.zone)
        reminder = Reminder(
            0, now, *message_for(agent.config.calendar.locate(now)[0], agent.config, None), silent
        )

    async def try_one(notifier: Notifier) -> str:
        if silent and not notifier.can_be_silent:
            return "would wait, as it cannot be silent"
        try:
            await attempt(notifier.send(reminder))
        except DeliveryError as error:
            return f"failed: {error}"
        return "delivered"

    async def try_all() -> list[str]:
        return await asyncio.gather(*map(try_one, by_name.values()))

    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        results = dict(zip(by_name, asyncio.run(try_all()), strict=True))
    show(as_json, results, "\n".join(f"{name}: {result}" for name, result in results.items()))
    if any(result.startswith("failed") for result in results.values()):
        raise click.exceptions.Exit(1)


@click.command()
@click.option("--until", metavar="YYYY-MM-DD", help="The last day with no reminders.")
@click.option("--days", type=click.IntRange(1, 3660), help="Or how many days, counting the first.")
@click.option("--from", "first", metavar="YYYY-MM-DD", help="The first such day. Default: today.")
@pass_person
def pause(person: PersonFolder, until: str | None, days: int | None, first: str | None) -> None:
    """Send no reminders during a holiday. Brushings are still logged."""
    if bool(until) == bool(days):
        raise click.UsageError("Give either --until or --days.")
    today = today_for(person.config())
    start = check_setting("pause_from", first) if first else today
    end = start + timedelta(days - 1) if days else check_setting("pause_until", until)
    if end < today:
        raise InputError(f"{end} has passed; check the date")
    person.configure({"pause_from": start, "pause_until": end})
    click.echo(f"No reminders from {start:%a %d %b} to the end of {end:%a %d %b %Y}.")


@click.command()
@pass_person
def resume(person: PersonFolder) -> None:
    """End a pause early."""
    person.config()
    person.configure({"pause_from": None, "pause_until": None})
    click.echo("Reminders are on.")
