"""`people` and `erase`: who is on this device."""

import sys
from contextlib import suppress

import click

from edge_agent.cli.common import json_option, show
from edge_agent.cli.home import named_person, open_agent, pass_person
from edge_agent.config.home import Home, PersonFolder
from edge_agent.errors import ConfigError, DeliveryError, InputError, StoreError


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
