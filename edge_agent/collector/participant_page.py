"""What a participant's page shows, and what its forms do."""

from calendar import Calendar
from collections import Counter
from collections.abc import Callable, Mapping
from datetime import date
from statistics import median
from typing import Any, NamedTuple

from edge_agent.collector.coordinator import Coordinator
from edge_agent.collector.kits import Kit
from edge_agent.collector.reading import Participant
from edge_agent.collector.standing import Marks, Standing
from edge_agent.config.checks import check_day
from edge_agent.errors import InputError
from edge_agent.report.trial_table import trial_row
from edge_agent.routine.windows import first_window, wall_time

_MOST_MONTHS, _LATEST_WINDOWS = 12, 8
Form = Mapping[str, str]


class Month(NamedTuple):
    first: date
    weeks: list[list[tuple[date, Marks] | None]]  # from Monday; None is a day outside their time


class Service(NamedTuple):
    log: str
    spells: list[tuple[int, int]]  # the first and last windows of each
    left_out: int


def shown(person: Participant) -> dict[str, Any]:
    standing, rows = person.standing, list(map(trial_row, person.windows))
    durations = [it.duration_s for it in rows if it.brushed and it.duration_known]
    return {
        "person": person,
        "months": _months(standing),
        "latest": person.windows[: -_LATEST_WINDOWS - 1 : -1],
        "outcomes": Counter(standing.outcomes),
        "reminders": Counter(standing.reminders),
        "uses": Counter(standing.uses),
        "median_s": median(durations) if durations else None,
        "services": list(map(_service, person.kits)),
        "trial_row": trial_row,
    }


def _months(standing: Standing) -> list[Month]:
    days = {wall_time(window).date() for window in standing.windows}

    def cell(day: date, month: date) -> tuple[date, Marks] | None:
        if day not in days or day.month != month.month:
            return None
        return day, standing.marks(first_window(day), first_window(day) + 2)

    months = []
    for first in sorted({day.replace(day=1) for day in days})[-_MOST_MONTHS:]:
        weeks = Calendar().monthdatescalendar(first.year, first.month)
        cells = ([cell(day, first) for day in week] for week in weeks)
        months.append(Month(first, list(filter(any, cells))))
    return months


def _service(kit: Kit) -> Service:
    spells = [own for span in kit.periods if (own := [it for it in kit.summaries if it in span])]
    left_out = len(kit.summaries) - sum(map(len, spells))
    return Service(kit.log, [(own[0], own[-1]) for own in spells], left_out)


def _settle(coordinator: Coordinator, name: str, form: Form) -> None:
    window = None if form.get("window") == "all" else _number(form, "window")
    kit = None if form.get("kit") == "neither" else _number(form, "kit")
    coordinator.settle(name, None if window is None else range(window, window + 1), kit)


def _date_swap(coordinator: Coordinator, name: str, form: Form) -> None:
    coordinator.date_swap(name, _number(form, "kit"), check_day("the day", form.get("on", "")))


def _mark_missing(coordinator: Coordinator, name: str, form: Form) -> None:
    first, last = (check_day(f"the {it} day", form.get(it, "")) for it in ("first", "last"))
    coordinator.mark_missing(name, first, last, None if "undo" in form else form.get("reason", ""))


def _set_dates(coordinator: Coordinator, name: str, form: Form) -> None:
    fields = ("consent", "start", "end")
    days = {it: check_day(f"the {it}", form[it]) if it in form else None for it in fields}
    coordinator.enrol({name: days})


def _withdraw(coordinator: Coordinator, name: str, form: Form) -> None:
    coordinator.withdraw(name, check_day("the day", form.get("from", "")))


def _reinstate(coordinator: Coordinator, name: str, _: Form) -> None:
    coordinator.reinstate(name)


def _number(form: Form, field: str) -> int:
    try:
        return int(form.get(field, ""))
    except ValueError:
        raise InputError(f"the {field} must be a number") from None


# Each can be undone, and none shows a secret. The rest are left to the command line.
ACTIONS: dict[str, Callable[[Coordinator, str, Form], None]] = {
    "settle": _settle,
    "swap": _date_swap,
    "missing": _mark_missing,
    "dates": _set_dates,
    "withdraw": _withdraw,
    "reinstate": _reinstate,
}
