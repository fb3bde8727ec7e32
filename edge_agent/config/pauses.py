"""Days with no reminders. Pauses add up: booking one never cancels another."""

from collections.abc import Iterable
from datetime import date, timedelta
from typing import Any, NamedTuple

_REMEMBERED = timedelta(days=366)  # the log may not have been opened since a pause ended


class Pause(NamedTuple):
    """Both days are included. `first` is `date.min` if only `pause_until` was set."""

    first: date
    last: date

    def covers(self, day: date) -> bool:
        return self.first <= day <= self.last

    def __str__(self) -> str:
        start = "" if self.first == date.min else f"from {self.first:%a %d %b} "
        return f"{start}to the end of {self.last:%a %d %b %Y}"


def pause_settings(pauses: Iterable[Pause], today: date) -> dict[str, Any]:
    """The current or next one is `pause_from` and `pause_until`, and the others are `pauses`."""
    ordered = sorted(set(pauses))
    soonest = next((it for it in ordered if it.last >= today), None)
    others = [
        f"{it.first}..{it.last}"
        for it in ordered
        if it != soonest and it.first > date.min and it.last >= today - _REMEMBERED
    ]
    return {
        "pause_from": soonest.first if soonest and soonest.first > date.min else None,
        "pause_until": soonest and soonest.last,
        "pauses": others or None,
    }
