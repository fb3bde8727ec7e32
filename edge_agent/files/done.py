"""Whether a row of a table was done, or was only planned, skipped or missed."""

from edge_agent.files.numbers import NO_VALUE
from edge_agent.files.sheet import ALL_ROWS, Sheet
from edge_agent.files.table import Row, title_key

_COMPLETED_TITLES = ("completed", "complete", "iscompleted")
_DONE_TITLES = ("done", "isdone", "checked", *_COMPLETED_TITLES)
_SKIPPED_TITLES = ("skipped", "skip", "isskipped", "missed", "forgot", "deleted", "isdeleted")
STATUS_TITLES = ("outcome", "status", "state", "result")
MARK_TITLES = (*_DONE_TITLES, *_SKIPPED_TITLES, *STATUS_TITLES)

NOT_DONE = {
    *("no", "n", "false", "notdone", "undone", "notcompleted", "notbrushed", "skip", "skipped"),
    *("miss", "missed", "forgot", "forgotten", "fail", "failed", "unobserved"),
    *("planned", "scheduled", "pending", "todo", "snoozed", "cancelled", "canceled", "deleted"),
    "yesauto",  # Loop Habit Tracker's mark for a day off
}
_DONE = {
    *("yes", "y", "true", "x", "done", "complete", "completed", "finished", "brushed", "checked"),
    *("ok", "success", "succeeded", "partial", "interrupted", "yesmanual"),
}
_SIGNS = {
    **dict.fromkeys(("1", "1.0", "1,0", "✓", "✔", "✔️", "✅"), True),
    **dict.fromkeys(("0", "0.0", "0,0", "-1", "✗", "✘", "❌", *NO_VALUE), False),
}


def parse_done(text: str) -> bool | None:
    """None if the cell says neither. An empty one says no."""
    if (key := title_key(text)) in _DONE or key in NOT_DONE:
        return key in _DONE
    return _SIGNS.get(text.lower())


def keep_done(sheet: Sheet, all_rows: bool, is_ours: bool) -> None:
    """With `all_rows`, or under a status in our own layout, only a plain no leaves a row out."""
    if sheet.confirmed and sheet.filled(["value"]):  # beside a habit's name, how much was done
        _keep_unless(sheet, "value", {it for it in sheet.values("value") if not _is_some(it)})
    for key in sheet.filled(MARK_TITLES):
        values = sheet.values(key)
        if key in _SKIPPED_TITLES:
            _keep_unless(sheet, key, {it for it in values if _is_some(it) or title_key(it) == key})
        elif key in _COMPLETED_TITLES and (row := _timed_but_not_completed(sheet, key)):
            if not all_rows:  # a brush's app says this of a short brushing, and a planner of none
                raise sheet.refusal(
                    "it has a duration but was not completed. Pass --column "
                    f"{sheet.titles[key]!r} to leave out such rows, or --all-rows to take them",
                    row,
                )
        elif key in _DONE_TITLES or (not is_ours and any(map(_is_yes_in_words, values))):
            keep_marked(sheet, key, None if all_rows else ALL_ROWS)
        else:  # a status of some other kind, unless it plainly says no
            _keep_unless(sheet, key, {it for it in values if title_key(it) in NOT_DONE})


def keep_marked(sheet: Sheet, key: str, advice: str | None) -> None:
    """The rows that say yes. An unclear one is refused with the `advice`, or without it, kept."""
    answers = {cell: parse_done(cell) for cell in set(sheet.cells(key))}
    for row, cell in zip(sheet.rows, sheet.cells(key), strict=True):
        if advice and answers[cell] is None:
            cause = f"{sheet.titles[key]} {cell[:40]!r} is neither yes nor no; {advice}"
            raise sheet.refusal(cause, row)
    _keep_unless(sheet, key, {cell for cell, answer in answers.items() if answer is False})
    sheet.confirmed = True


def _keep_unless(sheet: Sheet, key: str, values: set[str]) -> None:
    reason = f"not marked as done in {sheet.titles[key]!r}"
    sheet.keep((cell not in values for cell in sheet.cells(key)), reason)


def is_mark(text: str) -> bool:
    return title_key(text) in NOT_DONE or _is_yes_in_words(text)


def _is_yes_in_words(text: str) -> bool:
    """A status of 1 may be any code."""
    return bool(parse_done(text)) and not text[0].isdecimal()


def _is_some(text: str) -> bool:
    return parse_done(text) is not False


def _timed_but_not_completed(sheet: Sheet, key: str) -> Row | None:
    for row, cell in zip(sheet.rows, sheet.cells(key), strict=True):
        if not _is_some(cell) and row.cells.get("duration", "").strip("0:.,-"):
            return row
    return None
