"""Notes the pauses and flights that the settings reveal, before the settings forget them."""

from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from edge_agent.agent.log import Log
from edge_agent.routine.windows import Absence, first_window

_FLIGHT = timedelta(hours=2)  # a smaller change of zone skips and repeats next to nothing


def note_absences(log: Log, current: int, now: datetime) -> None:
    store, config = log.store, log.config
    noted = store.windows.last_paused() if config.all_pauses else 0
    for pause in config.all_pauses:
        first, last = first_window(pause.first), min(first_window(pause.last) + 1, current)
        if pause.first == date.min:
            decided = (it.window for it in store.decisions.all(until=current, last=1))
            first = next(decided, current)
        store.windows.add_absences(range(max(first, noted + 1), last + 1), Absence.PAUSED)
    if (left := store.change_zone(config.timezone)) and not config.keeps_trial_method:
        there, here = (
            now.astimezone(zone).replace(tzinfo=None) for zone in (ZoneInfo(left), log.zone)
        )
        if abs(here - there) >= _FLIGHT:
            first, last = sorted([log.calendar.locate(there)[0], current])
            store.windows.add_absences(range(first, last + 1), Absence.FLIGHT)
            # Flying west, a window can come round again, and then needs reminders of its own.
            began, result_at = log.calendar.span(current)[0], store.decisions.result_at(current)
            relived = result_at is not None and result_at < began
            store.decisions.set_aside_after(current - relived, now.timestamp())
