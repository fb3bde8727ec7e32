"""A table in memory, narrowed step by step to its brushings, with a note of each step."""

from collections import Counter
from collections.abc import Iterable

from edge_agent.errors import InputError
from edge_agent.files.table import Row, Table

ALL_ROWS = "if every row is a brushing, pass --all-rows"
_MOST_ROWS = 1_000_000


class Sheet:
    """A row has the cells at `places` by name, and those of the `columns` by key in brackets."""

    def __init__(self, table: Table, places: dict[str, int], columns: Iterable[str]) -> None:
        self.path, self.places = table.path, places
        self.titles = dict(zip(table.keys, table.titles, strict=True))
        self.columns = [key for key in dict.fromkeys(columns) if key in self.titles]
        more = {f"[{key}]": table.keys.index(key) for key in self.columns}
        self.rows = list(table.rows(places | more, _MOST_ROWS))
        if not self.rows:
            raise self.refusal("has a header but no rows")
        self.read_as: list[str] = []
        self.left_out: Counter[str] = Counter()
        self.confirmed = False  # each row says that it was a brushing, whatever its duration

    def keep(self, wanted: Iterable[object], reason: str) -> None:
        """`wanted` is true or false for each row, and `reason` describes the others."""
        rows = [row for row, is_wanted in zip(self.rows, wanted, strict=True) if is_wanted]
        if len(rows) < len(self.rows):
            self.left_out[reason] += len(self.rows) - len(rows)
        if not rows:
            raise self.refusal(f"holds no brushing, only rows {' or '.join(self.left_out)}")
        self.rows = rows

    def cells(self, key: str) -> list[str]:
        name = f"[{key}]"
        return [row.cells[name] for row in self.rows]

    def values(self, key: str) -> list[str]:
        """The different things in a column, the commonest first."""
        return [value for value, _ in Counter(self.cells(key)).most_common() if value]

    def filled(self, keys: Iterable[str]) -> list[str]:
        """Those of the columns that have anything in them."""
        return [key for key in keys if key in self.columns and any(self.cells(key))]

    def refusal(self, cause: str, row: Row | None = None) -> InputError:
        where = f"{self.path}, line {row.line}:" if row else self.path
        return InputError(f"{where} {cause}")
