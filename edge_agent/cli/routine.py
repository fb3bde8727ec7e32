"""`routine`: a second set of usual times, such as night shifts, and the days that it is for."""

from collections.abc import Iterator
from datetime import date
from typing import Any

import click

from edge_agent.cli.common import json_option, show
from edge_agent.cli.home import pass_person, today_for, whom
from edge_agent.config import Config
from edge_agent.config.checks import check_day, check_setting
from edge_agent.config.home import PersonFolder
from edge_agent.config.routine import MAIN, with_days
from edge_agent.errors import InputError
from edge_agent.routine.windows import first_window


@click.command()
@click.argument("name", required=False)
@click.option("--morning", metavar="HH:MM", help="Its usual brushing after getting up.")
@click.option("--evening", metavar="HH:MM", help="Its usual brushing before bed.")
@click.option("--from", "first", metavar="YYYY-MM-DD", help="Its first day. Default: today.")
@click.option("--until", metavar="YYYY-MM-DD", help="Its last day. Default: until you change.")
@click.option("--remove", is_flag=True, help="Delete it. Its days go back to the main routine.")
@json_option
@pass_person
def routine(
    person: PersonFolder, name: str | None, remove: bool, as_json: bool, **options: str | None
) -> None:
    """List the routines, add one with --morning and --evening, or switch to the one NAMEd.

    `routine main` switches back. Each routine is learned apart.
    """
    config, given = person.config(), {key: it for key, it in options.items() if it}
    today = today_for(config)
    said = []
    if name:
        name = check_setting("name", name).casefold()
        with person.editing():
            before = person.config()
            routines = _changed(dict(before.routines or {}), name, given, remove, today)
            person.configure({"routines": routines or None})
            config = person.config()
        said = [f"Nothing changed{whom(person)}."]
        if config != before:
            said = [f"Changed the routines{whom(person)} from:", *_lines(before, today), "to:"]
    elif given or remove:
        raise click.UsageError("Give the routine's NAME.")
    records = [
        {key: getattr(each, key) for key in ("name", "morning", "evening", "dates")}
        | {"today": each is config.routine(first_window(today))}
        for each in config.all_routines
    ]
    show(as_json, records, "\n".join([*said, *_lines(config, today), "* is today's."]))


def _lines(config: Config, today: date) -> Iterator[str]:
    for each in config.all_routines:
        spans = ", ".join(it for it in each.dates if it.endswith("..") or it[-10:] >= str(today))
        days = "on other days" if each.name == MAIN else f"on {spans or 'no coming day'}"
        mark = "*" if each is config.routine(first_window(today)) else " "
        yield f"{mark} {each.name}: {each.morning} and {each.evening}, {days}"


def _changed(
    routines: dict[str, Any], name: str, given: dict[str, str], remove: bool, today: date
) -> dict[str, Any]:
    times = {key: given[key] for key in ("morning", "evening") if key in given}
    if name == MAIN and (times or remove):
        raise InputError(
            "change the main routine with `edge-agent init --morning ... --evening ...`"
        )
    if name not in (MAIN, *routines) and (remove or len(times) < 2):
        raise InputError(f"there is no routine {name!r}; add it with --morning and --evening")
    if remove:
        return {key: each for key, each in routines.items() if key != name}
    if times:
        routines[name] = {"dates": [], **routines.get(name, {}), **times}
    if times == given != {}:
        return routines
    first = check_day("--from", given["first"]) if "first" in given else today
    last = check_day("--until", given["until"]) if "until" in given else None
    if last and last < first:
        raise InputError(f"{last} is before {first}; check the dates")
    return with_days(routines, name, first, last)
