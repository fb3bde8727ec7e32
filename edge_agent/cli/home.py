"""How a command reaches the home folder's people, their agents and the clock."""

from collections.abc import Callable
from datetime import date
from functools import partial, wraps
from typing import TYPE_CHECKING, Any

import click

from edge_agent.config import Config
from edge_agent.config.home import PersonFolder
from edge_agent.config.suggestions import suggestion as suggestion
from edge_agent.config.suggestions import with_suggestions_for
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


def chosen_person() -> PersonFolder:
    """Who the command is about."""
    return speak_of(click.get_current_context().obj.person(named_person()))


def speak_of(person: PersonFolder) -> PersonFolder:
    """From now on, a command that an error suggests acts on them."""
    click.get_current_context().meta["reword"] = partial(with_suggestions_for, person)
    return person


def whom(person: PersonFolder) -> str:
    """To follow what was done, as in "Saved it for Sam". Empty for a lone person with no name."""
    name = person.name or ("the first person" if len(person.home.everyone()) > 1 else "")
    return f" for {name}" if name else ""


def pass_person(command: Callable[..., None]) -> Callable[..., None]:
    """Adds `--person`, and passes that person's folder first."""

    @wraps(command)
    def with_person(*args: Any, **options: Any) -> None:
        command(chosen_person(), *args, **options)

    return person_option(with_person)


def open_agent(person: PersonFolder, *, only_reading: bool = False) -> "Agent":
    """A command that is `only_reading` also works on a read-only or full card."""
    from edge_agent.agent import Agent

    config = person.config()
    with person.opening_log() as path:
        return Agent(config, path, only_reading=only_reading)


def device_clock() -> "DeviceClock":
    from edge_agent.clock.system import DeviceClock

    return DeviceClock(click.get_current_context().obj.clock_path)


def today_for(config: Config) -> date:
    """The small hours belong to the day before."""
    return wall_time(config.calendar.window_at(device_clock().read().now.timestamp())).date()
