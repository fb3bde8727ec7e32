"""From a device's outbox to a real receiver, on SQLite and on PostgreSQL."""

import asyncio
import base64
import csv
import json
import random
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime
from http.client import HTTPException

import pytest

from edge_agent import Agent
from edge_agent.collector import access, limits
from edge_agent.collector.archive import Archive
from edge_agent.collector.reading import participant, standings
from edge_agent.collector.schema import tokens
from edge_agent.config.home import Home
from edge_agent.errors import SyncError
from edge_agent.sync import schedule, upload
from edge_agent.sync.protocol import PATH
from edge_agent.sync.upload import Uploader
from models.benchmark.fleet import device_uploads
from tests.helpers import MINE, need_program, until
from tests.rig.servers import fetch, free_port, receiver
from tests.rig.study import live, reading

[SAMPLE, _] = device_uploads(1)


def held(database):
    with closing(Archive(database)) as archive:
        everyone = [it.participant for it in standings(archive) if it.outcomes]
        return {name: participant(archive, name).windows for name in everyone}


def own(home):
    with Agent.open(home) as agent:
        return agent.summaries(datetime.now(UTC))


@pytest.fixture
def issue(cli, database):
    return lambda name, *options: cli(
        "collect", "--database", database, "token", name, *options
    ).strip()


@pytest.fixture
def device(person, home):
    """A trial participant after 60 days offline."""
    Home(home).configure({"probability": 0.5, "name": "Real Name"})
    with Agent.open(home) as agent:
        agent.enrol(MINE)
        live(agent, 60, off=range(30, 36))
    return home


def connect(home, url, token):
    Home(home).configure({"upstream_url": url, "upstream_token": token})


def test_after_every_kind_of_failure_the_receiver_holds_exactly_the_devices_summaries(
    device, database, issue, stand_in, cli, monkeypatch
):
    monkeypatch.setattr(upload, "BATCH", 10)
    connect(device, stand_in.url, token := issue("P1"))
    port, rng = free_port(), random.Random(0)

    def forward(request):
        status, text = fetch(f"http://127.0.0.1:{port}{request.path}", request.body, token)
        return status, text, {}

    def kill_in_mid_batch(request):
        threading.Timer(rng.uniform(0.001, 0.008), server.kill).start()
        with suppress(OSError, HTTPException):
            forward(request)
        server.wait()

    mishaps = [
        stand_in.hang,
        lambda request: forward(request) and None,  # stored, but the reply is lost
        lambda _: (429, "", {"Retry-After": "900"}),
        lambda _: (500, "", {}),
        lambda _: (200, "<h1>Log in to the Wi-Fi</h1>", {}),
        lambda _: (200, '{"answers": []}', {}),
        kill_in_mid_batch,
        kill_in_mid_batch,
    ]
    with ExitStack() as servers, Agent.open(device) as agent:
        server, waits = servers.enter_context(receiver(database, port=port)), []
        for number, mishap in enumerate(mishaps):
            script = iter([forward, mishap])
            stand_in.answer = lambda request: next(script)(request)  # noqa: B023
            with pytest.raises(SyncError) as failure:
                Uploader(agent, reading(), timeout_s=2 if number == 0 else 30).send()
            waits.append(failure.value.retry_after_s)
            if number % 3 == 0:  # a window that has been sent is corrected
                agent.delete_brushing(agent.brushings()[number].start)
            if server.poll() is not None:
                server = servers.enter_context(receiver(database, port=port))
        assert 0 < len(held(database)["P1"]) < len(own(device))
        assert (waits[2], Uploader(agent, reading()).sync_status().problem) == (
            900,
            str(failure.value),
        )
        stand_in.answer = forward
        cli("sync")
        assert held(database) == {"P1": own(device)}
        assert cli.json("sync") == {"sent": 0, "refused": {}}


def test_a_dry_run_shows_the_very_bytes_and_they_hold_nothing_private(
    device, stand_in, cli, monkeypatch
):
    now = reading()
    monkeypatch.setattr("edge_agent.clock.system.system_reading", lambda: now)
    connect(device, stand_in.url, "SECRET")
    stand_in.answer = lambda it: (
        200,
        json.dumps({"answers": [each["revision"] for each in json.loads(it.body)["summaries"]]}),
        {},
    )
    shown = cli("sync", "--dry-run")
    assert stand_in.requests == []
    cli("sync")
    assert shown.splitlines() == [request.body.decode() for request in stand_in.requests]
    with Agent.open(device) as agent:
        private = [MINE, MINE.replace(":", ""), "SECRET", "Real Name", agent._log.seed]
    assert [each for each in private if each.lower() in shown.lower()] == []


