"""Makes a new receiver's tables, or brings an older one's up to date, in one transaction."""

import time
from collections import defaultdict

import sqlalchemy as sql

from edge_agent.collector import schema
from edge_agent.collector.accounts import digest_of
from edge_agent.collector.actions import RECEIVER, Kind, record
from edge_agent.collector.records import batches, put, refresh
from edge_agent.collector.standing import Standing
from edge_agent.errors import InputError, StoreError
from edge_agent.system.tokens import TAG


def bring_up_to_date(db: sql.Connection) -> None:
    tables = sql.inspect(db).get_table_names()
    if "brushings" in tables:
        raise InputError("that is a device's log, not a receiver's database")
    version = db.scalar(sql.select(schema.about)) if schema.about.name in tables else None
    if version == schema.VERSION:
        return
    if version and version > schema.VERSION:
        raise StoreError("the receiver's database is from a newer edge-agent; upgrade it")
    schema.metadata.create_all(db)
    if version == 1:
        _from_version_1(db, int(time.time()))
    db.execute(schema.about.delete())
    db.execute(schema.about.insert().values(version=schema.VERSION))


def _from_version_1(db: sql.Connection, now: int) -> None:
    """It kept one summary for each window, which is put down to the last kit heard."""
    old = sql.MetaData()
    devices, summaries = (sql.Table(it, old, autoload_with=db) for it in ("devices", "summaries"))
    heard = {row.participant: row for row in db.execute(devices.select())}
    tokens = defaultdict(list)
    query = schema.tokens.select().where(schema.tokens.c.role == "device")
    for token in sorted(db.execute(query), key=lambda it: (not it.revoked, it.hash)):
        tokens[token.name].append(token)  # the working one last
    for name, own in tokens.items():
        record(db, RECEIVER, now, [(name, Kind.TOKEN, {"token": it.hash[TAG]}) for it in own])
        record(db, RECEIVER, now, [(name, Kind.REVOKE, {})] * own[-1].revoked)
    for some in batches(sorted(heard)):
        rows = []
        for it in db.execute(summaries.select().where(summaries.c.participant.in_(some))):
            name, log = it.participant, heard[it.participant].log
            tag = next(
                (each.hash[TAG] for each in tokens.get(name, [])[::-1] if each.log == log), ""
            )
            text = f'{it.summary[:-1]},"decision":{it.decision}}}' if it.decision else it.summary
            key = name, it.window_id, f"{log}.{tag}", it.revision, digest_of(log, text)
            rows.append((*key, None, None, now, text))
        put(db, schema.accounts, rows, replacing=False)
    known = [Standing(name, heard_at=it.heard_at, health=it.health) for name, it in heard.items()]
    put(db, schema.participants, known, replacing=False)
    refresh(db, {*heard, *tokens})
    old.drop_all(db)
