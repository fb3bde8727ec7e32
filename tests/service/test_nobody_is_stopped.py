"""One person's mistake, or a slow server, never stops anyone's reminders."""

import asyncio
import socket
import sqlite3
import threading
import time
from contextlib import closing, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest
from click.testing import CliRunner

from edge_agent import Agent, Brushing, Reminder
from edge_agent.cli import main
from edge_agent.clock.system import system_reading
from edge_agent.config.home import Home
from edge_agent.errors import DeliveryError, StoreError, SyncError
from edge_agent.notify import base, network
from edge_agent.notify.home_assistant import Sensors
from edge_agent.notify.notifiers import notifiers
from edge_agent.store import database
from edge_agent.sync import upload
from edge_agent.system.http import request
from tests.helpers import config, local, set_up_due, wait_until
from tests.rig.servers import free_port
from tests.rig.victim import day

REMINDER = Reminder(8, local("2025-03-05 07:30"), "Title", "Brush", silent=False)
HEADERS, BODY = b"HTTP/1.1 200 OK\r\nX: ", b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n"
TLS_RECORD, CONNACK = b"\x16\x03\x03\x3f\x00", b"\x20\xff\x7f"


@pytest.fixture
def trickle():
    """It sends its `opening`, and then one byte at a time for as long as the client stays."""

    class Handler(BaseRequestHandler):
        def handle(self):
            server.clients.add(self)
            server.was_reached = True
            with suppress(OSError):
                self.request.sendall(server.opening)
                while not over.wait(0.02):
                    self.request.sendall(b"a")
            server.clients.remove(self)

    over = threading.Event()
    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.clients, server.opening, server.was_reached = set(), BODY, False
        server.place = f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        over.set()
        server.shutdown()


def add_sam(home, **settings):
    sam = Home(home).person("Sam", may_be_new=True)
    sam.configure(Home(home).settings() | {"name": "Sam"} | settings)
    return sam


@pytest.mark.parametrize(
    ("setting", "scheme", "opening"),
    [
        ("webhook_url", "http", HEADERS),
        ("webhook_url", "http", BODY),
        ("webhook_url", "https", TLS_RECORD),
        ("mqtt_url", "mqtt", CONNACK),
        ("mqtt_url", "mqtts", TLS_RECORD),
        ("apprise_urls", "json", BODY),
    ],
)
def test_a_trickle_is_cut_off_and_leaves_nothing(trickle, monkeypatch, setting, scheme, opening):
    trickle.opening, threads = opening, set(threading.enumerate())
    [notifier] = notifiers(config(**{setting: f"{scheme}://{trickle.place}"}), "id").values()
    while not trickle.was_reached:  # the first try may be spent on imports
        for module in (base, network):
            monkeypatch.setattr(module, "DEADLINE_S", 0.5)
        with pytest.raises(DeliveryError, match="answer"):
            asyncio.run(base.attempt(notifier.send(REMINDER)))
    wait_until(lambda: not trickle.clients and set(threading.enumerate()) <= threads)


def test_a_slow_lookup_piles_up_no_threads_and_sends_nothing_late(stand_in, monkeypatch):
    answered, look_up, lookups = threading.Event(), socket.getaddrinfo, []

    def slowly(*arguments):
        lookups.append(threading.current_thread())
        answered.wait(30)
        return look_up(*arguments)

    monkeypatch.setattr(socket, "getaddrinfo", slowly)
    for _ in range(3):
        with pytest.raises(OSError, match="no whole answer"):
            request("POST", stand_in.url, {}, None, 0.2)
    answered.set()
    [lookup] = lookups
    lookup.join()
    assert stand_in.requests == []
    assert request("POST", stand_in.url, {}, None, 30).status == 200


def test_a_sync_of_many_batches_has_one_deadline(stand_in, monkeypatch):
    monkeypatch.setattr(upload, "WHOLE_SYNC_S", 0.5)

    def answer(request):
        time.sleep(0.1)  # and each batch is split
        return (413, "", {}) if b'"window"' in request.body else (200, '{"answers": []}', {})

    stand_in.answer = answer
    study = {"upstream_url": stand_in.url, "upstream_token": "t" * 20, "study_start": "2001-01-01"}
    with Agent(config(**study)) as agent:
        agent.add_brushings(Brushing(day(-number)) for number in range(1, 200))
        with pytest.raises(SyncError, match=r"slow|no whole answer"):
            upload.Uploader(agent, system_reading()).send()
    assert len(stand_in.requests) <= 6


