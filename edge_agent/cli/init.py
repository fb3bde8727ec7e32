"""`init`: setting a person up."""

import shlex
import sys
from importlib.util import find_spec
from typing import Any

import click

from edge_agent.cli.changes import describe_changes
from edge_agent.cli.home import (
    device_clock,
    named_person,
    open_agent,
    person_option,
    speak_of,
    suggestion,
)
from edge_agent.clock.trust import Source
from edge_agent.config import REQUIRED, TRIAL_PROBABILITY
from edge_agent.config.checks import BEST, FORECASTERS, POLICIES, TIMINGS, check_setting
from edge_agent.config.home import Home, PersonFolder
from edge_agent.errors import ConfigError

_QUESTIONS = {
    "timezone": "Time zone, such as Europe/London",
    "morning": "Usual morning brushing time (HH:MM)",
    "evening": "Usual evening brushing time (HH:MM)",
}
_KINDS = """How should it remind?
  1. Shortly before each brushing, and once more if it seems forgotten
  2. Only if a brushing seems forgotten"""


@click.command()
@click.option("--timezone", metavar="ZONE", help="Such as Europe/London.")
@click.option("--morning", metavar="HH:MM", help="The usual morning brushing time.")
@click.option("--evening", metavar="HH:MM", help="The usual evening brushing time.")
@click.option("--weekend-morning", metavar="HH:MM", help="For Saturday and Sunday.")
@click.option("--weekend-evening", metavar="HH:MM", help="For Friday and Saturday.")
@click.option("--tolerance", "tolerance_h", metavar="H", help="How early a reminder still counts.")
@click.option("--forecaster", metavar="|".join(FORECASTERS))
@click.option("--timing", metavar="|".join(TIMINGS))
@click.option("--follow-up/--no-follow-up", default=None, help="A second reminder if they forget.")
@click.option(
    "--only-if-late/--beforehand", default=None, help="Remind only if they seem to have forgotten."
)
@click.option(
    "--closeness", metavar="X", help="From 0 to 1: how much a close reminder is preferred."
)
@click.option("--best", is_flag=True, help="Better timed: density, best-window and follow-ups.")
@click.option("--notify-command", metavar="COMMAND", help="Run this for each reminder.")
@click.option("--trial/--no-trial", default=None, help="Send each reminder with probability 0.5.")
@click.option("--policy", metavar="|".join(POLICIES), help="Whether a due reminder is sent.")
@click.option("--name", help="What reminders call them. With --person, it renames them.")
@person_option
@click.pass_obj
def init(home: Home, /, trial: bool | None, best: bool, **options: Any) -> None:
    """Set a person up, or change their settings. The log is kept.

    `--person NAME` adds another person to the device.
    """
    changes: dict[str, Any] = dict(BEST) if best else {}
    changes |= {name: value for name, value in options.items() if value is not None}
    if trial is not None or "policy" in changes:
        changes = {"policy": None, "probability": TRIAL_PROBABILITY if trial else None} | changes
    person = _person(home, changes)
    known = person.settings() | changes
    missing = [name for name in REQUIRED if name not in known]
    if missing and not sys.stdin.isatty():
        raise ConfigError(f"init needs {' and '.join(f'--{name}' for name in missing)}")
    changes |= {name: _ask(name) for name in missing}
    is_plain = not changes.keys() & {"only_if_late", "follow_up", "probability"}
    if is_plain and not person.config_path.exists() and sys.stdin.isatty():
        click.echo(_KINDS)
        if click.prompt("Which", type=click.IntRange(1, 2), default=1) == 2:
            changes["only_if_late"] = True
    person.config_with(changes)  # a refusal makes no folder
    with home.lock():
        person = speak_of(_person(home, changes))  # somebody may have come or gone meanwhile
        if is_new := not person.config_path.exists():
            changes = {"name": named_person()} | changes
        changed = person.configure(changes)
        if is_new:
            _start_log(person)
    who = person.name or "the first person"
    click.echo(f"Set up {who}." if is_new else describe_changes(person, changed))
    if not is_new and any(it.name == "name" for it in changed):
        add = suggestion(person, "init --person NAME")
        click.echo(f"The log and brushes stay with them. `{add}` adds another person.")
    with open_agent(person) as agent:
        click.echo(f"Saved {person.config_path}.")
        if is_new:  # so that a reboot before the first `run` is seen
            agent.check_clock(reading := device_clock().read())
            if reading.source is Source.NONE:
                now = f"{reading.now.astimezone(agent.config.zone):%a %d %b %Y %H:%M}"
                click.echo(f"Is it {now}? If not, use `{suggestion(person, 'clock --set TIME')}`.")
        if not agent.brushes() and find_spec("bleak"):
            click.echo(f"Next: `{suggestion(person, 'pair')}`, then `{suggestion(person, 'run')}`.")


def _person(home: Home, changes: dict[str, Any]) -> PersonFolder:
    """Who is meant. A new name never takes over somebody's log by accident."""
    name = check_setting("name", changes["name"]) if "name" in changes else None
    person = home.person(named_person(), may_be_new=bool(named_person() or name))
    if name is None or name.casefold() == person.name.casefold():
        return person
    for other in home.everyone():
        if other.name.casefold() == name.casefold():
            raise ConfigError(f"somebody here is called {other.name} already; choose another name")
    if person.config_path.exists() and not named_person() and _may_be_another(person, changes):
        new, old = shlex.quote(name), f"--person {shlex.quote(person.name)} " * bool(person.name)
        raise ConfigError(
            f"that would give {person.name or 'the first person'}'s log to {name}; "
            f"`edge-agent init --person {new}` adds a person, and "
            f"`edge-agent init {old}--name {new}` only changes the name"
        )
    return person


def _may_be_another(person: PersonFolder, changes: dict[str, Any]) -> bool:
    """Whether a new name, with no --person, looks like a newcomer's and not like a renaming."""
    given, known = changes.keys() & REQUIRED, person.settings()
    if person.name:
        return bool(given) or len(person.home.everyone()) > 1
    return any(check_setting(it, changes[it]) != known.get(it) for it in given if it in known)


def _start_log(person: PersonFolder) -> None:
    """A backups folder with none of our backups is no sign that a new person has lost a log."""
    from edge_agent.agent.backups import Backups
    from edge_agent.store.database import Connection

    if not Backups(person).newest_first():
        Connection(person.database_path).close()


def _ask(name: str) -> str:
    while True:
        try:
            return check_setting(name, click.prompt(_QUESTIONS[name]))
        except ConfigError as error:
            click.echo(error, err=True)
