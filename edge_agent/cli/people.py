"""`people` and `erase`: who is on this device."""

import sys
from contextlib import suppress

import click

from edge_agent.cli.common import json_option, show
from edge_agent.cli.home import named_person, open_agent, pass_person, suggestion
from edge_agent.config.home import Home, PersonFolder
from edge_agent.errors import DeliveryError, EdgeAgentError, InputError

_MOST_LISTED = 10


@click.command()
@json_option
@click.pass_obj
def people(home: Home, as_json: bool) -> None:
    """List the people on this device. `init --person NAME` adds one."""
    everyone = home.everyone()
    rows = [{"name": it.name or None, "folder": str(it.folder)} for it in everyone]
    unnamed = f"(no name; give one with `{suggestion(home, 'init --name NAME')}`)"
    show(as_json, rows, "\n".join(it.name or unnamed for it in everyone) or "Nobody is set up yet.")


@click.command()
@click.option("--yes", is_flag=True, help="Do not ask first.")
@pass_person
@click.pass_obj
def erase(home: Home, person: PersonFolder, yes: bool) -> None:
    """Erase a person for good: their settings, log and backups."""
    from edge_agent.service.owners import erase_person

    person.check_set_up()
    if len(home.everyone()) > 1 and person.name and not named_person():
        raise InputError("several people are set up here; say who with --person")
    name = person.name
    who = name or f"the person in {person.folder}"
    if not yes:
        if not sys.stdin.isatty():
            raise InputError(f"erasing {who} cannot be undone; add --yes to go ahead")
        click.confirm(f"Erase {who} for good?", abort=True)
    with person.editing():
        if person.name != name:
            raise InputError(f"{who} was replaced in the meantime, so nothing was erased")
        device = _home_assistant_device(person)
        left = erase_person(person)
    click.echo(f"Erased {who}: their settings, log and backups.")
    for path in left[:_MOST_LISTED]:
        click.echo(f"Left {path}, which is not among the agent's own files.")
    if left[_MOST_LISTED:]:
        click.echo(f"Left {len(left) - _MOST_LISTED:,} more.")
    if device:
        _leave_home_assistant(*device)


def _home_assistant_device(person: PersonFolder) -> tuple[str, str] | None:
    """The broker's URL and the log's identifier."""
    with suppress(EdgeAgentError):
        if url := person.config().mqtt_url:
            with open_agent(person, only_reading=True) as agent:
                return url, agent.identifier()
    return None


def _leave_home_assistant(url: str, identifier: str) -> None:
    import asyncio

    from edge_agent.notify.base import attempt
    from edge_agent.notify.home_assistant import retract

    try:
        asyncio.run(attempt(retract(url, identifier)))
    except DeliveryError as error:
        click.echo(f"The MQTT broker still holds their last state ({error}).", err=True)
