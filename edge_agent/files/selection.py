"""Which rows of a table are one person's brushings. A time alone does not make a row one.

A row counts if its activity is toothbrushing, if it has an entry in a column about toothbrushing,
or if the table shows no sign of being about anything else. Whatever is unclear is refused.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from edge_agent.errors import InputError
from edge_agent.files import activities
from edge_agent.files.activities import (
    ACTIVITY_TITLES,
    GROUP_TITLES,
    LABEL_TITLES,
    is_toothbrushing,
)
from edge_agent.files.done import (
    MARK_TITLES,
    STATUS_TITLES,
    is_mark,
    keep_done,
    keep_marked,
    parse_done,
)
from edge_agent.files.durations import Durations, is_duration, split_unit
from edge_agent.files.events import PARTICIPANT_TITLES
from edge_agent.files.numbers import NO_VALUE
from edge_agent.files.reading import TableOptions, some_of
from edge_agent.files.sheet import ALL_ROWS, Sheet
from edge_agent.files.table import Row, Table, title_key
from edge_agent.files.time_columns import TIME_TITLES, time_places

_PEOPLE = (*PARTICIPANT_TITLES, "user", "username", "who", "child", "childname", "kid", "baby")
_UNDERSTOOD = {*TIME_TITLES, *_PEOPLE, *ACTIVITY_TITLES, *GROUP_TITLES, *MARK_TITLES}
_MOST_OTHER_COLUMNS = 20  # whose cells are looked at


class Selection(NamedTuple):
    sheet: Sheet  # narrowed to the brushings
    durations: Durations
    is_measure: bool  # the table has a column for each measure, and one is time spent brushing
    is_labelled: bool  # as brushing, by its own words or by having our layout
    everything: list[Row]  # the person's rows, whatever they record


def select_brushings(table: Table, options: TableOptions) -> Selection:
    is_ours = "durations" in table.keys and not {"timestamp", "time"}.isdisjoint(table.keys)
    column = _brushing_column(table, options, is_ours)
    is_measure = bool(column) and not options.activity and _is_measure(table, column, options.unit)
    durations = Durations(table, column if is_measure else None, options.unit)
    places = time_places(table) | durations.places | table.places({"participant": _PEOPLE})
    others = [
        key
        for key, title in zip(table.keys, table.titles, strict=True)
        if key and key not in _UNDERSTOOD and not is_duration(title)
    ]
    naming = [*ACTIVITY_TITLES, *GROUP_TITLES, *LABEL_TITLES]
    columns = [column, *naming, *others[:_MOST_OTHER_COLUMNS], *MARK_TITLES, "value"]
    sheet = Sheet(table, places, filter(None, columns))
    if column and not options.column and not is_measure and _describes(sheet, column, is_ours):
        column = ""

    _keep_participant(sheet, options.participant)
    everything = sheet.rows
    if options.activity:
        _keep_named(sheet, options.activity, [column] if column else sheet.columns)
    else:
        is_told = options.all_rows or options.column
        if not (is_told or _keep_toothbrushing(sheet, is_ours, column) or column):
            _check_one_activity(sheet, others, is_ours)
            _check_no_other_subject(sheet, others, is_ours)
        if column:
            _keep_entries(sheet, column, is_measure)
    is_labelled = is_ours or bool(column) or sheet.confirmed
    keep_done(sheet, options.all_rows, is_ours)
    return Selection(sheet, durations, is_measure, is_labelled, everything)


def _brushing_column(table: Table, options: TableOptions, is_ours: bool) -> str:
    """The key of the one that was named, or of one such as "Toothbrushing (s)" or "Brushed"."""
    if options.column:
        if not (key := title_key(options.column)) or key not in table.keys:
            raise InputError(
                f"{table.path} has no column {options.column!r}, only {some_of(table.titles, 12)}"
            )
        return key
    found = [title for title in table.titles if is_toothbrushing(split_unit(title)[0])]
    found = [title for title in found if not title_key(title).endswith(("type", "session"))]
    measures = list(filter(is_duration, found))
    found = [it for it in found if it not in measures] if is_ours else measures[:1] or found
    if options.activity or not found:
        return ""
    if len(found) > 1:
        raise InputError(
            f"{table.path} has several columns about brushing ({some_of(found)}); "
            "pick one with --column"
        )
    return title_key(found[0])


def _is_measure(table: Table, column: str, unit: str | None) -> bool:
    """Or else it holds yes and no."""
    title = table.titles[table.keys.index(column)]
    is_only_one = not any(map(is_duration, table.titles))
    return is_duration(title) or bool(split_unit(title)[1] or (unit and is_only_one))


def _describes(sheet: Sheet, column: str, is_ours: bool) -> bool:
    """A column called Brush may say which one was used, and not whether."""
    answers = set(map(parse_done, sheet.values(column)))
    return (is_ours or column in ("brush", "toothbrush")) and (None in answers or not answers)


def _keep_participant(sheet: Sheet, wanted: str | None) -> None:
    names = [row.cells.get("participant") for row in sheet.rows]
    if wanted is None and len(set(names)) > 1:
        raise sheet.refusal(f"holds {len(set(names))} people; pick one with --participant")
    if wanted is not None:
        if wanted not in names:
            raise sheet.refusal(f"has no participant {wanted!r}")
        sheet.keep((name == wanted for name in names), "of other people")


def _keep_entries(sheet: Sheet, column: str, is_measure: bool) -> None:
    title = sheet.titles[column]
    if is_measure:
        filled = (cell.lower() not in NO_VALUE for cell in sheet.cells(column))
        sheet.keep(filled, f"with nothing in {title!r}")
    else:
        keep_marked(sheet, column, "if it holds durations, pass --unit s or --unit min")
        sheet.read_as.append(f"rows marked in {title!r}")


def _keep_named(sheet: Sheet, names: Sequence[str], keys: list[str]) -> None:
    def is_wanted(cell: str) -> bool:  # a diary may list several activities in a cell
        return not wanted.isdisjoint(map(_spelling, (cell, *cell.split("|"))))

    wanted = set(map(_spelling, names))
    if not _keep_activity(sheet, keys, is_wanted):
        found = "".join(f"; {_contents(sheet, key)}" for key in sheet.filled(keys)[:1])
        raise sheet.refusal(f"has no activity {some_of(names)}{found}")


def _contents(sheet: Sheet, key: str) -> str:
    return f"{sheet.titles[key]!r} has {some_of(_names(sheet, key))}"


def _names(sheet: Sheet, key: str) -> list[str]:
    """Any that might be brushing come first, so that a message shows them."""
    return sorted(sheet.values(key), key=activities.resembles_toothbrushing, reverse=True)


def _spelling(name: str) -> str:
    return title_key(name) or name.strip()  # it may be an emoji


def _keep_toothbrushing(sheet: Sheet, is_ours: bool, column: str) -> bool:
    """False if the table names no activities, or leaves brushing to its `column`."""

    def names_activities(key: str) -> bool:
        names = sheet.values(key)
        if is_ours and key == "project" and len(names) == 1:  # a study's name
            return False
        rest = [it for it in names if not (is_ours and is_toothbrushing(it))]
        return not (rest and all(map(activities.is_kind_of_brushing, rest)))

    named = sheet.filled(ACTIVITY_TITLES) or sheet.filled(GROUP_TITLES)
    named = list(filter(names_activities, named))
    labels = [] if is_ours else sheet.filled(LABEL_TITLES)
    labels = [key for key in labels if named or all(sheet.cells(key))]
    is_found = _keep_activity(sheet, named + labels, is_toothbrushing)
    if is_found or column or not named:
        return is_found
    raise sheet.refusal(
        f"names no toothbrushing: {_contents(sheet, named[0])}. "
        f"If one of its activities is brushing, pass --activity NAME; {ALL_ROWS}"
    )


def _keep_activity(sheet: Sheet, keys: Iterable[str], is_wanted: Callable[[str], bool]) -> bool:
    """By the first of the columns that names it. False if none does."""
    for key in keys:
        names = _names(sheet, key)
        if wanted := dict.fromkeys(filter(is_wanted, names)):
            others = some_of((name for name in names if name not in wanted), 3)
            reason = f"of other activities ({others})" if others else "with no activity"
            sheet.keep((cell in wanted for cell in sheet.cells(key)), reason)
            sheet.read_as.append(f"rows whose {sheet.titles[key]!r} is {some_of(wanted)}")
            sheet.confirmed = True
            return True
    return False


def _check_one_activity(sheet: Sheet, others: list[str], is_ours: bool) -> None:
    """A column with an unfamiliar title may list activities, and so may a note on every row."""
    for key in sheet.filled(others):
        title, names = sheet.titles[key], sheet.values(key)
        is_note = key != "name" and activities.is_detail(title, is_session=True)
        if activities.mentions_toothbrush(title) or (
            is_note and (is_ours or not all(sheet.cells(key)))
        ):
            continue
        teeth = list(filter(is_toothbrushing, names))
        if len(teeth) < len(names) and (teeth or (key == "name" and len(names) > 1)):
            raise sheet.refusal(
                f"may mix several activities or people: {_contents(sheet, key)}. "
                f"Pick the rows with --activity {repr(teeth[0]) if teeth else 'NAME'}, "
                f"or {ALL_ROWS}"
            )


def _check_no_other_subject(sheet: Sheet, others: list[str], is_ours: bool) -> None:
    """Our own layout may have any other columns. One that only has times must not measure more."""

    def is_foreign(key: str) -> bool:
        if is_ours:
            return activities.is_other_measure(sheet.titles[key])
        if key in LABEL_TITLES and not (key == "description" and "timestamp" in sheet.titles):
            return all(sheet.cells(key))
        return not activities.is_detail(sheet.titles[key], is_session)

    is_session = "duration" in sheet.places or "mode" in sheet.titles
    used = [key for key in others if key not in sheet.columns or any(sheet.cells(key))]
    used += [it for it in sheet.filled(STATUS_TITLES) if not any(map(is_mark, sheet.values(it)))]
    foreign = [sheet.titles[key] for key in used if is_foreign(key)]
    if foreign and not any(activities.mentions_toothbrush(sheet.titles[key]) for key in others):
        raise sheet.refusal(
            f"does not say that it is about brushing, and it also records {some_of(foreign)}. "
            f"Name the brushings with --column TITLE or --activity NAME, or {ALL_ROWS}"
        )
