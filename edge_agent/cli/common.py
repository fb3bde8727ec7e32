"""The options, errors and output that the agent's and the workshop's commands share."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, tzinfo
from functools import partial
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import click

from edge_agent.config.checks import check_setting
from edge_agent.errors import NO_BLUETOOTH, EdgeAgentError, InputError
from edge_agent.routine.brushing import check_moment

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


def time_options(command: Callable[..., None]) -> Callable[..., None]:
    """How to read a file's times."""
    return timezone_option(date_order_option(command))


class OneLineCommand(click.Command):
    """A user's mistake gives one line, with no traceback and no usage text."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _one_line(ctx):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _one_line(ctx):
            return super().invoke(ctx)


class OneLineGroup(OneLineCommand, click.Group):
    pass


@contextmanager
def _one_line(context: click.Context) -> Iterator[None]:
    try:
        yield
    except (click.exceptions.NoArgsIsHelpError, BrokenPipeError):
        raise
    except click.UsageError as error:
        raise click.UsageError(f"{error.format_message()} See --help.") from None
    except ModuleNotFoundError as error:
        if error.name != "bleak":
            raise
        raise click.ClickException(context.meta.get("reword", str)(NO_BLUETOOTH)) from None
    except (EdgeAgentError, OSError) as error:
        raise click.ClickException(context.meta.get("reword", str)(str(error))) from None


def _output_path(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
    """A slip of the hand must not write over a log or its settings."""
    if path and path.suffix in (".db", ".toml", ".lock") and path.exists():
        raise InputError(f"{path} may be a log or its settings; choose another name")
    return path


out_option = partial(click.option, "--out", type=FILE, callback=_output_path)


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


def echo_json(value: object) -> None:
    click.echo(json.dumps(value, default=datetime.isoformat, allow_nan=False))


def show(as_json: bool, value: object, text: str) -> None:
    return echo_json(value) if as_json else click.echo(text)
