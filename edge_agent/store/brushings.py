"""The brushings, which are derived from the observations."""

from collections import Counter
from collections.abc import Iterable
from datetime import tzinfo

from edge_agent.routine.brushing import Brushing
from edge_agent.routine.windows import locate, span_of
from edge_agent.store.rows import BRUSHING, BRUSHING_MARKS, brushing_from, brushing_row
from edge_agent.store.tables import Tables

_DERIVED = f"found_at, window_id, hour, {BRUSHING}"


class Brushings(Tables):
    def all(self, last: int = -1) -> list[Brushing]:
        """Oldest first."""
        query = f"select {BRUSHING} from brushings order by start desc, brush, fingerprint limit ?"
        return [brushing_from(*row) for row in self._run(query, [last])][::-1]

    def in_window(self, window: int) -> list[Brushing]:
        query = f"select {BRUSHING} from brushings where window_id = ? order by start"
        return [brushing_from(*row) for row in self._run(query, [window])]

    def any_in(self, window: int, zone: tzinfo) -> bool:
        """By the window's name or by its span: the two differ after a change of zone."""
        return self._value(
            """select exists (select 1 from brushings where window_id = ?)
            or exists (select 1 from brushings where start >= ? and start < ?)""",
            [window, *span_of(window, zone)],
        )

    def replace(self, first: float, last: float, new: Iterable[tuple[int, Brushing]]) -> int:
        """By their starts before any correction. Writes what differs, and returns the growth."""
        wanted = Counter((start, *locate(it.start), *brushing_row(it)) for start, it in new)
        query = f"select rowid, {_DERIVED} from brushings where found_at between ? and ?"
        old, count = self._run(query, [first, last]).fetchall(), wanted.total()
        for row in old:
            if wanted[row[1:]]:
                wanted[row[1:]] -= 1
            else:
                self._run("delete from brushings where rowid = ?", row[:1])
        for row in wanted.elements():
            self._run(f"insert into brushings ({_DERIVED}) values (?, ?, ?, {BRUSHING_MARKS})", row)
        return count - len(old)
