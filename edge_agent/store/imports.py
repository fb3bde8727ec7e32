"""The imports that can be undone. Each has a number, which is never used again."""

from datetime import datetime
from typing import NamedTuple

from edge_agent.store.brushings import local_time
from edge_agent.store.tables import Tables


class Import(NamedTuple):
    number: int
    name: str
    rows: int
    first: datetime
    last: datetime


class Imports(Tables):
    def add(self, name: str) -> int:
        self._run("insert into imports (name) values (?)", [name])
        return self._value("select last_insert_rowid()")

    def all(self) -> list[Import]:
        """Oldest first."""
        # SQLite takes a bare column from the row that gave the min or the max.
        end = """select import_number as number, {}(start) as start, utc_offset_s, count(*) as size
            from reports where import_number group by import_number"""
        rows = self._run(
            f"""select number, name, a.size, a.start, a.utc_offset_s, z.start, z.utc_offset_s
            from imports join ({end.format("min")}) as a using (number)
            join ({end.format("max")}) as z using (number) order by number"""
        )
        return [Import._make([*it[:3], local_time(*it[3:5]), local_time(*it[5:])]) for it in rows]

    def is_repeat(self, number: int) -> bool:
        """Whether earlier ones of the same name hold all its rows."""
        rows = "select start, duration_s from reports where import_number"
        earlier = """select number from imports
            where number < ?1 and name = (select name from imports where number = ?1)"""
        return not self._value(
            f"select exists ({rows} = ?1 except {rows} in ({earlier}))", [number]
        )

    def remove(self, number: int) -> None:
        self._run("delete from reports where import_number = ?", [number])
        self._run("delete from imports where number = ?", [number])
