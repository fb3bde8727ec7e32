"""`replay`: what the agent would have done for a recorded cohort."""

import math
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edge_agent.cli.common import FILE, echo_json, json_option, time_options, zone_named
from edge_agent.cli.output import output
from edge_agent.cli.wording import count
from edge_agent.config import CLOSENESS, Config
from edge_agent.config.checks import FORECASTERS, TIMINGS, check_setting
from edge_agent.errors import InputError
from edge_agent.routine.windows import wall_time

if TYPE_CHECKING:
    from edge_agent.hosts.replay import Replay


@click.command()
@click.argument("events", type=FILE)
@click.option("--tolerance", "tolerance_h", default=Config.tolerance_h, show_default=True)
@click.option("--forecaster", metavar="|".join(FORECASTERS), default=Config.forecaster)
@click.option("--timing", metavar="|".join(TIMINGS), default=Config.timing)
@click.option("--closeness", type=float, help="How far worth falls with the wait, from 0 to 1.")
@click.option(
    "--follow-up/--no-follow-up", default=None, help="Score follow-ups too, or send none."
)
@click.option(
    "--budget", "reminder_budget", type=float, help="Reminders a window. With --follow-up: 1."
)
@click.option("--alpha", type=float, help="Fix alpha, for mean-sigma.")
@click.option("--offset", "offset_h", type=float, help="Fix the offset in hours, for the others.")
@click.option("--bundle", metavar="DIR", help="Use this bundle, not the shipped one.")
@time_options
@click.option("--out", type=FILE, help="Write every planned reminder to this CSV.")
@json_option
def replay(events: Path, out: Path | None, as_json: bool, **options: Any) -> None:
    """Run the agent over participant,timestamp rows, and print its coverage."""
    from edge_agent.files.events import read_cohort
    from edge_agent.files.table import write_table
    from edge_agent.hosts import replay as library

    timezone, date_order = options.pop("timezone"), options.pop("date_order")
    settings = {key: check_setting(key, it) for key, it in options.items() if it is not None}
    if settings.get("follow_up"):
        settings.setdefault("reminder_budget", 1.0)
    people = read_cohort(events, zone_named(timezone), date_order)
    if out and (not out.parent.is_dir() or (out.exists() and out.samefile(events))):
        raise InputError(f"--out must be in a folder that exists, and not the input: {out}")
    with click.progressbar(people.items(), file=sys.stderr, hidden=not sys.stderr.isatty()) as bar:
        replays = {name: library.replay(times, **settings) for name, times in bar}
    if out:
        with output(out, "table of reminders") as path:
            write_table(path, ["participant", "window_start", "planned_at", "sent"], _plan(replays))
    summary = {"follow_up": False, "closeness": CLOSENESS} | settings | _summary(replays)
    return echo_json(summary) if as_json else _print(summary)


def _plan(replays: Mapping[str, "Replay"]) -> Iterator[list[object]]:
    for name, person in replays.items():
        rows = zip(*(hours.tolist() for hours in person.reminders), strict=True)
        for window, (planned, sent) in enumerate(rows, start=person.history.first_window):
            for hour in (hour for hour in planned if not math.isnan(hour)):
                times = wall_time(window), wall_time(window, hour)
                yield [name, *(time.isoformat() for time in times), int(hour in sent)]


def _summary(replays: Mapping[str, "Replay"]) -> dict[str, Any]:
    from statistics import fmean, stdev

    from edge_agent.routine.coverage import CLOSE_H

    scored = [person for person in replays.values() if not math.isnan(person.coverage)]
    scores = [person.coverage for person in scored]
    lapses = [each for person in scored for each in person.lapses_caught.tolist()]
    return {
        "coverage": fmean(scores) if scores else None,
        "within_30_min": fmean(it.within(CLOSE_H) for it in scored) if scored else None,
        "within_1_h": fmean(it.within(1) for it in scored) if scored else None,
        "lapses": len(lapses),
        "lapses_caught": 100 * fmean(lapses) if lapses else None,
        "sd": stdev(scores) if len(scores) > 1 else None,
        "people": len(replays),
        "people_scored": len(scores),
        "windows": sum(len(person.reminders.sent) for person in replays.values()),
        "sent": sum(int(person.reminders.sent_count.sum()) for person in replays.values()),
    }


def _print(summary: Mapping[str, Any]) -> None:
    from edge_agent.routine.coverage import FEWEST_SCORED

    click.echo(
        f"{summary['timing']} with {summary['forecaster']}: "
        f"{count(summary['sent'], 'reminder')} sent in {count(summary['windows'], 'window')}."
    )
    if summary["coverage"] is not None:
        counted = " by reminders really sent" if summary["follow_up"] else ""
        spread = "" if summary["sd"] is None else f" (SD {summary['sd']:.1f})"
        click.echo(
            f"Coverage within {summary['tolerance_h']:g} h: {summary['coverage']:.1f}%{spread}"
            f"{counted}, the mean of {count(summary['people_scored'], 'participant')}."
        )
        click.echo(
            f"Closeness: {summary['within_30_min']:.1f}% within 30 min, "
            f"and {summary['within_1_h']:.1f}% within 1 h."
        )
    if summary["lapses"]:
        click.echo(
            f"Lapses caught: {summary['lapses_caught']:.1f}% of the {summary['lapses']:,} empty "
            "windows had a reminder in the hour after the person's normal time."
        )
    if unscored := summary["people"] - summary["people_scored"]:
        click.echo(
            f"No coverage for {count(unscored, 'participant')} with fewer than {FEWEST_SCORED} "
            "brushed windows after their first week."
        )
