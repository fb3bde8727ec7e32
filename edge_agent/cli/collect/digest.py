"""`collect digest`: a daily message to the coordinator."""

from datetime import datetime
from pathlib import Path

import click
from click.core import ParameterSource

from edge_agent.cli.collect.common import database_option, open_archive
from edge_agent.cli.common import FILE
from edge_agent.collector import RUN_IN_DAYS
from edge_agent.config.home import read_settings, standard_names
from edge_agent.errors import DeliveryError

run_in_option = click.option(
    "--run-in",
    metavar="DAYS",
    type=click.IntRange(0),
    default=RUN_IN_DAYS,
    envvar="EDGE_AGENT_RUN_IN",
    show_default=True,
    show_envvar=True,
    help="How long a new kit may go without randomising.",
)


@click.command()
@click.option("--settings", "path", type=FILE, help="A TOML file of notifier settings.")
@click.option("--ntfy-url", metavar="URL", help="An ntfy topic to send it to.")
@click.option("--webhook-url", metavar="URL", help="A webhook to post it to.")
@click.option("--link", metavar="URL", help="The page's address, to end the message with.")
@click.option("--again", is_flag=True, help="Send it even if today's has gone.")
@click.option("--dry-run", is_flag=True, help="Only print it.")
@run_in_option
@database_option
@click.pass_context
def digest(
    context: click.Context,
    /,
    path: Path | None,
    link: str | None,
    again: bool,
    dry_run: bool,
    run_in: int,
    **urls: str | None,
) -> None:
    """Tell the coordinator how many people to phone. It goes once a day, however often it runs."""
    settings = standard_names(read_settings(path), path) if path else {}
    settings |= {name: url for name, url in urls.items() if url}
    if context.parent and context.get_parameter_source("run_in") is ParameterSource.DEFAULT:
        run_in = context.parent.params["run_in"]
    with open_archive() as archive:
        from edge_agent.collector.digest import digest_text, send_digest

        now = datetime.now().astimezone()
        text = digest_text(archive, now, run_in, link)
        if dry_run:
            return click.echo(text)
        sent = send_digest(archive, settings, text, now, again=again)
    if sent.delivered:
        click.echo(f"Sent by {', '.join(sent.delivered)}: {text}")
    if sent.already:
        click.echo(f"Today's has already gone by {', '.join(sent.already)}; --again sends another.")
    if sent.failed:
        reasons = ", or ".join(f"by {name} ({why})" for name, why in sent.failed.items())
        raise DeliveryError(f"the digest was not delivered {reasons}")
