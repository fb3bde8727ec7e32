"""Results as text tables."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from tabulate import tabulate

from models.when import published
from models.when.fidelity import STATISTICS
from models.when.leads import PRECEDING
from models.when.scores import INTERVALS
from models.when.simulate import VARIANTS

Row: TypeAlias = dict[str, Any]
_STAR = "* differs from the usual time (paired Wilcoxon, p < 0.05)"
_SENT_ONLY = "With follow-ups, only reminders that were sent count"


def table(rows: Sequence[Sequence[object]], headers: Sequence[str]) -> str:
    return tabulate(rows, headers, tablefmt="github", disable_numparse=True)


def evaluation_tables(rows: list[Row]) -> str:
    held = {row["forecaster"]: row["intervals"] for row in rows if row["intervals"]}
    intervals = [
        [name, *(f"{share:.1f}" for share in each.values())] for name, each in held.items()
    ]
    leads = {
        _name(row).replace("best-window", "quantile"): row["leads"].values()
        for row in rows
        if row["leads"] and not row["follow_up"]
    }
    lead_rows = [
        [name, *("" if it is None else f"{it:.2f}" for it in each)] for name, each in leads.items()
    ]
    return "\n\n".join(
        [
            f"Coverage, %: mean ± SD over people. {_STAR}. {_SENT_ONLY}",
            _by_tolerance(rows, _coverage),
            "Its 95% bootstrap interval over people",
            _by_tolerance(rows, lambda row: "{:.1f} to {:.1f}".format(*row["interval"])),
            "Closeness: the same reminders' coverage within 30 minutes, %",
            _by_tolerance(rows, lambda row: f"{row['within_30_min']:.1f}"),
            "Lapses caught: empty windows with a reminder in the hour after the normal time, %",
            _by_tolerance(
                rows, lambda row: "" if (it := row["lapses_caught"]) is None else f"{it:.1f}"
            ),
            "Reminders sent in each window",
            _by_tolerance(rows, lambda row: f"{row['sent']:.2f}"),
            "Mean lead in hours that it takes for this share of reminders to precede the brushing",
            table(lead_rows, ["", *(f"{share}%" for share in PRECEDING)]),
            "Prompts after the window's first brushing, %: mean ± SD over people",
            _by_tolerance(rows, lambda row: f"{row['late']:.1f} ± {row['late_sd']:.1f}"),
            "Hours from the prompt to the first brushing, where the prompt came first",
            _by_tolerance(
                rows, lambda row: "" if row["wait_h"] is None else f"{row['wait_h']:.1f}"
            ),
            "The offset in hours, or alpha, as chosen on other people",
            _by_tolerance(
                [it for it in rows if it["timing"] != "best-window"],
                lambda row: f"{row['parameter']:.2f}",
            ),
            "First brushings inside the forecast's central intervals, %",
            table(intervals, ["Forecaster", *(f"{level}%" for level in INTERVALS)]),
        ]
    )


def simulation_tables(rows: list[Row], observed: Row, beside_paper: bool) -> str:
    def cell(row: Row) -> str:
        theirs = published.SIMULATED_COVERAGE.get((row["variant"], row["timing"]))
        beside = f" ({theirs[row['tolerance_h'] - 1]:.1f})" if theirs and beside_paper else ""
        return _coverage(row) + beside

    note = " The paper's figure is in brackets." if beside_paper else ""
    parts = [f"Simulated coverage, %: mean ± SD over people. {_STAR}.{note}"]
    for variant in VARIANTS:
        own = [row for row in rows if row["variant"] == variant]
        parts += [f"Effect of a reminder: {variant}", _by_tolerance(own, cell)]

    # The paper does not say which strategy its check ran under; this is its trial's own.
    usual = [row for row in rows if row["timing"] == "usual"]
    tolerance_h = min((row["tolerance_h"] for row in usual), key=lambda hours: abs(hours - 2))
    columns = {"input": observed}
    columns |= {
        row["variant"]: row["statistics"] for row in usual if row["tolerance_h"] == tolerance_h
    }
    fidelity = [
        [title]
        + [
            f"{column[name]['mean']:.2f} ± {column[name]['sd']:.2f}"
            + (f" ({published.STATISTICS[source][place]:.2f})" if beside_paper else "")
            for source, column in columns.items()
        ]
        for place, (name, title) in enumerate(STATISTICS.items())
    ]
    title = f"Fidelity: mean ± SD over people, reminded at the usual time with C = {tolerance_h} h"
    return "\n\n".join([*parts, title, table(fidelity, ["", *columns])])


def _name(row: Row) -> str:
    return " ".join(
        filter(None, (row["forecaster"], row["timing"], row["follow_up"] and "follow-up"))
    )


def _coverage(row: Row) -> str:
    star = "*" if row["p_value"] is not None and row["p_value"] < 0.05 else ""
    return f"{row['coverage']:.1f} ± {row['sd']:.1f}{star}"


def _by_tolerance(rows: list[Row], cell: Callable[[Row], str]) -> str:
    lines: dict[str, list[str]] = {}
    for row in rows:
        name = _name(row)
        lines.setdefault(name, [name]).append(cell(row))
    tolerances = dict.fromkeys(f"{row['tolerance_h']} h" for row in rows)
    return table(list(lines.values()), ["", *tolerances])
