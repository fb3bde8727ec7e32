"""The `edge-agent` command. Each subcommand imports what it needs, so that `--help` is instant."""

from pathlib import Path

import click

from edge_agent.cli.brush import capture, decode, pair
from edge_agent.cli.bundles import bundle, recommend
from edge_agent.cli.collect import collect
from edge_agent.cli.common import FOLDER, OneLineGroup
from edge_agent.cli.demo import demo
from edge_agent.cli.device import backup, clock, doctor, restore, run, service, tick
from edge_agent.cli.edit import add, correct, delete
from edge_agent.cli.home import person_option, speak_of
from edge_agent.cli.imports import import_
from edge_agent.cli.init import init
from edge_agent.cli.people import erase, people
from edge_agent.cli.person import log, status
from edge_agent.cli.reminders import notify, pause, resume, set_
from edge_agent.cli.replay import replay
from edge_agent.cli.results import audit, export, report
from edge_agent.cli.routine import routine
from edge_agent.cli.sync import sync, wipe
from edge_agent.config.home import Home


@click.group(
    cls=OneLineGroup,
    commands=[
        *(demo, init, pair, run, tick, service, doctor, status, log, add, import_, correct, delete),
        *(people, erase, clock, backup, restore, capture, decode, replay, bundle, recommend),
        *(set_, notify, pause, resume, routine, report, export, audit, sync, wipe, collect),
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.option(
    "--home",
    type=FOLDER,
    default="~/.edge-agent",
    envvar="EDGE_AGENT_HOME",
    show_default=True,
    show_envvar=True,
    help="The folder with the config and the database.",
)
@person_option
@click.version_option(package_name="toothbrush-edge-agent")
@click.pass_context
def main(context: click.Context, home: Path) -> None:
    """Hears a toothbrush, learns its person's routine and reminds them in time, offline.

    Try `demo` first. Then: `init`, `pair`, `run`.
    """
    given = context.get_parameter_source("home") is click.core.ParameterSource.COMMANDLINE
    context.obj = speak_of(Home(home, was_given=given))
