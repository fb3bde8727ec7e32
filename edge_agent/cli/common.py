"""What the commands share."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

import click

from edge_agent.config import check_setting
from edge_agent.errors import EdgeAgentError
from edge_agent.home import Home
from edge_agent.routine.brushing import Brushing

if TYPE_CHECKING:
    from edge_agent.agent import Agent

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
    except (EdgeAgentError, OSError) as error:
        raise click.ClickException(str(error)) from None


def zone_named(timezone: str | None) -> ZoneInfo | None:
    """What `timezone_option` was given, checked."""
    return ZoneInfo(check_setting("timezone", timezone)) if timezone else None


def open_agent(home: Home) -> "Agent":
    from edge_agent.agent import Agent

    return Agent.open(home.folder)


def echo_json(value: object) -> None:
    click.echo(json.dumps(value, default=datetime.isoformat, allow_nan=False))


def brushing_record(brushing: Brushing) -> dict[str, Any]:
    """Everything but the time and the brush's address."""
    names = ("duration_s", "mode", "raw_mode", "high_pressure_s", "observed_s", "end_seen")
    return {name: getattr(brushing, name) for name in names}


def describe(brushing: Brushing) -> str:
    if brushing.duration_s is None:
        return "duration unknown"
    minutes, seconds = divmod(round(brushing.duration_s), 60)
    notes = [
        f"{minutes}:{seconds:02}",
        brushing.mode and f"{brushing.mode} mode",
        "pressed too hard" if brushing.high_pressure_s else None,
        "end not heard" if brushing.end_seen is False else None,
    ]
    return ", ".join(filter(None, notes))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
