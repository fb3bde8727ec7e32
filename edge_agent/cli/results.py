"""`export`, `report` and `audit`: getting the results out."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge_agent.cli.collect.common import open_archive
from edge_agent.cli.common import json_option, out_option, show
from edge_agent.cli.home import (
    chosen_person,
    device_clock,
    open_agent,
    pass_person,
    person_option,
    speak_of,
    whom,
)
from edge_agent.cli.output import output
from edge_agent.cli.wording import count
from edge_agent.config.home import Home, PersonFolder
from edge_agent.errors import InputError
from edge_agent.routine.periods import window_name

if TYPE_CHECKING:
    from edge_agent.agent import Agent
    from edge_agent.agent.summary import Summary

_FORMATS = click.Choice(["trial", "events"], case_sensitive=False)
_DAYS = click.IntRange(1, 36500)


@click.command()
@click.option("--format", "kind", type=_FORMATS, default="trial", show_default=True)
@out_option(required=True)
@click.option("--database", metavar="PATH|URL", help="A receiver's, instead of this device's log.")
@click.option("--everyone", is_flag=True, help="All the people on this device.")
@person_option
@click.pass_obj
def export(home: Home, kind: str, out: Path, everyone: bool, database: str | None) -> None:
    """Write a table of decision points for MRTAnalysis, or of brushings."""
    from edge_agent.report.trial_table import table

    people, now, whose = {}, device_clock().read().now, ""
    with output(out, f"{kind} table") as path:
        if database or (not home.everyone() and home.receiver_path.exists()):
            with open_archive(database) as archive:
                from edge_agent.collector import reading

                _write(path, reading.export(archive, kind))
        else:
            for person in home.everyone() if everyone else [chosen_person()]:
                with open_agent(speak_of(person), only_reading=True) as agent:
                    if (name := agent.config.participant or agent.identifier()) in people:
                        remedy = "change one with `edge-agent set participant NAME`"
                        raise InputError(f"two people are participant {name!r}; {remedy}")
                    people[name] = _exported(agent, kind, now)
                whose = " for everyone" if everyone else whom(person)
            _write(path, table(kind, sorted(people.items())))
    click.echo(f"Wrote {out}{whose}.")


@click.command()
@out_option(required=True)
@click.option("--days", type=_DAYS, default=90, show_default=True, help="How far back.")
@pass_person
def report(person: PersonFolder, out: Path, days: int) -> None:
    """Write one page of brushings, forecasts and reminders, for any browser."""
    from edge_agent.report.person import write_report

    with open_agent(person, only_reading=True) as agent, output(out, "report") as path:
        title = f"{person.name}'s brushing" if person.name else "Your brushing"
        write_report(agent, device_clock().read().now, path, title, days)
    click.echo(f"Wrote {out}{whom(person)}.")


@click.command()
@json_option
@pass_person
def audit(person: PersonFolder, as_json: bool) -> None:
    """Make each logged decision again from its inputs. It exits with 1 if any differs."""
    with open_agent(person, only_reading=True) as agent:
        total, differences = len(agent.decisions()), agent.audit()
    lines = [
        f"{window_name(window)}: {field} is logged as {logged}, but comes to {recomputed}"
        for window, field, logged, recomputed in differences
    ]
    lines.append(f"Checked {count(total, 'decision')}: {count(len(differences), 'difference')}.")
    record = {"decisions": total, "differences": [each._asdict() for each in differences]}
    show(as_json, record, "\n".join(lines))
    if differences:
        raise click.exceptions.Exit(1)


def _exported(agent: "Agent", kind: str, now: datetime) -> list["Summary"]:
    """A trial's table keeps to the study's dates. A person's brushings are all theirs."""
    summaries = agent.summaries(now)
    if kind == "events" or not agent.config.in_trial:
        return summaries
    with agent.study() as study:
        windows = study.windows(before_joining=True)
    return [it for it in summaries if any(it["window"] in span for span in windows)]


def _write(path: Path, lines: Iterable[str]) -> None:
    from edge_agent.system.text import replacing

    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as text:
        text.writelines(lines)
