"""`collect`: the receiver that a study runs."""

from typing import Any

import click

from edge_agent.cli.collect.common import database_option, open_archive
from edge_agent.cli.collect.digest import digest, run_in_option
from edge_agent.cli.collect.enrolment import enrol, erase, participants, withdraw
from edge_agent.cli.collect.kits import conflicts, kits, settle, swap
from edge_agent.cli.collect.records import dictionary, import_, log, missing
from edge_agent.cli.collect.tokens import revoke, token, tokens
from edge_agent.errors import InputError

_SERVER: dict[str, Any] = {"limit_concurrency": 500, "access_log": False, "server_header": False}
_EXISTING = click.Path(exists=True, dir_okay=False)


@click.group(
    invoke_without_command=True,
    commands=[
        *(enrol, participants, withdraw, erase, token, tokens, revoke),
        *(swap, kits, conflicts, settle, import_, missing, log, dictionary, digest),
    ],
)
@database_option
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", type=click.IntRange(1, 65535), default=8470, show_default=True)
@click.option("--certificate", "ssl_certfile", type=_EXISTING, help="A PEM file, to serve HTTPS.")
@click.option(
    "--key", "ssl_keyfile", type=_EXISTING, help="Its private key, if that is in another file."
)
@click.option("--behind-proxy", is_flag=True, help="A proxy on a private network provides HTTPS.")
@run_in_option
@click.pass_context
def collect(context: click.Context, /, behind_proxy: bool, run_in: int, **listen: Any) -> None:
    """Run the receiver or, with a COMMAND, look after it."""
    from edge_agent.system.http import is_loopback

    if context.invoked_subcommand:
        return
    if not (listen["ssl_certfile"] or behind_proxy or is_loopback(listen["host"])):
        raise InputError(
            "plain HTTP is served only on loopback; pass --certificate or --behind-proxy"
        )
    with open_archive(create=True) as archive:
        import uvicorn

        from edge_agent.collector.app import make_app

        uvicorn.run(make_app(archive, run_in, behind_proxy=behind_proxy), **listen, **_SERVER)
