"""A set of times, kept as spans that never touch. Times are Unix seconds."""

from sqlite_utils import Database

from edge_agent.store.tables import Tables

_TOUCHING = "where stop >= ?1 and start <= ?2"


class Spans(Tables):
    def __init__(
        self, db: Database, table: str, changed: list[tuple[float, float]] | None = None
    ) -> None:
        super().__init__(db)
        self._table, self._changed = table, [] if changed is None else changed

    def add(self, start: float, stop: float) -> None:
        touching = self._take(start, stop)
        ends = [start, stop, *(end for span in touching for end in span)]
        self._put(min(ends), max(ends))
        known_until = max([start, *(end for begin, end in touching if begin <= start)])
        self._changed.append((min(known_until, stop), stop))

    def remove(self, start: float, stop: float) -> list[tuple[float, float]]:
        """Returns the pieces that were there."""
        touching = self._take(start, stop)
        for begin, end in touching:
            if begin < start:
                self._put(begin, start)
            if end > stop:
                self._put(stop, end)
        pieces = [(max(begin, start), min(end, stop)) for begin, end in touching]
        self._changed += (removed := [(begin, end) for begin, end in pieces if begin < end])
        return removed

    def seconds_in(self, start: float, stop: float) -> float | None:
        """None if no span so much as touches it."""
        query = f"select sum(min(stop, ?2) - max(start, ?1)) from {self._table} {_TOUCHING}"
        return self._value(f"{query} and start < ?2", [start, stop])

    def until(self) -> float | None:
        return self._value(f"select max(stop) from {self._table}")

    def _take(self, start: float, stop: float) -> list[tuple[float, float]]:
        rows = f"from {self._table} {_TOUCHING}"
        touching = self._run(f"select start, stop {rows}", [start, stop]).fetchall()
        self._run(f"delete {rows}", [start, stop])
        return touching

    def _put(self, start: float, stop: float) -> None:
        self._run(f"insert into {self._table} (start, stop) values (?, ?)", [start, stop])
