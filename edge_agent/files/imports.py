"""One person's past brushings, from whichever kind of file holds them."""

from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

from edge_agent.errors import InputError
from edge_agent.files import home_assistant
from edge_agent.files.apple_health import read_apple_health
from edge_agent.files.brushing_table import read_brushing_table
from edge_agent.files.reading import Reading, TableOptions
from edge_agent.files.table import has_columns
from edge_agent.routine.brushing import Account, check_past


def read_import(path: str | Path, zone: tzinfo, now: datetime, **options: Any) -> list[Account]:
    """The brushings alone. It takes the options of `examine`."""
    return examine(path, zone, now, **options).accounts


def examine(
    path: str | Path,
    zone: tzinfo,
    now: datetime,
    date_order: str | None = None,
    entity: str | None = None,
    **table_options: Any,
) -> Reading:
    """A table, a Home Assistant history, or an Apple Health export."""
    options = TableOptions(**table_options)
    is_apple = (path := Path(path)).suffix.lower() in (".xml", ".zip")
    is_history = not is_apple and has_columns(path, home_assistant.COLUMNS)
    if entity and not is_history:
        raise InputError(f"--entity is for a Home Assistant history, which {path} is not")
    if not (is_apple or is_history):
        return read_brushing_table(path, zone, now, date_order, options)
    if given := [name.replace("_", "-") for name, value in table_options.items() if value]:
        kind = "an Apple Health export" if is_apple else "a Home Assistant history"
        raise InputError(f"--{given[0]} is for a table, and {path} is {kind}")
    if is_apple:
        reading = read_apple_health(path, zone)
    else:
        reading = home_assistant.read_home_assistant(path, zone, date_order, entity)
    latest = max(account.brushing.start for account in reading.accounts)
    try:
        check_past(latest, now)
    except InputError as error:
        raise InputError(f"{path}: the brushing at {error}") from None
    return reading
