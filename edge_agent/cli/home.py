"""How a command reaches the home folder's people, their agents and the clock."""

import shlex
from collections.abc import Callable
from datetime import date
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from edge_agent.config import Config
from edge_agent.config.home import PersonFolder
from edge_agent.routine.windows import wall_time

if TYPE_CHECKING:
    from edge_agent.agent import Agent
    from edge_agent.clock.system import DeviceClock

person_option = click.option(
    "--person",
    metavar="NAME",
    expose_value=False,
    callback=lambda context, _, name: name is None or context.meta.update(person=name),
    help="Who, on a device with several people. Default: the first.",
)


def named_person() -> str | None:
    """What `person_option` was given, before or after the command's name."""
    return click.get_current_context().meta.get("person")


def pass_person(command: Callable[..., None]) -> Callable[..., None]:
    """Adds `--person`, and passes that person's folder first."""

    @wraps(command)
    def with_person(*args: Any, **options: Any) -> None:
        command(click.get_current_context().obj.person(named_person()), *args, **options)

    return person_option(with_person)


def open_agent(person: PersonFolder) -> "Agent":
    from edge_agent.agent import Agent

    return Agent.open(person.folder)


def device_clock() -> "DeviceClock":
    from edge_agent.clock.system import DeviceClock

    return DeviceClock(click.get_current_context().obj.clock_path)


def today_for(config: Config) -> date:
    """The small hours belong to the day before."""
    return wall_time(config.calendar.window_at(device_clock().read().now.timestamp())).date()


def suggestion(person: PersonFolder, command: str) -> str:
    return f"edge-agent {command}" + f" --person {shlex.quote(person.name)}" * bool(named_person())
