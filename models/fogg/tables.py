"""The experiment's results as a text table."""

from models.common.tables import Row, table
from models.fogg.reference import REFERENCE

_MEASURES = {"prompts_per_day": 2, "activities_per_day": 2, "effectiveness": 3}  # with their digits
_HEADERS = ["Condition", "Strategy", "Runs", "Prompts a day", "Activities a day", "Effectiveness"]
_NOTE = """Simulated. Effectiveness is activities over prompts, in all runs; ± is a standard error.
The paper's measure, here for days 43 to 56, drops runs with no activity."""


def receptivity_table(rows: list[Row], *, beside_reference: bool) -> str:
    cells = []
    for row in rows:
        theirs = REFERENCE.get((row["condition"], row["strategy"])) if beside_reference else None
        measures = [
            " ± ".join(_number(row[key], digits) for key in (name, f"{name}_se"))
            + (f" ({theirs[place][0]:.{digits}f})" if theirs else "")
            for place, (name, digits) in enumerate(_MEASURES.items())
        ]
        dropped, flattered = f"{row['no_activity_share']:.0%}", row["paper_effectiveness"]
        which = row["condition"], row["strategy"], row["runs"]
        cells.append([*which, *measures, dropped, _number(flattered)])
    brackets = "\nIn brackets: the authors' own simulator." * beside_reference
    return f"{table(cells, [*_HEADERS, 'No activity', 'Paper measure'])}\n\n{_NOTE}{brackets}"


def _number(value: float | None, digits: int = 2) -> str:
    return "-" if value is None else f"{value:.{digits}f}"
