"""`bundle`: the models that a person starts from."""

from pathlib import Path

import click

from edge_agent.cli.common import FOLDER, echo_json, json_option, pass_person
from edge_agent.config.home import PersonFolder


@click.command()
@click.argument("folder", required=False, type=FOLDER)
@click.option("--default", is_flag=True, help="Go back to the bundle that ships with the agent.")
@json_option
@pass_person
def bundle(person: PersonFolder, folder: Path | None, default: bool, as_json: bool) -> None:
    """Install the model bundle in FOLDER, or show the one in use."""
    from edge_agent.forecast.bundle import DEFAULT_FOLDER, load_bundle
    from edge_agent.service.install_bundle import install_bundle

    if folder and default:
        raise click.UsageError("Give a folder or --default, not both.")
    if folder:
        install_bundle(person, folder)
    if default:
        person.configure({"bundle": None})
    place = Path(person.config().bundle or DEFAULT_FOLDER)
    in_use = load_bundle(place)
    if as_json:
        return echo_json(
            {"version": in_use.version, "trained_on": in_use.trained_on, "folder": str(place)}
        )
    click.echo(f"Using bundle {in_use.version}, trained on {in_use.trained_on}.\nIt is in {place}.")
