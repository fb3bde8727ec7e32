"""What the commands share."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, tzinfo
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

import click

from edge_agent.config.checks import check_setting
from edge_agent.config.home import PersonFolder
from edge_agent.errors import NO_BLUETOOTH, EdgeAgentError, InputError
from edge_agent.routine.brushing import Brushing, check_moment

if TYPE_CHECKING:
    from edge_agent.agent import Agent
    from edge_agent.clock.system import DeviceClock

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
date_order_option = click.option(
    "--date-order",
    type=click.Choice(["dmy", "mdy"], case_sensitive=False),
    help="How to read dates like 03/04/2025, if the file does not show it.",
)
timezone_option = click.option(
    "--timezone", metavar="ZONE", help="Move times that have an offset to this zone."
)
person_option = click.option(
    "--person",
    metavar="NAME",
    expose_value=False,
    callback=lambda context, _, name: name is None or context.meta.update(person=name),
    help="Who, on a device with several people. Default: the first.",
)


class OneLineCommand(click.Command):
    """A user's mistake gives one line, with no traceback and no usage text."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _one_line():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _one_line():
            return super().invoke(ctx)


class OneLineGroup(OneLineCommand, click.Group):
    pass


@contextmanager
def _one_line() -> Iterator[None]:
    try:
        yield
    except (click.exceptions.NoArgsIsHelpError, BrokenPipeError):
        raise
    except click.UsageError as error:
        raise click.UsageError(f"{error.format_message()} See --help.") from None
    except ModuleNotFoundError as error:
        if error.name != "bleak":
            raise
        raise click.ClickException(NO_BLUETOOTH) from None
    except (EdgeAgentError, OSError) as error:
        raise click.ClickException(str(error)) from None


def named_person() -> str | None:
    """What `person_option` was given, before or after the command's name."""
    return click.get_current_context().meta.get("person")


def pass_person(command: Callable[..., None]) -> Callable[..., None]:
    """Adds `--person`, and passes that person's folder first."""

    @wraps(command)
    def with_person(*args: Any, **options: Any) -> None:
        command(click.get_current_context().obj.person(named_person()), *args, **options)

    return person_option(with_person)


def output_path(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
    """A slip of the hand must not write over a log or its settings."""
    if path and path.suffix in (".db", ".toml") and path.exists():
        raise InputError(f"{path} may be a log or its settings; choose another name")
    return path


def device_clock() -> "DeviceClock":
    from edge_agent.clock.system import DeviceClock

    return DeviceClock(click.get_current_context().obj.clock_path)


def typed_time(
    text: str, zone: tzinfo, date_order: str | None, day: datetime | None = None
) -> datetime:
    """In `zone`, unless it has an offset. A time of day alone is taken to be on `day`."""
    from edge_agent.files.timestamps import TIME_ALONE, infer_date_order, parse_timestamp

    text = f"{day:%F} {text}" if day and TIME_ALONE.fullmatch(text) else text.strip()
    try:
        time = parse_timestamp(text, date_order or infer_date_order([text]))
    except ValueError as error:
        raise InputError(f"{text!r} {error}") from None
    check_moment(time := time if time.tzinfo else time.replace(tzinfo=zone))
    return time


def zone_named(timezone: str | None) -> ZoneInfo | None:
    """What `timezone_option` was given, checked."""
    return ZoneInfo(check_setting("timezone", timezone)) if timezone else None


def open_agent(person: PersonFolder) -> "Agent":
    from edge_agent.agent import Agent

    return Agent.open(person.folder)


def echo_json(value: object) -> None:
    click.echo(json.dumps(value, default=datetime.isoformat, allow_nan=False))


def brushing_record(brushing: Brushing) -> dict[str, Any]:
    """Everything but the time and the brush's address."""
    names: tuple[str, ...] = (
        "duration_s",
        "mode",
        "raw_mode",
        "high_pressure_s",
        "observed_s",
        "end_seen",
    )
    names += ("score", "stored", "time_uncertain", "corrected")
    return {name: getattr(brushing, name) for name in names}


def describe(brushing: Brushing) -> str:
    minutes, seconds = divmod(round(brushing.duration_s or 0), 60)
    notes = [
        "duration unknown" if brushing.duration_s is None else f"{minutes}:{seconds:02}",
        brushing.mode and f"{brushing.mode} mode",
        "pressed too hard" if brushing.high_pressure_s else None,
        "end not heard" if brushing.end_seen is False else None,
        None if brushing.score is None else f"score {brushing.score}",
        "time uncertain" if brushing.time_uncertain else None,
        "corrected" if brushing.corrected else None,
    ]
    return ", ".join(filter(None, notes))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
