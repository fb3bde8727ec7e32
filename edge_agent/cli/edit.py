"""`add`, `correct` and `delete`: putting the record right."""

from datetime import datetime, timedelta, tzinfo

import click

from edge_agent.cli.common import date_order_option, typed_time
from edge_agent.cli.home import device_clock, open_agent, pass_person, suggestion, whom
from edge_agent.cli.wording import log_line
from edge_agent.config.home import PersonFolder
from edge_agent.errors import InputError
from edge_agent.routine.brushing import CLOCK_SLACK, Account, Brushing, check_past

_DAY, _NEARBY = timedelta(days=1), timedelta(hours=6)


@click.command()
@click.argument("time", nargs=-1)
@click.option("--duration", metavar="SECONDS", help="How long it was, or m:ss.")
@date_order_option
@pass_person
def add(
    person: PersonFolder, time: tuple[str, ...], duration: str | None, date_order: str | None
) -> None:
    """Log a brushing that has just ended, or that began at TIME, such as 22:05."""
    from edge_agent.files.timestamps import TIME_ALONE

    duration_s, text = _seconds(duration), " ".join(time)
    with open_agent(person) as agent:
        reading, zone = device_clock().read(), agent.config.zone
        Brushing(now := reading.now.astimezone(zone), duration_s)  # checks the duration
        if text:
            start = typed_time(text, zone, date_order, day=now)
            start -= timedelta(days=bool(TIME_ALONE.fullmatch(text)) and start > now + CLOCK_SLACK)
            check_past(start, now)
            account = Account(Brushing(start, duration_s), zone_assumed=start.tzinfo is zone)
        else:
            start = reading.now - timedelta(seconds=duration_s or 0)
            unchecked = not agent.judge_clock(reading).is_checked
            account = Account(Brushing(start, duration_s, clock_unchecked=unchecked))
        brushing, change = agent.enter_brushing(account)
    done = "Logged" if change.added else "Updated" if change.changed else "Already logged"
    click.echo(f"{done}{whom(person)}: {log_line(brushing)}.")
    if duration_s is not None and duration_s != brushing.duration_s:
        command = suggestion(person, f"correct {_name(brushing)} --duration {duration_s:g}")
        click.echo(f"`{command}` changes its duration.")


@click.command()
@click.argument("time", nargs=-1, required=True)
@click.option("--start", metavar="TIME", help="When it really began.")
@click.option("--duration", metavar="SECONDS", help="How long it really was, or m:ss.")
@click.option("--undo", is_flag=True, help="Take back a correction or a deletion.")
@date_order_option
@pass_person
def correct(
    person: PersonFolder,
    time: tuple[str, ...],
    start: str | None,
    duration: str | None,
    undo: bool,
    date_order: str | None,
) -> None:
    """Change the brushing that `log` shows at TIME, such as 2025-03-14 22:05."""
    if undo == bool(start or duration):
        raise click.UsageError("Give --start, --duration or both; or else --undo.")
    with open_agent(person) as agent:
        at = _as_shown(time, agent.config.zone, date_order)
        if undo:
            brushing = agent.revert_brushing(at)
            return click.echo(f"Put back as it was logged{whom(person)}: {log_line(brushing)}.")
        old = agent.brushing_at(at)
        if new_start := start and _new_start(start, old, agent.config.zone, date_order):
            check_past(new_start, device_clock().read().now)
        count = len(agent.brushings())
        new = agent.correct_brushing(at, new_start or None, _seconds(duration))
        joined = len(agent.brushings()) < count
    click.echo(f"Corrected{whom(person)}.\n  from {log_line(old)}\n  to   {log_line(new)}")
    if joined:
        command = suggestion(person, f"correct {_name(new)} --undo")
        click.echo(f"A brushing was there already, so they are now one. `{command}` parts them.")


@click.command()
@click.argument("time", nargs=-1, required=True)
@date_order_option
@pass_person
def delete(person: PersonFolder, time: tuple[str, ...], date_order: str | None) -> None:
    """Delete the brushing that `log` shows at TIME, such as 2025-03-14 22:05."""
    with open_agent(person) as agent:
        brushing = agent.delete_brushing(_as_shown(time, agent.config.zone, date_order))
    command = suggestion(person, f"correct {_name(brushing)} --undo")
    click.echo(f"Deleted{whom(person)}: {log_line(brushing)}.\n`{command}` puts it back.")


def _as_shown(words: tuple[str, ...], zone: tzinfo, date_order: str | None) -> datetime:
    """It has no time zone unless one was typed, as `log` shows each brushing's own clock time."""
    at = typed_time(" ".join(words), zone, date_order)
    return at.replace(tzinfo=None) if at.tzinfo is zone else at


def _new_start(text: str, old: Brushing, zone: tzinfo, date_order: str | None) -> datetime:
    """A time of day alone is on the brushing's date, unless it is just across midnight from it."""
    from edge_agent.agent.edits import zone_of
    from edge_agent.files.timestamps import TIME_ALONE

    start = typed_time(text, zone_of(old, zone), date_order, day=old.start)
    others = (
        (start - _DAY, start + _DAY, start.replace(fold=1)) if TIME_ALONE.fullmatch(text) else ()
    )
    nearest = min((start, *others), key=lambda it: abs(it - old.start))
    return nearest if abs(nearest - old.start) <= _NEARBY else start


def _name(brushing: Brushing) -> str:
    return f"{brushing.start:%F %T}".removesuffix(":00")


def _seconds(duration: str | None) -> float | None:
    from edge_agent.files.numbers import parse_seconds

    try:
        return parse_seconds(duration or "")
    except ValueError as error:
        raise InputError(f"the duration {duration!r} {error}") from None
