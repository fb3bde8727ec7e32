"""CSV in and out. Every command that takes a table reads it here."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TextIO, TypeAlias

from edge_agent.errors import InputError
from edge_agent.system.text import LARGEST_MB, open_text, replacing

Columns: TypeAlias = Mapping[str, Sequence[str]]  # each one's accepted titles, best first
MOST_COLUMNS, LONGEST_ROW = 20_000, 500_000
_BLOCK = 1 << 16
_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 100
_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+")
_PUNCTUATION = re.compile(r"[\W_]+")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


class Row(NamedTuple):
    line: int
    cells: dict[str, str]


class Table:
    """An open file, read as far as its header: the first line that has the `required` columns."""

    def __init__(self, path: Path, text: TextIO, required: Columns) -> None:
        self.path, self._required = path, required
        self._line = 0  # on which the last whole row ended
        self._lines = chain.from_iterable(self._blocks(text))
        self._separator, self.titles = self._find_header()
        self.keys = [*map(title_key, self.titles)]

    def places(self, columns: Columns) -> dict[str, int]:
        """Where each of the columns is, if the table has it."""
        places = {}
        for name, accepted in columns.items():
            if key := next((key for key in accepted if key in self.keys), None):
                if self.keys.count(key) > 1:
                    raise InputError(f"{self.path} has two columns called {key}; rename one")
                places[name] = self.keys.index(key)
        return places

    def rows(self, places: Mapping[str, int], most: int) -> Iterator[Row]:
        """Without empty rows, comments, a repeated header, or a table of totals underneath."""
        # Without `strict`, a quote that is never closed swallows the rest of the file.
        reader = csv.reader(
            self._lines, delimiter=self._separator, skipinitialspace=True, strict=True
        )
        header_line, keys, width = self._line, self.keys, len(self.keys)
        wanted, needed = list(places.items()), max(places.values()) + 1
        count, in_totals = 0, False
        for row in reader:
            self._line = line = header_line + reader.line_num
            if len(row) > MOST_COLUMNS:
                raise self._too_wide()
            if not any(cells := list(map(str.strip, row))):
                continue
            if title_key(cells[0]) == keys[0]:
                found = [*map(title_key, cells)]
                if found == keys or (found[:2] == keys[:2] and not self._is_header(found)):
                    in_totals = found != keys
                    continue
            if in_totals or (cells[0].startswith("#") and not any(cells[1:])):
                continue
            if (count := count + 1) > most:
                raise InputError(f"{self.path} is over the limit of {most:,} rows; split it")
            if len(cells) < needed:
                cells += [""] * (needed - len(cells))
            elif len(cells) > width and any(cells[width:]):
                raise InputError(
                    f"{self.path}, line {line}: more cells than the header has; "
                    f"put quotes around a value that holds {self._separator!r}"
                )
            yield Row(line, {name: cells[place] for name, place in wanted})

    def _find_header(self) -> tuple[str, list[str]]:
        for line in islice(self._lines, _HEADER_WITHIN_LINES):
            self._line += 1
            for separator in sorted(_SEPARATORS, key=line.count, reverse=True):
                if len(cells := next(csv.reader([line], delimiter=separator), [])) > MOST_COLUMNS:
                    raise self._too_wide()
                titles = [cell.strip() for cell in cells]
                is_caption = any(map(_DATE.match, titles[1:2]))  # as in "From,2025-03-01"
                if self._is_header([*map(title_key, titles)]) and not is_caption:
                    return separator, titles
        raise InputError(f"{self.path} needs a header row with: {', '.join(self._required)}")

    def _is_header(self, keys: list[str]) -> bool:
        return all(set(accepted) & set(keys) for accepted in self._required.values())

    def _blocks(self, text: TextIO) -> Iterator[io.StringIO]:
        """Whole lines. The csv module would build a row of any size, even one of many lines."""
        row_size = 0
        while block := text.read(_BLOCK):
            block += text.readline(LONGEST_ROW)
            if row_size + len(block) >= LONGEST_ROW + _BLOCK:
                raise InputError(
                    f"{self.path} has a row over the limit of {LONGEST_ROW:,} characters; "
                    "check its quotes and line endings"
                )
            line = self._line
            yield io.StringIO(block, newline="")
            row_size = row_size + len(block) if self._line == line else 0

    def _too_wide(self) -> InputError:
        return InputError(
            f"{self.path}, line {self._line} is over the limit of {MOST_COLUMNS:,} columns"
        )


@contextmanager
def open_table(path: Path, required: Columns, largest_mb: int = LARGEST_MB) -> Iterator[Table]:
    with open_text(path, largest_mb) as text:
        try:
            yield Table(path, text, required)
        except csv.Error as error:
            problem = f"{path} is not a valid CSV table ({error}); check its quotes"
            raise InputError(problem) from None


def read_table(path: Path, columns: Columns, required: Sequence[str], most: int) -> Iterator[Row]:
    """The rows under the header, of which there may be `most`."""
    with open_table(path, {name: columns[name] for name in required}) as table:
        yield from table.rows(table.places(columns), most)


def has_columns(path: Path, columns: Columns) -> bool:
    """False for a pipe, which can be read only once."""
    with suppress(InputError):
        if path.is_file():
            with open_table(path, columns):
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
def title_key(cell: str) -> str:
    """Letter case, spaces and punctuation make no difference to a title."""
    return _PUNCTUATION.sub("", unicodedata.normalize("NFKC", cell).lower())
