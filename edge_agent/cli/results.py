"""`sync`, `export`, `report` and `audit`: getting the results out."""

from contextlib import closing
from pathlib import Path

import click

from edge_agent.cli.collect import open_archive
from edge_agent.cli.common import echo_json, json_option, out_option, show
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
from edge_agent.errors import EdgeAgentError, InputError
from edge_agent.routine.windows import part_of_day, wall_time

_FORMATS = click.Choice(["trial", "events"], case_sensitive=False)
_DAYS = click.IntRange(1, 36500)


@click.command()
@click.option("--dry-run", is_flag=True, help="Print each request's body, and send nothing.")
@out_option(help="Write them all to a file instead.")
@click.option("--all", "everything", is_flag=True, help="Send again what was sent before.")
@json_option
@pass_person
def sync(
    person: PersonFolder, dry_run: bool, out: Path | None, everything: bool, as_json: bool
) -> None:
    """Send the summaries that are waiting. The daemon does so by itself."""
    from edge_agent.sync.upload import Uploader
    from edge_agent.system.http import encode
    from edge_agent.system.text import replace_text

    with open_agent(person, only_reading=dry_run or bool(out)) as agent:
        uploader = Uploader(agent, device_clock().read())
        uploads = uploader.uploads(everything=everything or bool(out), refused=True)
        lines = (f"{encode(upload).decode()}\n" for upload in uploads)
        if dry_run:
            return echo_json(list(uploads)) if as_json else click.echo("".join(lines), nl=False)
        if out:
            with output(out, "file of summaries") as path:
                replace_text(path, "".join(lines))
            return show(as_json, {"file": str(out)}, f"Wrote {out}{whom(person)}.")
        uploader.resend(everything=everything)
        stored, refused = uploader.send()
    show(
        as_json,
        {"sent": stored, "refused": refused},
        f"Sent {count(stored, 'window')}{whom(person)}.",
    )
    if refused:
        window, reason = min(refused.items())
        first = f"the first for {_day(window)} ({reason})"
        raise EdgeAgentError(f"the receiver refused {len(refused)}, {first}")


@click.command()
@click.option("--format", "kind", type=_FORMATS, default="trial", show_default=True)
@out_option(required=True)
@click.option("--database", metavar="PATH|URL", help="A receiver's, instead of this device's log.")
@click.option("--everyone", is_flag=True, help="All the people on this device.")
@person_option
@click.pass_obj
def export(home: Home, kind: str, out: Path, everyone: bool, database: str | None) -> None:
    """Write a table of decision points for MRTAnalysis, or of brushings."""
    from edge_agent.files.table import write_table
    from edge_agent.report.trial_table import table

    people, now, whose = {}, device_clock().read().now, ""
    with output(out, f"{kind} table") as path:
        if database or (not home.everyone() and home.receiver_path.exists()):
            with closing(open_archive(database, create=False)) as archive:
                write_table(path, *table(kind, archive.participants()))
        else:
            for person in home.everyone() if everyone else [chosen_person()]:
                with open_agent(speak_of(person), only_reading=True) as agent:
                    if (name := agent.config.participant or agent.identifier()) in people:
                        remedy = "change one with `edge-agent set participant NAME`"
                        raise InputError(f"two people are participant {name!r}; {remedy}")
                    people[name] = agent.summaries(now)
                whose = " for everyone" if everyone else whom(person)
            write_table(path, *table(kind, sorted(people.items())))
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
        f"{_day(window)}: {field} is logged as {logged}, but comes to {recomputed}"
        for window, field, logged, recomputed in differences
    ]
    lines.append(f"Checked {count(total, 'decision')}: {count(len(differences), 'difference')}.")
    record = {"decisions": total, "differences": [each._asdict() for each in differences]}
    show(as_json, record, "\n".join(lines))
    if differences:
        raise click.exceptions.Exit(1)


def _day(window: int) -> str:
    return f"{wall_time(window):%Y-%m-%d} {part_of_day(window)}"
