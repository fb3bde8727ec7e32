"""What the `collect` commands share: the database, who is acting, and typed dates."""

import getpass
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import date
from typing import TYPE_CHECKING

import click

from edge_agent.config.checks import check_day
from edge_agent.errors import EdgeAgentError

if TYPE_CHECKING:
    from edge_agent.collector.archive import Archive
    from edge_agent.collector.coordinator import Coordinator

_NO_EXTRA = "the receiver needs its extra: pip install 'PATH[collector]'"


def _remember(context: click.Context, option: click.Parameter, value: str | None) -> None:
    if value is not None:
        context.meta[str(option.name)] = value


database_option = click.option(
    "--database",
    metavar="PATH|URL",
    expose_value=False,
    callback=_remember,
    help="SQLite or PostgreSQL. Default: $EDGE_AGENT_DATABASE, or receiver.db in the home folder.",
)
_by_option = click.option(
    "--by",
    metavar="NAME",
    expose_value=False,
    callback=_remember,
    help="Who is doing it, for the log. Default: your login name.",
)


def acting_options(command: Callable[..., None]) -> Callable[..., None]:
    return database_option(_by_option(command))


def day_option(
    name: str, help: str, *, required: bool = False
) -> Callable[..., Callable[..., None]]:
    return click.option(name, metavar="DATE", callback=typed_day, required=required, help=help)


def typed_day(_: click.Context, option: click.Parameter, text: str | None) -> date | None:
    return None if text is None else check_day(option.opts[0], text)


def open_archive(place: str | None = None, *, create: bool = False) -> closing["Archive"]:
    try:
        from edge_agent.collector.archive import Archive
    except ImportError:
        raise EdgeAgentError(_NO_EXTRA) from None
    context = click.get_current_context()
    place = place or context.meta.get("database") or os.environ.get("EDGE_AGENT_DATABASE")
    return closing(Archive(place or str(context.obj.receiver_path), create=create))


@contextmanager
def acting(*, create: bool = False) -> Iterator["Coordinator"]:
    with open_archive(create=create) as archive:
        from edge_agent.collector.coordinator import Coordinator

        yield Coordinator(archive, click.get_current_context().meta.get("by") or _login_name())


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have none
        return f"user {os.getuid()}"
