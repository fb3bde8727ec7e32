"""`pair`, `capture` and `decode`: the brush itself."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import click

from edge_agent.cli.common import FILE, json_option, show
from edge_agent.cli.home import device_clock, open_agent, pass_person, whom
from edge_agent.cli.output import is_stdout
from edge_agent.cli.wording import brushing_record, count, describe
from edge_agent.config.device import check_adapter, read_adapter, save_adapter
from edge_agent.config.home import Home, PersonFolder
from edge_agent.errors import InputError, RadioError, one_line
from edge_agent.system.platform import need_bluez

if TYPE_CHECKING:
    from edge_agent.brush.pairing import Candidate

_SECONDS = click.FloatRange(0, 86400, min_open=True)


@click.command()
@click.option("--timeout", type=_SECONDS, default=60, show_default=True, help="Seconds to wait.")
@click.option("--brand", metavar="BRAND", help="Needed for sonicare and oclean.")
@click.option("--address", help="Take the brush with this address, wherever it is.")
@click.option("--replace", is_flag=True, help="Forget the person's other brushes.")
@click.option(
    "--earlier/--from-now",
    default=None,
    help="Whether the brushings that it already holds are this person's. "
    "Default: yes, unless somebody else here has had it.",
)
@click.option(
    "--adapter",
    metavar="NAME",
    help="The Bluetooth adapter for everyone, from now on: such as hci1, an address, or auto.",
)
@click.option("--forget", metavar="ADDRESS", help="Stop listening to this brush instead.")
@pass_person
@click.pass_obj
def pair(
    home: Home,
    person: PersonFolder,
    timeout: float,
    brand: str | None,
    address: str | None,
    replace: bool,
    earlier: bool | None,
    adapter: str | None,
    forget: str | None,
) -> None:
    """Enrol the brush that you switch on."""
    from edge_agent.service.owners import pair_brush

    with open_agent(person) as agent:
        if forget:
            agent.forget(forget)
            return click.echo(f"Forgot {forget}{whom(person)}. Its brushings stay in the log.")
        brush = _find_brush(home, timeout, brand, address, adapter)
        since = pair_brush(home, person, brush, device_clock().read().now, earlier)
        paired = f"{brush.address} ({brush.brand.title}){whom(person)}"
        click.echo(f"Paired {paired}. You can switch it off.")
        if since:
            local = since.astimezone(agent.config.zone)
            click.echo(f"Its brushings from before {local:%F %H:%M} are left out; see --earlier.")
        for old in sorted(set(agent.brushes()) - {brush.address}) if replace else ():
            agent.forget(old)
            click.echo(f"Forgot {old}{whom(person)}. Its brushings stay in the log.")


def _find_brush(
    home: Home, timeout_s: float, brand: str | None, address: str | None, adapter: str | None
) -> "Candidate":
    """An adapter is saved only once it has heard the brush, and by its lasting address."""
    need_bluez()
    import asyncio

    from edge_agent.brush.radio import Radio
    from edge_agent.service.pairing import find_brush

    wanted = read_adapter(home) if adapter is None else check_adapter(adapter)
    radio = Radio(adapter=wanted)
    ask = partial(click.echo, "Switch your brush on now, close to this device.")
    brush = asyncio.run(find_brush(radio, timeout_s, ask, brand, address))
    if adapter is not None and radio.adapter:
        save_adapter(home, wanted and radio.adapter.address)
        click.echo(f"This device now uses the adapter {radio.adapter}.")
    return brush


@click.command()
@click.option("--out", type=FILE, help="A new file for the trace. Default: standard output.")
@click.option("--seconds", type=_SECONDS, default=300, show_default=True, help="How long for.")
@click.option(
    "--brand", metavar="BRAND", help="Needed for a sonicare or oclean that is not paired."
)
@pass_person
def capture(person: PersonFolder, out: Path | None, seconds: float, brand: str | None) -> None:
    """Record what a brush sends, with no personal details, for a bug report.

    It records the paired brushes or, with none paired, the one that you switch on.
    """
    need_bluez()
    import asyncio

    from edge_agent.brush.brands import brand_named
    from edge_agent.service.capture import capturing

    out = None if out and is_stdout(out) else out
    if out and out.exists():
        raise InputError(f"{out} exists already; choose another name")

    def begin() -> TextIO:
        if out:
            out.touch(mode=0o600)
        click.echo("Recording: brush now, then leave the brush here. Ctrl-C stops early.", err=True)
        if not recorder.connects:
            click.echo("The agent is running, so stored brushings are left out.", err=True)
        return click.get_current_context().with_resource(out.open("w")) if out else sys.stdout

    with capturing(person, brand_named(brand) if brand else None) as recorder:
        trace = asyncio.run(recorder.record(seconds, begin))
    if not trace.frames:
        if out:
            out.unlink()
        raise RadioError(
            "no brush was heard, so there is no trace; switch it on close to this device, and "
            "name a Sonicare or an Oclean with --brand"
        )
    made = f"{count(trace.frames, 'frame')} and {count(trace.links, 'connection')}"
    click.echo(f"Recorded {made}, with no address, name or real date.", err=True)


@click.command()
@click.argument("trace", type=FILE)
@click.option("--frames", is_flag=True, help="List each frame's fields instead.")
@json_option
def decode(trace: Path, frames: bool, as_json: bool) -> None:
    """Replay a trace, and list its brushings."""
    from edge_agent.files.trace import TRACE_ORIGIN, decode_trace, explain_trace

    if frames:
        explained = list(explain_trace(trace))
        lines = [f"{frame['hex']}  {frame['fields'] or 'not understood'}" for frame in explained]
        return show(as_json, explained, "\n".join(lines))
    records, lines, (brushings, links) = [], [], decode_trace(trace)
    for each in brushings:
        t, local = (each.start - TRACE_ORIGIN).total_seconds(), each.start.replace(tzinfo=None)
        when = {"start_s": None, "local_time": local} if each.stored else {"start_s": t}
        records.append(when | brushing_record(each))
        lines.append(f"{local if each.stored else f'from t = {t:g} s'}  {describe(each)}")
    show(as_json, records, "\n".join(lines) or "No brushings in this trace.")
    for start, findings in links:
        held = count(sum(len(it.records) for _, it in findings.downloads), "record")
        end = f", then: {one_line(findings.problem)}" if findings.problem else ""
        t = start.at - TRACE_ORIGIN.timestamp()
        click.echo(f"The connection at t = {t:.0f} s brought {held}{end}.", err=True)
