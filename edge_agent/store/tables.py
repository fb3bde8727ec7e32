"""What the log's parts share. Their methods run in a transaction that the caller holds."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from sqlite_utils import Database

FAR_FUTURE = 2**31


class Tables:
    def __init__(self, db: Database) -> None:
        self._run = db.conn.execute

    def _value(self, query: str, parameters: Sequence[Any] = ()) -> Any:
        return self._run(query, parameters).fetchone()[0]

    def _column(self, query: str, parameters: Sequence[Any] = ()) -> list[Any]:
        return [value for (value,) in self._run(query, parameters)]


def moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)
