"""`pair`, `capture` and `decode`: the brush itself."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TextIO

import click

from edge_agent.cli.common import (
    FILE,
    brushing_record,
    count,
    describe,
    echo_json,
    json_option,
    open_agent,
)
from edge_agent.errors import InputError
from edge_agent.home import Home

_SECONDS = click.FloatRange(0, 86400, min_open=True)


@click.command()
@click.option("--timeout", type=_SECONDS, default=60, show_default=True, help="Seconds to wait.")
@click.option("--forget", metavar="ADDRESS", help="Stop listening to this brush instead.")
@click.pass_obj
def pair(home: Home, timeout: float, forget: str | None) -> None:
    """Enrol the brush that you switch on."""
    import asyncio

    from edge_agent.brush.radio import find_brush

    with open_agent(home) as agent:
        if forget:
            agent.forget(forget)
            return click.echo(f"Forgot {forget}. Its brushings stay in the log.")
        address = asyncio.run(find_brush(timeout, lambda: click.echo("Switch your brush on now.")))
        agent.enrol(address)
    click.echo(f"Paired {address}. You can switch it off.")


@click.command()
@click.option("--out", type=FILE, help="A new file for the trace. Default: standard output.")
@click.option("--seconds", type=_SECONDS, default=300, show_default=True, help="How long for.")
@click.pass_obj
def capture(home: Home, out: Path | None, seconds: float) -> None:
    """Record a brush's frames, without its address.

    It records the paired brushes or, with none paired, the one that you switch on.
    """
    import asyncio

    from edge_agent.service.capture import record

    if out and out.exists():
        raise InputError(f"{out} exists already; choose another name")
    brushes = []
    if home.config_path.exists():
        with open_agent(home) as agent:
            brushes = agent.brushes()
    with ExitStack() as files:

        def begin() -> TextIO:
            click.echo("Recording: brush now. Ctrl-C stops early.", err=True)
            if out is None:
                return sys.stdout
            out.touch(mode=0o600)
            return files.enter_context(out.open("w"))

        frames = asyncio.run(record(brushes, seconds, begin))
        click.echo(f"Recorded {count(frames, 'frame')}.", err=True)


@click.command()
@click.argument("trace", type=FILE)
@json_option
def decode(trace: Path, as_json: bool) -> None:
    """List the brushings in a trace."""
    from edge_agent.brush.trace import TRACE_ORIGIN, decode_trace

    timed = [((each.start - TRACE_ORIGIN).total_seconds(), each) for each in decode_trace(trace)]
    if as_json:
        return echo_json([{"start_s": t, **brushing_record(each)} for t, each in timed])
    lines = [f"from t = {t:g} s  {describe(each)}" for t, each in timed]
    click.echo("\n".join(lines) or "No brushings in this trace.")
