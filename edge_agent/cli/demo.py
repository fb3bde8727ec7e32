"""`demo`: the point of the product, on one screen."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge_agent.cli.common import echo_json, json_option, out_option
from edge_agent.cli.output import output
from edge_agent.routine.windows import wall_time

if TYPE_CHECKING:
    from edge_agent.arrays import Array

_FIRST_H, _LAST_H, _CELLS_PER_H = 3, 8, 8  # the chart runs from 19:00 to midnight
_WIDTH = (_LAST_H - _FIRST_H) * _CELLS_PER_H + 1
_FIXED, _LEARNED = click.style("F", fg="red"), click.style("A", fg="green", bold=True)


@click.command()
@click.option("--seed", type=click.IntRange(0), default=0, help="Another simulated person.")
@out_option(default="demo-report.html", show_default=True, help="For the report.")
@json_option
def demo(seed: int, out: Path, as_json: bool) -> None:
    """Watch the agent follow a simulated person for ten weeks."""
    import numpy as np

    from edge_agent.hosts.demo import CONFIG, run_demo
    from edge_agent.routine.coverage import CLOSE_H, is_covered

    with output(out, "report") as path:
        brushed, fixed, learned, *catches = run_demo(seed, path)
    total = (~np.isnan(brushed)).sum(1)
    fixed_hits, hits = (
        is_covered(brushed[..., None], planned, CONFIG.tolerance_h).sum(1)
        for planned in (fixed, learned)
    )
    fixed_close, close = (
        is_covered(brushed[..., None], it, CLOSE_H).sum(1) for it in (fixed, learned)
    )
    lapses, (fixed_caught, caught) = np.isnan(brushed).sum(1), (catches & np.isnan(brushed)).sum(-1)
    if as_json:
        columns = {"brushings": total, "fixed_covered": fixed_hits, "agent_covered": hits}
        columns |= {"fixed_close": fixed_close, "agent_close": close}
        columns |= {"lapses": lapses, "lapses_caught": caught}
        return echo_json({"simulated": True} | {key: row.tolist() for key, row in columns.items()})

    click.echo(
        f"A simulated person says that they brush at {CONFIG.morning} and {CONFIG.evening}.\n"
        "Then a new job pulls their day earlier. The agent hears only their brush.\n\n"
        "Evenings:  o a brushing   F a fixed reminder   A the agent's (week's median)\n"
    )
    labels = (f"{wall_time(1, hour):%H:%M}" for hour in range(_FIRST_H, _LAST_H))
    ruler = "".join(label.ljust(_CELLS_PER_H) for label in labels)
    click.echo(f"{'':9}{'':{_WIDTH}}  reminded in time")
    click.echo(f"{'':9}{ruler:{_WIDTH}}    fixed    agent")
    for week in range(len(total)):
        chart = _chart(brushed[week, 1::2], fixed[week, 1], float(np.median(learned[week, 1::2])))
        scores = (f"{column[week]}/{total[week]}" for column in (fixed_hits, hits))
        click.echo(f"week {week + 1:2}  {chart}{''.join(f'{score:>9}' for score in scores)}")
    click.echo(
        f"\nOver mornings and evenings:{'fixed':>32}{'agent':>9}\n"
        + _row(
            f"In time: they brushed within {CONFIG.tolerance_h:g} hours", fixed_hits, hits, total
        )
        + _row("Close: they brushed within 30 minutes", fixed_close, close, total)
        + _row("Lapses caught: a reminder just after they forgot", fixed_caught, caught, lapses)
        + "This is simulated; no real person was measured.\n\n"
        f"Their report is in {out}; open it in a browser.\n"
        "With a real brush: edge-agent init, edge-agent pair, edge-agent run."
    )


def _row(title: str, fixed: "Array", agent: "Array", total: "Array") -> str:
    shares = (f"{hits.sum() / max(total.sum(), 1):9.0%}" for hits in (fixed, agent))
    return f"{title:50}{''.join(shares)}\n"


def _chart(brushed: "Array", fixed: float, learned: float) -> str:
    marks = [(hour, "o") for hour in brushed] + [(fixed, _FIXED), (learned, _LEARNED)]
    cells = [" "] * _WIDTH
    for hour, mark in marks:
        if _FIRST_H <= hour <= _LAST_H:
            cells[round((hour - _FIRST_H) * _CELLS_PER_H)] = mark
    return "".join(cells)