def test_a_slow_upstream_holds_up_no_tick_and_no_other_sync(trickle, stand_in, home, start):
    set_up_due(home, upstream_url=f"http://{trickle.place}", upstream_token="t" * 20)
    add_sam(home, upstream_url=stand_in.url)
    first = start("tick")
    wait_until(lambda: trickle.clients and stand_in.requests)
    Home(home).person("Kim", may_be_new=True).configure(Home(home).settings() | {"name": "Kim"})
    second = start("tick")
    wait_until(lambda: "Kim, remember" in second.output())
    assert first.poll() is None


@pytest.mark.parametrize(
    "mistake", ['bundle = "~bundles/mine"', 'bundle = "\\u0000"', "a = " + "[" * 9999]
)
def test_one_persons_settings_stop_nobody_else(home, mistake, caplog):
    set_up_due(home)
    with add_sam(home).config_path.open("a") as file:
        print(mistake, file=file)
    result = CliRunner().invoke(main, ["tick"], catch_exceptions=False)
    assert (result.exit_code, result.stdout.count("Reminder")) == (1, 1)
    assert "am: " in caplog.text


@pytest.mark.parametrize("method", ["check_database", "check_clock", "tick", "deliveries", "close"])
def test_any_exception_for_one_person_stops_nobody_else(home, monkeypatch, caplog, method):
    set_up_due(home, name="Alex")
    add_sam(home)
    sound = getattr(Agent, method)

    def faulty(agent, *arguments, **options):
        if agent.config.name == "Alex":
            raise ZeroDivisionError("oops")
        return sound(agent, *arguments, **options)

    monkeypatch.setattr(Agent, method, faulty)
    result = CliRunner().invoke(main, ["tick"], catch_exceptions=False)
    assert (result.exit_code, result.stdout.count("Sam, remember")) == (1, 1)
    assert "Alex: unexpected ZeroDivisionError (oops)" in caplog.text


def test_the_daemon_outlives_a_mistake_a_backup_and_an_erasure(home, cli, start):
    pytest.importorskip("bleak")
    set_up_due(home, bundle="~bundles/mine", name="Alex")
    add_sam(home, bundle=None)
    daemon = start("run")
    wait_until(lambda: "Sam, remember" in daemon.output())
    assert "`edge-agent bundle --default --person Alex`" in daemon.output()
    assert "already running" in cli.refused("restore", "--person", "Sam")
    cli("backup", "--person", "Sam")
    cli("erase", "--person", "Sam", "--yes")
    daemon.terminate()
    assert daemon.wait() == 0
    assert "Traceback" not in daemon.output()
    assert not list((home / "people").iterdir())


def test_a_log_that_stays_locked_is_waited_for_only_once(person, home, monkeypatch):
    monkeypatch.setattr(database, "_WAIT_FOR_WRITER_S", 0.2)
    with Agent.open(home) as agent, closing(sqlite3.connect(home / "agent.db")) as other:
        wait_ms = lambda: agent._log.connection.db.execute("pragma busy_timeout").fetchone()[0]  # noqa: E731
        other.execute("begin immediate")
        with pytest.raises(StoreError, match="another program"):
            agent.add_brushing(day(0))
        assert wait_ms() == 100
        monkeypatch.setattr(database, "_WAIT_FOR_WRITER_S", 9999)
        with pytest.raises(StoreError, match="another program"):
            Agent.open(home)
        other.rollback()
        assert agent.add_brushing(day(0))
        assert wait_ms() == 9999_000


def test_sensors_that_never_connected_stop_when_closed():
    threads = set(threading.enumerate())
    Sensors(f"mqtt://127.0.0.1:{free_port()}", "id", None).close()
    wait_until(lambda: set(threading.enumerate()) <= threads)


def test_a_successful_mqtt_reminder_logs_nothing(mosquitto, caplog):
    [notifier] = notifiers(config(mqtt_url=mosquitto.url), "id").values()
    with mosquitto.running():
        asyncio.run(base.attempt(notifier.send(REMINDER)))
    assert caplog.text == ""
