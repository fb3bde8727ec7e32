"""One person's past brushings, from whichever kind of file holds them."""

from datetime import datetime, tzinfo
from pathlib import Path

from edge_agent.errors import InputError
from edge_agent.files import home_assistant
from edge_agent.files.apple_health import read_apple_health
from edge_agent.files.events import MOST_BRUSHINGS, check_past, read_brushings
from edge_agent.files.table import has_columns
from edge_agent.routine.brushing import Brushing


def read_import(
    path: str | Path,
    zone: tzinfo,
    now: datetime,
    date_order: str | None = None,
    participant: str | None = None,
    entity: str | None = None,
) -> list[Brushing]:
    """A table, a Home Assistant history, or an Apple Health export."""
    is_apple = (path := Path(path)).suffix.lower() in (".xml", ".zip")
    is_history = not is_apple and has_columns(path, home_assistant.COLUMNS)
    if (entity and not is_history) or (participant and (is_apple or is_history)):
        raise InputError("--entity is for a Home Assistant history, and --participant for a table")
    if is_apple:
        brushings = read_apple_health(path, zone, MOST_BRUSHINGS)
    elif is_history:
        brushings = home_assistant.read_home_assistant(path, zone, date_order, entity)
    else:
        return read_brushings(path, zone, now, date_order, participant)
    latest = max(brushing.start for brushing in brushings)
    try:
        check_past(latest, now)
    except ValueError as error:
        raise InputError(f"{path}: the brushing at {latest} {error}") from None
    return brushings
