"""`collect`: the receiver that a study runs."""

import os
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edge_agent.cli.common import FILE, OneLineGroup, json_option, show
from edge_agent.cli.wording import count
from edge_agent.config.checks import check_setting
from edge_agent.errors import EdgeAgentError, InputError

if TYPE_CHECKING:
    from edge_agent.collector.archive import Archive

_SERVER: dict[str, Any] = {"limit_concurrency": 500, "access_log": False, "server_header": False}
_NO_EXTRA = "the receiver needs its extra: pip install 'PATH[collector]'"
_EXISTING = click.Path(exists=True, dir_okay=False)
_researcher_option = click.option("--researcher", is_flag=True, help="One who reads, not a device.")
_database_option = click.option(
    "--database",
    metavar="PATH|URL",
    expose_value=False,
    callback=lambda context, _, place: place is None or context.meta.update(database=place),
    help="SQLite or PostgreSQL. Default: $EDGE_AGENT_DATABASE, or receiver.db in the home folder.",
)


def open_archive(place: str | None = None, *, create: bool = True) -> "Archive":
    try:
        from edge_agent.collector.archive import Archive
    except ImportError:
        raise EdgeAgentError(_NO_EXTRA) from None
    context = click.get_current_context()
    place = place or context.meta.get("database") or os.environ.get("EDGE_AGENT_DATABASE")
    return Archive(place or str(context.obj.receiver_path), create=create)


@click.group(cls=OneLineGroup, invoke_without_command=True)
@_database_option
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", type=click.IntRange(1, 65535), default=8470, show_default=True)
@click.option("--certificate", "ssl_certfile", type=_EXISTING, help="A PEM file, to serve HTTPS.")
@click.option(
    "--key", "ssl_keyfile", type=_EXISTING, help="Its private key, if that is in another file."
)
@click.option("--behind-proxy", is_flag=True, help="A proxy on a private network provides HTTPS.")
@click.pass_context
def collect(context: click.Context, /, behind_proxy: bool, **listen: Any) -> None:
    """Run the receiver or, with a COMMAND, look after it."""
    from edge_agent.system.http import is_loopback

    if context.invoked_subcommand:
        return
    if not (listen["ssl_certfile"] or behind_proxy or is_loopback(listen["host"])):
        raise InputError(
            "plain HTTP is served only on loopback; pass --certificate or --behind-proxy"
        )
    with closing(open_archive()) as archive:
        import uvicorn

        from edge_agent.collector.app import make_app

        uvicorn.run(make_app(archive), **listen, **_SERVER)


@collect.command()
@click.argument("names", nargs=-1, required=True)
@_researcher_option
@_database_option
@json_option
def token(names: tuple[str, ...], researcher: bool, as_json: bool) -> None:
    """Issue a token for each participant, in place of any earlier one. It is shown only now."""
    with closing(open_archive()) as archive:
        from edge_agent.collector.access import Role, issue

        checked = [check_setting("participant", name) for name in names]
        issued = issue(archive, checked, Role.RESEARCHER if researcher else Role.DEVICE)
    lines = [each if len(issued) == 1 else f"{each}  {name}" for name, each in issued.items()]
    show(as_json, issued, "\n".join(lines))


@collect.command()
@click.argument("name")
@_researcher_option
@_database_option
def revoke(name: str, researcher: bool) -> None:
    """End a token at once. Its summaries stay."""
    with closing(open_archive(create=False)) as archive:
        from edge_agent.collector import access

        role = access.Role.RESEARCHER if researcher else access.Role.DEVICE
        access.revoke(archive, check_setting("participant", name), role)
    click.echo("Revoked.")


@collect.command()
@_database_option
@json_option
def tokens(as_json: bool) -> None:
    """List who holds a token."""
    with closing(open_archive(create=False)) as archive:
        from edge_agent.collector.access import holders

        rows = holders(archive)
    lines = [f"{row['role']:10}  {row['name']}" for row in rows]
    show(as_json, rows, "\n".join(lines) or "Nobody does.")


@collect.command("import")
@click.argument("file", type=FILE)
@click.option("--participant", help="Whose it is. Default: what the file says.")
@_database_option
@json_option
def import_(file: Path, participant: str | None, as_json: bool) -> None:
    """Take in a file from `sync --out`."""
    with closing(open_archive()) as archive:
        from edge_agent.collector.offline_import import import_file

        result = import_file(archive, file, participant)
    text = f"Took in {count(result.summaries, 'window')} for {result.participant}."
    show(as_json, result._asdict(), text)
    if result.refused:
        raise EdgeAgentError(f"{len(result.refused)} more were refused ({result.refused[0]})")
