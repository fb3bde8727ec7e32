"""The receiver's database: SQLite, or PostgreSQL for several receivers at once."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from edge_agent.agent.summary import Summary
from edge_agent.collector.formats import Upload
from edge_agent.errors import InputError, StoreError, one_line

_VERSION = 1
_SCHEMA_LOCK = 0xED6E
_OWN_COLUMNS = {"revision", "decision"}  # of a summary's fields
_schema = sql.MetaData()
_about = sql.Table("edge_agent", _schema, sql.Column("version", sql.Integer, primary_key=True))
tokens = sql.Table(
    "tokens",
    _schema,
    sql.Column("hash", sql.Text, primary_key=True),
    sql.Column("name", sql.Text, nullable=False, index=True),
    sql.Column("role", sql.Text, nullable=False),
    sql.Column("revoked", sql.Boolean, nullable=False, default=False),
    sql.Column("log", sql.Text),  # the first to use it, and then the only one
    sql.Column("minute", sql.BigInteger, nullable=False, default=0),
    sql.Column("calls", sql.Integer, nullable=False, default=0),
)
devices = sql.Table(
    "devices",
    _schema,
    sql.Column("participant", sql.Text, primary_key=True),
    sql.Column("log", sql.Text, nullable=False),
    sql.Column("heard_at", sql.BigInteger, nullable=False),
    sql.Column("health", sql.Text, nullable=False),
)
summaries = sql.Table(
    "summaries",
    _schema,
    sql.Column("participant", sql.Text, primary_key=True),
    sql.Column("window_id", sql.Integer, primary_key=True),
    sql.Column("revision", sql.BigInteger, nullable=False),
    sql.Column("summary", sql.Text, nullable=False),
    sql.Column("decision", sql.Text),
)


class Archive:
    """`place` is a PostgreSQL URL, or the path of an SQLite file."""

    def __init__(self, place: str, *, create: bool = True) -> None:
        self._engine = _engine(place, create)
        self._sqlite = self._engine.dialect.name == "sqlite"
        insert: Any = sqlite.insert if self._sqlite else postgresql.insert
        new = insert(summaries)
        self._put_summary = new.on_conflict_do_update(
            index_elements=summaries.primary_key,
            set_={
                "revision": new.excluded.revision,
                "summary": new.excluded.summary,
                # A device restored from a backup has forgotten decisions that it did make.
                "decision": sql.func.coalesce(new.excluded.decision, summaries.c.decision),
            },
            where=new.excluded.revision > summaries.c.revision,
        )
        new = insert(devices)
        self._put_device = new.on_conflict_do_update(
            index_elements=devices.primary_key,
            set_={name: new.excluded[name] for name in ("log", "heard_at", "health")},
            where=new.excluded.heard_at >= devices.c.heard_at,
        )
        self._held = sql.select(summaries.c.window_id, summaries.c.revision).where(
            summaries.c.participant == sql.bindparam("who"),
            summaries.c.window_id.in_(sql.bindparam("windows", expanding=True)),
        )
        self._create()

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[sql.Connection]:
        try:
            with self._engine.begin() as db:
                if self._sqlite:
                    db.exec_driver_sql("begin immediate" if write else "begin")
                yield db
        except (DBAPIError, PoolTimeoutError) as error:
            cause = one_line(getattr(error, "orig", error))
            raise StoreError(f"cannot use the receiver's database: {cause}") from None

    def store(
        self, db: sql.Connection, who: str, upload: Upload, heard_at: float
    ) -> list[int | str]:
        """For each summary, the revision now held or why it was refused."""
        health, heard_at = upload.health.model_dump_json(), int(heard_at)
        device = {"participant": who, "log": upload.log, "heard_at": heard_at, "health": health}
        db.execute(self._put_device, device)  # first, so that one person's uploads take turns
        sound = [each for each in upload.summaries if not isinstance(each, str)]
        rows = {
            each.window: {
                "participant": who,
                "window_id": each.window,
                "revision": each.revision,
                "summary": each.model_dump_json(exclude=_OWN_COLUMNS, exclude_none=True),
                "decision": each.decision and each.decision.model_dump_json(exclude_none=True),
            }
            for each in sorted(sound, key=lambda each: each.revision)
        }
        if rows:
            db.execute(self._put_summary, list(rows.values()))
        held = {row[0]: row[1] for row in db.execute(self._held, {"who": who, "windows": [*rows]})}
        return [each if isinstance(each, str) else held[each.window] for each in upload.summaries]

    def participants(self, since_window: int = 0) -> Iterator[tuple[str, list[Summary]]]:
        """Each with their summaries in order. No transaction stays open while they are used."""
        with self.transaction(write=False) as db:
            names = sorted(db.scalars(sql.select(devices.c.participant)))
        for first in range(0, len(names), 20):
            query = sql.select(summaries).where(
                summaries.c.participant.in_(names[first : first + 20]),
                summaries.c.window_id >= since_window,
            )
            with self.transaction(write=False) as db:
                rows = sorted(db.execute(query).all())
            for name, own in groupby(rows, key=lambda row: row.participant):
                yield name, [_summary(row) for row in own]

    def close(self) -> None:
        self._engine.dispose()

    def _create(self) -> None:
        with self.transaction() as db:
            if not self._sqlite:
                db.execute(sql.select(sql.func.pg_advisory_xact_lock(_SCHEMA_LOCK)))
            if sql.inspect(db).has_table("brushings"):
                raise InputError("that is a device's log, not a receiver's database")
            _schema.create_all(db)
            version = db.scalar(sql.select(_about.c.version))
            if version is None:
                db.execute(_about.insert().values(version=_VERSION))
            elif version > _VERSION:
                raise StoreError("the receiver's database is from a newer edge-agent; upgrade it")


def _summary(row: Any) -> Summary:
    decision = {"decision": json.loads(row.decision)} if row.decision else {}
    return json.loads(row.summary) | decision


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

    return engine
