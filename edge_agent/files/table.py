"""CSV in and out. Every command that takes a table reads it here."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TypeAlias

from edge_agent.errors import InputError
from edge_agent.system.text import LARGEST_MB, open_text, replacing

Columns: TypeAlias = Mapping[str, Sequence[str]]  # each one's accepted titles, best first
_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 100
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


class Row(NamedTuple):
    line: int
    cells: dict[str, str]


class _Header(NamedTuple):
    line: int
    separator: str
    titles: list[str]


def read_table(
    path: Path, columns: Columns, required: Sequence[str], most: int, largest_mb: int = LARGEST_MB
) -> Iterator[Row]:
    """The rows under the header, of which there may be `most`."""
    with open_text(path, largest_mb) as text:
        head = list(islice(text, _HEADER_WITHIN_LINES))
        try:
            header_line, separator, titles = _find_header(path, head, columns, required)
            places, width = _places(path, titles, columns), len(titles)
            lines = chain(head[header_line:], text)
            # Without `strict`, a quote that is never closed swallows the rest of the file.
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
            for count, cells in enumerate(_data_rows(reader, titles), start=1):
                line = header_line + reader.line_num
                if count > most:
                    raise InputError(f"{path} is over the limit of {most:,} rows; split it")
                if len(cells) < width:
                    cells += [""] * (width - len(cells))
                elif len(cells) > width and any(cells[width:]):
                    raise InputError(
                        f"{path}, line {line}: more cells than the header has; "
                        f"put quotes around a value that holds {separator!r}"
                    )
                yield Row(line, {name: cells[place] for name, place in places.items()})
        except csv.Error as error:
            problem = f"{path} is not a valid CSV table ({error}); check its quotes"
            raise InputError(problem) from None


def has_columns(path: Path, columns: Columns) -> bool:
    """False for a pipe, which can be read only once."""
    if not path.is_file():
        return False
    with open_text(path) as text, suppress(InputError, csv.Error):
        _find_header(path, list(islice(text, _HEADER_WITHIN_LINES)), columns, list(columns))
        return True
    return False


@contextmanager
def blaming(path: Path, row: Row, column: str) -> Iterator[None]:
    """Turns a `ValueError` that says what is wrong with a cell into one that also says where."""
    try:
        yield
    except ValueError as error:
        value = row.cells[column][:60]
        raise InputError(f"{path}, line {row.line}: {column} {value!r} {error}") from None
    except InputError as error:
        raise InputError(f"{path}, line {row.line}: {error}") from None


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as text:
        text.writelines(csv_lines(header, rows))


def csv_lines(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """Many at a time. Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    remaining = chain([header], rows)
    while some := list(islice(remaining, 1000)):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(inert, row) for row in some)
        yield text.getvalue()


@lru_cache(1024)
def _title(cell: str) -> str:
    """Letter case, spaces and punctuation make no difference to a title."""
    return re.sub(r"[\W_]+", "", cell.lower())


def _find_header(path: Path, head: list[str], columns: Columns, required: Sequence[str]) -> _Header:
    for number, line in enumerate(head, start=1):
        for separator in sorted(_SEPARATORS, key=line.count, reverse=True):
            titles = [_title(cell) for cell in next(csv.reader([line], delimiter=separator), [])]
            if all(set(columns[name]) & set(titles) for name in required):
                return _Header(number, separator, titles)
    raise InputError(f"{path} needs a header row with: {', '.join(required)}")


def _places(path: Path, titles: list[str], columns: Columns) -> dict[str, int]:
    places = {}
    for name, accepted in columns.items():
        if title := next((title for title in accepted if title in titles), None):
            if titles.count(title) > 1:
                raise InputError(f"{path} has two columns called {title}; rename one")
            places[name] = titles.index(title)
    return places


def _data_rows(rows: Iterable[list[str]], titles: list[str]) -> Iterator[list[str]]:
    """Leaves out empty rows, comments, and the header where two files were joined."""
    for row in rows:
        if not any(cells := list(map(str.strip, row))):
            continue
        is_comment = cells[0].startswith("#") and not any(cells[1:])
        is_header = _title(cells[0]) == titles[0] and [*map(_title, cells)] == titles
        if not is_comment and not is_header:
            yield cells
