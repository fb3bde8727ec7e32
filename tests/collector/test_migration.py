"""A released receiver's database opens whole. See `fixtures/receiver-1/README.md`."""

import json
import sqlite3
from contextlib import closing

import psycopg
import pytest

from edge_agent.collector import migration, reading
from edge_agent.collector.archive import Archive
from edge_agent.sync.protocol import PATH
from tests.helpers import ROOT
from tests.rig.servers import fetch, receiver
from tests.rig.study import as_released, rows_of

FIXTURE = ROOT / "tests" / "fixtures" / "receiver-1"


@pytest.fixture
def released(database):
    if database.endswith(".db"):
        with closing(sqlite3.connect(database)) as db:
            db.executescript((FIXTURE / "sqlite.sql").read_text())
    else:
        with psycopg.connect(database) as db:
            db.execute((FIXTURE / "postgres.sql").read_text())
    return database


def test_it_gives_the_same_table_even_after_an_upgrade_that_was_cut_short(released, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(migration, "refresh", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            Archive(released)
    then = rows_of((FIXTURE / "trial.csv").read_text())
    for _ in range(2):
        with closing(Archive(released)) as archive:
            assert as_released(rows_of(reading.export(archive, "trial")), then[0]) == then
            standings = reading.standings(archive)
    assert {it.participant: (it.revoked, bool(it.latest_health())) for it in standings} == {
        "Future": (False, True),
        "Offline": (False, True),
        "Revoked": (True, True),
        "Unheard": (False, False),
        "Working": (False, True),
    }


def test_its_tokens_work_and_a_released_kit_carries_on(released):
    upload = json.loads((FIXTURE / "upload.json").read_text())
    first = next(it for it in upload["summaries"] if "brushings" in it)
    deleted = {name: it for name, it in first.items() if name != "brushings"}
    deleted |= {"revision": first["revision"] + 1, "outcome": "missed"}
    with receiver(released) as server:
        url = server.url + PATH
        assert [fetch(url, upload, f"token-{it}")[0] for it in (0, 1, 3)] == [200, 401, 409]
        _, reply = fetch(url, upload | {"summaries": [deleted, first]}, "token-0")
        assert json.loads(reply)["answers"] == [deleted["revision"]] * 2
        assert fetch(f"{server.url}/v1/export.csv", token="token-4")[0] == 200
    with closing(Archive(released)) as archive:
        held = reading.participant(archive, "Working")
    assert len(held.kits) == 1
    assert [it["outcome"] for it in held.windows if it["window"] == first["window"]] == ["missed"]
