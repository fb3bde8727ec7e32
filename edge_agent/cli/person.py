"""`status` and `log`: one person's record."""

from typing import TYPE_CHECKING, Any

import click

from edge_agent.cli.common import echo_json, json_option
from edge_agent.cli.home import device_clock, open_agent, pass_person, today_for
from edge_agent.cli.wording import brushing_record, describe, log_line
from edge_agent.config.home import PersonFolder
from edge_agent.config.suggestions import with_suggestions_for
from edge_agent.routine.windows import part_of_day

if TYPE_CHECKING:
    from edge_agent.decide.decision import Upcoming

_SHOWN_BY_DEFAULT = 20


@click.command()
@json_option
@pass_person
def status(person: PersonFolder, as_json: bool) -> None:
    """Say when the next reminder is, and why."""
    from edge_agent.hosts.views import brush_status

    with open_agent(person, only_reading=True) as agent:
        reading = device_clock().read()
        epoch, upcoming = agent.judge_clock(reading), agent.upcoming(reading.now)
        held = epoch.holds_reminders(reading.uptime_s)
        models = agent.models()
        brushes = [brush_status(brush, agent.config)._asdict() for brush in agent.brush_states()]
        last, listened = agent.brushings(last=1), agent.listened_until()
        listened = listened and listened.astimezone(agent.config.zone).replace(microsecond=0)
    reminder, today = upcoming.reminder, today_for(agent.config)
    pauses = agent.config.coming_pauses(today)
    if as_json:
        record = {
            "next_reminder": reminder.at,
            "window": part_of_day(reminder.window),
            "silent": reminder.silent,
            "follow_up": reminder.follow_up,
            "probability": upcoming.probability,
            "provisional": upcoming.provisional,
            "reason": upcoming.decision.reason,
            "why": upcoming.why,
            "inputs": upcoming.decision.inputs.to_json(),
            "last_brushing": last[0].start if last else None,
            "listened_until": listened,
            "brushes": [brush["address"] for brush in brushes],
            "brush_states": brushes,
            "clock": epoch.trust,
            "clock_unchecked": not epoch.is_checked,
            "reminders_held": held,
            "pauses": [{"from": str(max(it.first, today)), "until": str(it.last)} for it in pauses],
        }
        return echo_json(record | models._asdict())
    lines = [
        f"Reminders are paused {it}; `edge-agent resume` ends that."
        if it.covers(today)
        else f"A pause is booked {it}."
        for it in pauses
    ]
    if held:
        lines.append("Reminders are held until the clock is set; see `edge-agent doctor`.")
    elif not epoch.is_checked:
        lines.append("Times are marked as uncertain until `edge-agent clock --set` gives the time.")
    brushed = f"{last[0].start:%a %d %b %Y %H:%M}, {describe(last[0])}" if last else "none yet"
    problem = models.network_problem
    network = f"the network is not running ({problem})" if problem else "the network is running"
    paired = list(map(_describe_brush, brushes)) or ["none; run `edge-agent pair`"]
    heard = f"{listened:%a %d %b %Y %H:%M}" if listened else "nothing logged yet"
    lines += [
        f"Next reminder: {reminder.at:%a %d %b %H:%M} ({_describe_reminder(upcoming)})",
        f"Why:           {upcoming.why}",
        f"Last brushing: {brushed}",
        f"Forecaster:    {models.forecaster}, bundle {models.bundle_version}; {network}",
        *(f"Brush:         {line}" for line in paired),
        f"Listened to:   {heard} (`edge-agent run` saves this every few hours)",
    ]
    click.echo(with_suggestions_for(person, "\n".join(lines)))


@click.command()
@click.option("--last", type=click.IntRange(1, 10**9), help="How many; JSON has all by default.")
@json_option
@pass_person
def log(person: PersonFolder, last: int | None, as_json: bool) -> None:
    """List the brushings, oldest first."""
    with open_agent(person, only_reading=True) as agent:
        brushings = agent.brushings(last or (None if as_json else _SHOWN_BY_DEFAULT))
    if as_json:
        return echo_json([{"start": each.start, **brushing_record(each)} for each in brushings])
    if not last and len(brushings) == _SHOWN_BY_DEFAULT:
        click.echo(f"The last {_SHOWN_BY_DEFAULT}; see more with --last N.")
    click.echo("\n".join(map(log_line, brushings)) or "No brushings yet.")


def _describe_reminder(upcoming: "Upcoming") -> str:
    notes = [
        part_of_day(upcoming.reminder.window),
        "follow-up" if upcoming.reminder.follow_up else None,
        "silent" if upcoming.reminder.silent else None,
        f"sent with probability {upcoming.probability:.2g}" if upcoming.probability < 1 else None,
        "may still move" if upcoming.provisional else None,
    ]
    return ", ".join(filter(None, notes))


def _describe_brush(brush: dict[str, Any]) -> str:
    notes = [
        f"{brush['address']} ({brush['brand']})",
        None if brush["battery"] is None else f"battery {brush['battery']}%",
        "which is low" if brush["battery_low"] else None,
        brush["last_read"] and f"last read {brush['last_read']:%a %d %b %Y %H:%M}",
        brush["problem"] and f"but {brush['problem']}",
    ]
    return ", ".join(filter(None, notes))
