"""The receiver's database: SQLite, or PostgreSQL for several receivers at once."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from edge_agent.collector.migration import bring_up_to_date
from edge_agent.collector.schema import metadata
from edge_agent.errors import InputError, StoreError, one_line

_LOCK = 0xED6E


class Archive:
    """`place` is a PostgreSQL URL, or the path of an SQLite file."""

    def __init__(self, place: str, *, create: bool = True) -> None:
        self._engine = _engine(place, create)
        self._sqlite = self._engine.dialect.name == "sqlite"
        with self.transaction(alone=True) as db:
            bring_up_to_date(db)

    @contextmanager
    def transaction(self, *, write: bool = True, alone: bool = False) -> Iterator[sql.Connection]:
        """Uploads write side by side. A coordinator's action writes `alone`, between them."""
        try:
            with self._engine.begin() as db:
                if self._sqlite:
                    db.exec_driver_sql("begin immediate" if write else "begin")
                elif write:
                    lock = "pg_advisory_xact_lock" if alone else "pg_advisory_xact_lock_shared"
                    db.exec_driver_sql(f"select {lock}({_LOCK})")
                yield db
        except (DBAPIError, PoolTimeoutError) as error:
            raise _unusable(error) from None

    def scrub(self) -> None:
        """Rewrite the files, so that nothing deleted lingers in their free space."""
        try:
            with closing(self._engine.connect()) as db:
                db = db.execution_options(isolation_level="AUTOCOMMIT")
                if not self._sqlite:
                    db.exec_driver_sql(f"vacuum (full, analyze) {', '.join(metadata.tables)}")
                    return
                db.exec_driver_sql("vacuum")
                if db.exec_driver_sql("pragma wal_checkpoint(truncate)").scalar():
                    raise StoreError("another program is reading the receiver's database")
        except (DBAPIError, PoolTimeoutError) as error:
            raise _unusable(error) from None

    def close(self) -> None:
        self._engine.dispose()


def _unusable(error: Exception) -> StoreError:
    cause = one_line(getattr(error, "orig", error))
    return StoreError(f"cannot use the receiver's database: {cause}")


def _engine(place: str, create: bool) -> sql.Engine:
    scheme, is_url, rest = place.partition("://")
    if is_url and scheme != "sqlite":
        try:
            if scheme.partition("+")[0] in ("postgres", "postgresql"):
                url = sql.make_url(f"postgresql+psycopg://{rest}")
                return sql.create_engine(url, pool_pre_ping=True)
        except (ArgumentError, ValueError):
            pass
        raise InputError("the database must be a path, or a URL like postgresql://USER@HOST/NAME")
    path = Path(rest.removeprefix("/") if is_url else place).expanduser()
    if not path.exists():
        if not create:
            raise InputError(f"there is no receiver's database at {path}; check --database")
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
    # One connection, as SQLite has one writer: a queue is fairer than its retries.
    engine = sql.create_engine(
        sql.URL.create("sqlite", database=str(path)),
        pool_size=1,
        max_overflow=0,
        connect_args={"timeout": 30, "isolation_level": None},
    )

    @sql.event.listens_for(engine, "connect")
    def keep_commits(connection: Any, _: object) -> None:
        if not connection.execute("pragma table_info(brushings)").fetchall():
            connection.execute("pragma journal_mode = wal")
        connection.execute("pragma synchronous = full")
        # Uploads touch pages all over a large file, and many of the same ones each time.
        connection.execute("pragma cache_size = -64000")  # kB
        connection.execute("pragma wal_autocheckpoint = 10000")  # pages

    return engine