def test_one_refused_summary_does_not_block_the_rest(device, database, issue, cli):
    with receiver(database) as server, Agent.open(device) as agent:
        connect(device, server.url, issue("P1"))
        Uploader(agent, reading())
        spoil = "update outbox set summary = json_set(summary, '$.address', ?) where window_id = ?"
        agent._log.connection.db.execute(spoil, [MINE, own(device)[3]["window"]])
        assert "refused 1" in cli.refused("sync")
        assert "Extra inputs" in cli.refused("sync")
    assert held(database)["P1"] == own(device)[:3] + own(device)[4:]


def test_a_proxy_with_a_small_limit_is_sent_smaller_batches(device, stand_in, cli):
    def answer(request):
        revisions = [each["revision"] for each in json.loads(request.body)["summaries"]]
        return (
            (413, "", {})
            if len(request.body) > 9000
            else (200, json.dumps({"answers": revisions}), {})
        )

    stand_in.answer = answer
    connect(device, stand_in.url, "token")
    assert cli.json("sync")["sent"] == len(own(device))


def test_a_restored_device_outranks_what_it_has_forgotten_sending(device, database, issue, cli):
    with receiver(database) as server:
        connect(device, server.url, issue("P1"))
        cli("backup")
        with Agent.open(device) as agent:
            agent.correct_brushing(agent.brushings()[0].start, duration_s=1)
            Uploader(agent, reading(datetime(2090, 1, 1, tzinfo=UTC))).send()  # by a wrong clock
            corrected = own(device)
        cli("restore")
        assert cli.json("sync")["sent"] == len(corrected)
    assert held(database) == {"P1": corrected} != {"P1": own(device)}


