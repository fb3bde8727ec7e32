"""`set`, `notify`, `pause` and `resume`: how and when reminders reach a person."""

import re
import sys
from contextlib import redirect_stdout
from datetime import date, timedelta

import click

from edge_agent.cli.changes import describe_changes
from edge_agent.cli.common import json_option, show
from edge_agent.cli.home import device_clock, open_agent, pass_person, suggestion, today_for, whom
from edge_agent.config import SECRETS, Config
from edge_agent.config.checks import check_day, setting_name
from edge_agent.config.home import PersonFolder
from edge_agent.config.pauses import Pause
from edge_agent.errors import DeliveryError, InputError

_ELSEWHERE = {
    "bundle": "edge-agent bundle FOLDER",
    "name": "edge-agent init --name NAME",
    "routines": "edge-agent routine",
    "pauses": "edge-agent pause",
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
    person.check_set_up()
    name = setting_name(key)
    if not (default and name in person.settings()):  # a misspelt one can be removed
        Config.check_names([name])
    if name in _ELSEWHERE:
        raise InputError(f"set {name} with `{_ELSEWHERE[name]}`")
    if default and values:
        raise click.UsageError("Give a value or --default, not both.")
    if name != "notify_command" and any(re.match("--[a-z]", value) for value in values):
        raise click.UsageError("The only options are --default and --person.")
    if not values and not default:
        values = (click.prompt(name, hide_input=name in SECRETS),)
    is_list = len(values) > 1 and getattr(Config, name, None) == ()
    changes = person.configure({name: None if default else values if is_list else " ".join(values)})
    click.echo(describe_changes(person, changes))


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

    with open_agent(person, only_reading=True) as agent:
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
    start = check_day("--from", first) if first else today
    end = start + timedelta(days - 1) if days else check_day("--until", until)
    if end < today:
        raise InputError(f"{end} has passed; check the date")
    if end < start:
        raise InputError(f"{end} is before {start}; check the dates")
    person.pause(booked := Pause(start, end), today)
    click.echo(f"No reminders{whom(person)} {booked}.")
    for other in person.config().coming_pauses(today):
        if other != booked:
            click.echo(f"Also paused {other}.")


@click.command()
@click.option("--cancel", metavar="YYYY-MM-DD", help="Instead, the pause that includes this day.")
@click.option("--all", "everything", is_flag=True, help="Also cancel every pause that is booked.")
@pass_person
def resume(person: PersonFolder, cancel: str | None, everything: bool) -> None:
    """End today's pause early. One that is booked for later stays."""
    if cancel and everything:
        raise click.UsageError("Give --cancel or --all, not both.")
    today = today_for(person.config())
    day = check_day("--cancel", cancel) if cancel else today
    ended = person.resume(today, Pause(day, date.max if everything else day))
    if cancel and not ended:
        raise InputError(f"no coming pause includes {day}; `edge-agent status` lists them")
    for each in ended:
        click.echo(f"{'Cancelled' if each.first > today else 'Ended'} the pause {each}.")
    left = person.config().coming_pauses(today)
    if any(each.covers(today) for each in left):
        click.echo(f"Reminders are still paused{whom(person)}.")
    else:
        click.echo(f"Reminders are on{whom(person)}{'' if ended else ', as they were'}.")
    for each in left:
        undo = suggestion(person, f"resume --cancel {each.last}")
        click.echo(f"Still booked: a pause {each}. `{undo}` cancels it.")
