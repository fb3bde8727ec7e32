"""A study's roster: a table with a row for each participant, and their dates."""

from datetime import date
from pathlib import Path

from edge_agent.config.checks import check_day, check_setting
from edge_agent.errors import ConfigError, InputError
from edge_agent.files.events import PARTICIPANT_TITLES
from edge_agent.files.numbers import NO_VALUE
from edge_agent.files.table import blaming, read_table
from edge_agent.files.timestamps import infer_date_order, parse_date

MOST_PARTICIPANTS = 100_000
_WORDS = {
    "consent": ("consent", "consented"),
    "start": ("start", "starts", "started"),
    "end": ("end", "ends", "ended", "finish", "stop"),
    "withdrawn": ("withdrawn", "withdrawal", "withdrew"),
}
_SPELLINGS = ("{}date", "dateof{}", "{}on", "study{}", "{}")
_DATES = {
    name: [it.format(word) for it in _SPELLINGS for word in words] for name, words in _WORDS.items()
}
_COLUMNS = {"participant": (*PARTICIPANT_TITLES, "studyid", "recordid", "id"), **_DATES}


def read_roster(path: Path, date_order: str | None) -> dict[str, dict[str, date]]:
    """Each participant's dates. An empty cell gives none."""
    rows = list(read_table(path, _COLUMNS, ["participant"], MOST_PARTICIPANTS))
    if not rows:
        raise InputError(f"{path} has a header but no rows")
    if not (columns := [name for name in _DATES if name in rows[0].cells]):
        raise InputError(f"{path} needs a column of dates: {', '.join(_DATES)}")
    date_order = date_order or infer_date_order(it.cells[name] for it in rows for name in columns)
    roster: dict[str, dict[str, date]] = {}
    for row in rows:
        try:
            name, dates = check_setting("participant", row.cells["participant"]), {}
            for column in (it for it in columns if row.cells[it].lower() not in NO_VALUE):
                with blaming(path, row, column):
                    dates[column] = check_day(column, parse_date(row.cells[column], date_order))
        except ConfigError as error:
            raise InputError(f"{path}, line {row.line}: {error}") from None
        if not dates:
            raise InputError(
                f"{path}, line {row.line}: {name!r} has no date; give one, or delete the row"
            )
        if roster.setdefault(name, dates) != dates:
            raise InputError(
                f"{path}, line {row.line}: {name!r} has other dates above; keep one row"
            )
    return roster