def test_who_may_do_what(database, issue, cli):
    first, second, reader = issue("P1"), issue("P2"), issue("Dr <R>", "--researcher")
    with receiver(database) as server:
        url = server.url + PATH
        assert [fetch(url, SAMPLE, token)[0] for token in (None, "nope", reader, first)] == [
            401,
            401,
            403,
            200,
        ]
        assert fetch(url, SAMPLE | {"log": "0" * 12}, first)[0] == 409
        assert fetch(url, SAMPLE | {"participant": "P1", "summaries": []}, second)[0] == 200
        assert list(held(database)) == ["P1"]
        for path in ("/", "/v1/overview", "/v1/export.csv"):
            assert [fetch(server.url + path, token=it)[0] for it in (None, first, reader)] == [
                401,
                403,
                200,
            ]
        basic = base64.b64encode(f"anyone:{reader}".encode()).decode()
        assert fetch(server.url, Authorization=f"Basic {basic}")[0] == 200

        cli("collect", "revoke", "P1", "--database", database)
        newer = issue("P2")
        assert [fetch(url, SAMPLE, token)[0] for token in (first, second, newer)] == [401, 401, 200]
        described = json.loads(fetch(f"{server.url}/openapi.json")[1])
    assert PATH in described["paths"]
    assert "revision" in described["components"]["schemas"]["Summary"]["required"]
    assert [it["name"] for it in cli.json("collect", "tokens", "--database", database)] == [
        "Dr <R>",
        "P2",
    ]
    with closing(Archive(database)) as archive, archive.transaction() as db:
        assert reader not in str(db.execute(tokens.select()).all())


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_bodies_and_rates_are_bounded(database, issue):
    token = issue("P1")
    with receiver(database) as server:
        url = server.url + PATH
        assert fetch(url, b"", token, **{"Content-Length": limits.LARGEST_BODY + 1})[0] == 413
        assert fetch(url, iter([b" " * limits.LARGEST_BODY, b"{}"]), token)[0] == 413
        for body in (
            b"{",
            b"[" * 99_999,
            b"\xff",
            [],
            SAMPLE | {"format": 3},
            SAMPLE | {"summaries": [{}] * 201},
        ):
            assert fetch(url, body, token)[0] in (400, 422)
        odd = [None, 7, "x", {"window": 10**30}, {"\0\ud800": 1}, SAMPLE["summaries"][0]]
        answers = json.loads(fetch(url, SAMPLE | {"summaries": odd}, token)[1])["answers"]
        assert list(map(type, answers)) == [str] * 5 + [int]
        # A minute may turn over on the way.
        assert 429 in (fetch(url, SAMPLE, token)[0] for _ in range(2 * access.CALLS_A_MINUTE + 2))
        assert 429 in (
            fetch(url, SAMPLE, "guess")[0] for _ in range(2 * limits.REFUSALS_A_MINUTE + 2)
        )


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_two_receivers_share_one_database(database, issue):
    with ExitStack() as stack, ThreadPoolExecutor(8) as pool:
        servers = list(pool.map(lambda _: stack.enter_context(receiver(database)), range(2)))
        own_tokens = [issue(f"P{number}") for number in range(3)]

        def send(revision):
            url = servers[revision % 2].url + PATH
            summaries = [
                SAMPLE["summaries"][0]
                | {"window": 41000 + n, "revision": revision, "app_opened": revision == 59}
                for n in random.Random(revision).sample(range(20), 20)
            ]
            return [
                fetch(url, SAMPLE | {"log": it[:12], "summaries": summaries}, it)[0]
                for it in own_tokens
            ]

        assert list(pool.map(send, random.Random(0).sample(range(60), 60))) == [[200] * 3] * 60
    assert [[it["app_opened"] for it in summaries] for summaries in held(database).values()] == [
        [True] * 20
    ] * 3


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_https_is_verified_and_plain_http_stays_on_loopback(
    device, database, issue, cli, tmp_path, monkeypatch
):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [need_program("openssl"), *make.split(), "-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    with receiver(database, "--certificate", certificate, "--key", key) as server:
        connect(device, f"https://127.0.0.1:{server.port}", issue("P1"))
        assert "CERTIFICATE_VERIFY_FAILED" in cli.refused("sync")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert cli.json("sync")["sent"] == len(own(device))
    assert "only on loopback" in cli.refused("collect", "--host", "192.0.2.1")


def test_a_database_that_cannot_be_used_says_so_without_its_password(cli, device):
    for place in (
        f"postgresql://me:SECRET@127.0.0.1:{free_port()}/x",
        "mysql://me:SECRET@x",
        "postgres://me:SECRET@x:y/z",
    ):
        assert "SECRET" not in cli.refused("collect", "tokens", "--database", place)
    before = (device / "agent.db").read_bytes()
    assert "a device's log" in cli.refused(
        "collect", "token", "P1", "--database", device / "agent.db"
    )
    assert (device / "agent.db").read_bytes() == before


def test_with_no_network_a_file_carries_the_same_summaries(device, database, cli, tmp_path):
    old, new, tables = (
        tmp_path / "old.jsonl",
        tmp_path / "new.jsonl",
        [tmp_path / "a.csv", tmp_path / "b.csv"],
    )
    cli("sync", "--out", old)
    assert "--participant" in cli.refused("collect", "--database", database, "import", old)
    cli("set", "participant", "=P1")
    with Agent.open(device) as agent:
        agent.delete_brushing(agent.brushings()[5].start)
    cli("sync", "--out", new)
    for file in ([new], [old, "--participant", "=P1"], [new]):
        cli("collect", "--database", database, "import", *file)
    assert held(database) == {"=P1": own(device)}
    cli("export", "--format", "trial", "--out", tables[0])
    cli("export", "--format", "trial", "--out", tables[1], "--database", database)
    assert tables[0].read_text() == tables[1].read_text()
    assert {row["participant"] for row in csv.DictReader(tables[0].read_text().splitlines())} == {
        "'=P1"
    }

    old.write_text(new.read_text()[:-50])
    assert "line 2" in cli.refused("collect", "--database", database, "import", old)
    old.write_text(json.dumps(SAMPLE | {"participant": "=P1"}))
    assert "another log" in cli.refused("collect", "--database", database, "import", old)


def test_the_daemon_backs_off_then_sends_and_then_keeps_quiet(device, stand_in, monkeypatch):
    class Clock:
        read = staticmethod(reading)

    times = []

    def answer(request):
        times.append(time.monotonic())
        revisions = [each["revision"] for each in json.loads(request.body)["summaries"]]
        return (503, "", {}) if len(times) < 5 else (200, json.dumps({"answers": revisions}), {})

    async def scenario():
        task = asyncio.create_task(schedule.keep_syncing(lambda: Agent.open(device), Clock))
        await until(lambda: len(times) == 7)
        await asyncio.sleep(0.5)
        assert not task.done()

    stand_in.answer = answer
    connect(device, stand_in.url, "token")
    monkeypatch.setattr(schedule, "_FIRST_RETRY_S", 0.05)
    monkeypatch.setattr(schedule, "_LOOK_EVERY_S", 0.05)
    asyncio.run(scenario())
    assert (len(times), times[4] - times[3] >= 0.4) == (7, True)
    assert (
        900
        <= schedule.retry_wait_s(0, asked_s=900)
        < schedule.retry_wait_s(9999, 10**9)
        < 10 * 3600
    )


def test_a_day_is_under_2_kb_and_the_fleet_benchmark_runs(workshop):
    weight, _, stored = workshop("fleet", "--devices", 20).splitlines()
    assert int(weight.split("at most ")[1].split(", ")[0].replace(",", "")) < 2000
    assert "holds 40 summaries" in stored


def test_a_change_in_a_kits_health_is_sent_without_waiting_for_a_window(person, home, stand_in):
    told = []

    def answer(request):
        told.append(json.loads(request.body)["health"]["notifier"])
        return 200, '{"answers": []}', {}

    stand_in.answer = answer
    connect(home, stand_in.url, "token")
    for desktop in (False, False, True, True):
        Home(home).configure({"desktop": desktop})
        with Agent.open(home) as agent:
            schedule.sync_if_due(agent, reading())
    assert told == [False, True]
