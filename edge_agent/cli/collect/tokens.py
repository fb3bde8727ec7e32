"""`collect token`, `tokens` and `revoke`: who may reach the receiver."""

import click

from edge_agent.cli.collect.common import acting, acting_options, database_option, open_archive
from edge_agent.cli.common import json_option, show

_researcher_option = click.option("--researcher", is_flag=True, help="One who reads, not a device.")


@click.command()
@click.argument("names", nargs=-1, required=True)
@_researcher_option
@acting_options
@json_option
def token(names: tuple[str, ...], researcher: bool, as_json: bool) -> None:
    """Issue a token for each participant, in place of any earlier one. It is shown only now."""
    with acting(create=True) as coordinator:
        from edge_agent.collector.access import Role

        issued, ended = coordinator.issue(names, Role.RESEARCHER if researcher else Role.DEVICE)
    for name, was_used in ended.items():
        advice = " Their kit stops syncing and randomising until it has the new one." * was_used
        click.echo(f"Ended the earlier token of {name}.{advice}", err=True)
    show_tokens(issued, as_json)


@click.command()
@click.argument("name")
@_researcher_option
@acting_options
def revoke(name: str, researcher: bool) -> None:
    """End a token at once, and refuse that participant's files. Their summaries stay."""
    with acting() as coordinator:
        from edge_agent.collector.access import Role

        coordinator.revoke(name, Role.RESEARCHER if researcher else Role.DEVICE)
    click.echo("Revoked.")


@click.command()
@database_option
@json_option
def tokens(as_json: bool) -> None:
    """List who holds a token."""
    with open_archive() as archive:
        from edge_agent.collector.access import holders

        rows = holders(archive)
    lines = [f"{row['role']:10}  {row['name']}" for row in rows]
    show(as_json, rows, "\n".join(lines) or "Nobody does.")


def show_tokens(issued: dict[str, str], as_json: bool) -> None:
    lines = [each if len(issued) == 1 else f"{each}  {name}" for name, each in issued.items()]
    show(as_json, issued, "\n".join(lines))
