"""One person's brushings from a table: our own, a spreadsheet's, or a tracker's export."""

from datetime import datetime, time, timedelta, tzinfo
from itertools import pairwise
from pathlib import Path

from edge_agent.errors import InputError
from edge_agent.files.durations import LONGEST_USUAL_S
from edge_agent.files.reading import MOST_BRUSHINGS, Reading, TableOptions
from edge_agent.files.selection import select_brushings
from edge_agent.files.sheet import ALL_ROWS, Sheet
from edge_agent.files.table import Table, blaming, open_table
from edge_agent.files.time_columns import START_TITLES, parse_times
from edge_agent.files.timestamps import infer_date_order
from edge_agent.routine.brushing import LONGEST_S, Account, Brushing, check_past

_TOTALS = (
    "which do not say when anyone brushed. Export a row for each brushing, or if those are the "
    "real times, pass --all-rows"
)


def read_brushing_table(
    path: Path, zone: tzinfo, now: datetime, date_order: str | None, options: TableOptions
) -> Reading:
    """A time with no offset is in `zone`."""
    with open_table(path, {"timestamp": START_TITLES}) as table:
        sheet, durations, is_measure, is_labelled, everything = select_brushings(table, options)
    if len(rows := sheet.rows) > MOST_BRUSHINGS:
        raise sheet.refusal(f"is over the limit of {MOST_BRUSHINGS:,} brushings; split it")
    # The other activities' dates, too, show whether the day comes first.
    dates = [name for name in ("timestamp", "timestamp date") if name in sheet.places]
    date_order = date_order or infer_date_order(
        row.cells[name] for name in dates for row in everything
    )
    starts = parse_times(path, rows, date_order)
    seconds = durations.read(rows, starts, date_order)
    if not options.all_rows:
        _check_not_daily(sheet, starts, zone)
    if is_measure and not options.all_rows:
        _check_not_hourly(sheet, starts, among_others=len(everything) > len(rows))
    if not (options.all_rows or options.activity):
        _check_short(sheet, seconds, share=1 / 2 if is_labelled else 1 / 4)

    is_brushing = [length != 0 or (sheet.confirmed and not is_measure) for length in seconds]
    sheet.keep(is_brushing, "with a duration of 0")
    accounts = []
    for row, start, length, wanted in zip(rows, starts, seconds, is_brushing, strict=True):
        if length and length > LONGEST_S and "end" in sheet.places:
            length = None  # the timer was left running
        try:
            aware = start if start.tzinfo else start.replace(tzinfo=zone)
            check_past(aware, now)
            if wanted:
                accounts.append(Account(Brushing(aware, length or None), not start.tzinfo))
        except InputError:
            with blaming(path, row, "timestamp"):  # too slow to enter for every row
                raise
    read_as = [*sheet.read_as, *_columns_read(table, sheet.places)]
    return Reading(accounts, read_as, dict(sheet.left_out))


def _check_not_daily(sheet: Sheet, starts: list[datetime], zone: tzinfo) -> None:
    local = (it.astimezone(zone) if it.tzinfo else it for it in starts)
    at_midnight = sum(time() in (a.time(), b.time()) for a, b in zip(starts, local, strict=True))
    if at_midnight > len(starts) / 2:
        raise sheet.refusal(f"has its times at 00:00, like daily totals, {_TOTALS}")


def _check_not_hourly(sheet: Sheet, starts: list[datetime], among_others: bool) -> None:
    if not any(it.minute or it.second for it in starts):
        clocks = sorted(it.replace(tzinfo=None) for it in starts)
        if among_others or any(b - a == timedelta(hours=1) for a, b in pairwise(clocks)):
            raise sheet.refusal(f"has its times on the hour, like hourly totals, {_TOTALS}")


def _check_short(sheet: Sheet, seconds: list[float | None], share: float) -> None:
    """A `share` of them may be long, as a timer can be left running."""
    known = [length for length in seconds if length]
    if (long := sum(length > LONGEST_USUAL_S for length in known)) > share * len(known):
        raise sheet.refusal(
            f"has {long:,} of {len(known):,} durations over {LONGEST_USUAL_S // 60} minutes, "
            "which is too long for brushing. "
            f"If the unit is wrong, pass --unit; {ALL_ROWS}"
        )


def _columns_read(table: Table, places: dict[str, int]) -> list[str]:
    def titles(*names: str) -> str:
        found = dict.fromkeys(table.titles[places[name]] for name in names if name in places)
        return " and ".join(map(repr, found))

    times = titles("timestamp date", "timestamp", "timestamp zone")
    durations = titles("duration", "end")
    return [f"times from {times}", f"durations from {durations}" if durations else "no durations"]
