"""`run`, `tick`, `service`, `doctor`, `clock`, `backup` and `restore`: looking after the device."""

import gc
import shlex
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge_agent.cli.common import FILE, date_order_option, json_option, show, typed_time
from edge_agent.cli.home import device_clock, open_agent, pass_person, speak_of, suggestion, whom
from edge_agent.cli.wording import count
from edge_agent.config.home import Home, PersonFolder
from edge_agent.errors import EdgeAgentError, InputError

if TYPE_CHECKING:
    from edge_agent.agent import Agent


@click.command()
@click.pass_obj
def run(home: Home) -> None:
    """Listen for everyone's brushes and send reminders, until stopped."""
    from edge_agent.service.daemon import serve

    gc.set_threshold(700)  # Python's own, which the command raised to start quickly
    _log_to_terminal()
    serve(home)


@click.command()
@click.pass_obj
def tick(home: Home) -> None:
    """Send what is due, sync, and stop. Where `run` cannot stay up, call it every 15 minutes.

    It exits with 1 if anything failed, for anyone.
    """
    from edge_agent.service.once import tick_once

    _log_to_terminal()
    if not tick_once(home):
        raise click.exceptions.Exit(1)


@click.command()
@click.option("--print", "print_only", is_flag=True, help="Show the unit, and change nothing.")
@click.option("--remove", is_flag=True, help="Stop the service and remove it.")
@click.pass_obj
def service(home: Home, print_only: bool, remove: bool) -> None:
    """Have systemd keep `run` going, as you, from every boot. It uses sudo to install the unit."""
    from edge_agent.service import systemd

    if remove:
        systemd.uninstall()
        return click.echo("Removed the service. The log is kept.")
    if not home.everyone():
        raise InputError(f"nobody is set up in {home.folder}; run `init` first, and leave out sudo")
    if print_only:
        return click.echo(systemd.unit_text(home), nl=False)
    systemd.install(systemd.unit_text(home))
    click.echo(f"Installed and started. `journalctl -u {systemd.UNIT}` shows what it does.")


@click.command()
@json_option
@click.pass_obj
def doctor(home: Home, as_json: bool) -> None:
    """Check the installation. It exits with 1 if it finds a problem."""
    from edge_agent.service.doctor import Level, examine

    findings = list(examine(home))
    lines = [
        f"{level:8} {f'{person}, ' if person else ''}{check}: {detail}"
        for check, level, detail, person in findings
    ]
    show(as_json, [finding._asdict() for finding in findings], "\n".join(lines))
    if any(finding.level is Level.PROBLEM for finding in findings):
        raise click.exceptions.Exit(1)


@click.command()
@click.option("--set", "time", metavar="TIME", help="The local date and time now. Needs no root.")
@date_order_option
@json_option
@click.pass_obj
def clock(home: Home, time: str | None, date_order: str | None, as_json: bool) -> None:
    """Show the agent's time and how far it is trusted, or set it on a device with no network."""
    from edge_agent.clock.trust import Source

    device = device_clock()
    with _anyones_agent(home) as agent:
        zone = agent.config.zone
        if time and device.system().source is Source.NETWORK:
            raise InputError("the network sets this clock; if it looks wrong, check the time zone")
        if time:
            before = device.read().now.astimezone(zone)
            device.set(typed_time(time, zone, date_order), Source.USER)
            click.echo(f"Changed the time for everyone from {before:%a %F %T} to:", err=True)
        reading = device.read()
        now, epoch = reading.now.astimezone(zone), agent.judge_clock(reading)
    record = {
        "now": now,
        "trust": epoch.trust,
        "set_by": reading.source,
        "unchecked": not epoch.is_checked,
    }
    note = "" if epoch.is_checked else ", and nothing vouches for it; --set gives the time"
    show(as_json, record, f"{now:%a %Y-%m-%d %H:%M:%S %Z}: {epoch.trust}{note}")


@click.command()
@pass_person
def backup(person: PersonFolder) -> None:
    """Copy the log to the backups folder now. The daemon does so by itself."""
    from edge_agent.agent.backups import Backups

    click.echo(f"Saved {Backups(person).make()}{whom(person)}.")


@click.command()
@click.argument("file", required=False, type=FILE)
@click.option("--empty", is_flag=True, help="Start a new log instead.")
@click.option("--force", is_flag=True, help="Take it even if it seems to be somebody else's.")
@pass_person
def restore(person: PersonFolder, file: Path | None, empty: bool, force: bool) -> None:
    """Bring back the backup in FILE, or the newest that is sound. Stop the daemon first."""
    from edge_agent.agent.backups import Backups
    from edge_agent.service.household import sole_daemon

    if file and empty:
        raise click.UsageError("Give a file or --empty, not both.")
    person.check_set_up()
    backups, now = Backups(person), device_clock().read().now.timestamp()
    with sole_daemon(person.home):
        done = backups.start_empty(now) if empty else backups.restore(file, now, force=force)
    if empty:
        click.echo(f"Started a new log{whom(person)}. Pair the brush again.")
    else:
        held = count(done.brushings, "brushing")
        click.echo(f"Restored {done.backup}{whom(person)}, with {held}.")
    if done.replaced and done.brushings_before is None:
        click.echo(f"The log that was there is damaged, and is kept as {done.replaced}.")
    elif done.replaced:
        held = count(done.brushings_before or 0, "brushing")
        undo = suggestion(person, f"restore {shlex.quote(str(done.replaced))}")
        click.echo(f"The log that was there had {held}. It is kept: `{undo}` brings it back.")


def _anyones_agent(home: Home) -> "Agent":
    """The clock is everyone's, so one person's broken settings must not stop it being set."""
    for person in home.everyone():
        with suppress(EdgeAgentError):
            return open_agent(person, only_reading=True)
    return open_agent(speak_of(next(iter(home.everyone()), home)), only_reading=True)


def _log_to_terminal() -> None:
    import logging

    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("edge_agent").setLevel(logging.INFO)
