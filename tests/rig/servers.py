"""Real servers on loopback, as fixtures, and a stand-in that a test can make misbehave."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import urllib.request
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.error import HTTPError

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.helpers import need_program, wait_until


def free_port():
    """It never listens: a process forked meanwhile would hold it open, and pass for the server."""
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        return spare.getsockname()[1]


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serving(command, port, stop=signal.SIGTERM, **options):
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.STDOUT} | options
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            wait_until(lambda: is_open(port) or process.poll() is not None, 60)
            assert process.poll() is None, f"{command[0]} did not start"
            yield process
        finally:
            process.send_signal(stop)


def fetch(url, body=None, token=None, **headers):
    """The status and the text."""
    headers |= {"Content-Type": "application/json"} | (
        {"Authorization": f"Bearer {token}"} if token else {}
    )
    data = json.dumps(body).encode() if isinstance(body, dict | list) else body
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(urllib.request.Request(url, data, headers), timeout=30) as reply:
            return reply.status, reply.read().decode()
    except HTTPError as error:
        return error.code, error.read().decode()


@pytest.fixture
def ntfy(tmp_path):
    port, settings = free_port(), tmp_path / "ntfy.yml"
    settings.write_text(f"listen-http: 127.0.0.1:{port}\n")
    with serving([need_program("ntfy"), "serve", "--config", settings], port):
        yield f"http://127.0.0.1:{port}"


class Mosquitto:
    PASSWORD = "s3cret/pass"

    def __init__(self, folder):
        self.port, self._settings = free_port(), folder / "mosquitto.conf"
        self.url = f"mqtt://kit:s3cret%2Fpass@127.0.0.1:{self.port}"
        users = folder / "users"
        subprocess.run(
            [need_program("mosquitto_passwd"), "-c", "-b", users, "kit", self.PASSWORD], check=True
        )
        self._settings.write_text(
            f"user root\nlistener {self.port} 127.0.0.1\npassword_file {users}\n"
        )

    def running(self):
        return serving([need_program("mosquitto"), "-c", self._settings], self.port)

    @contextmanager
    def subscriber(self):
        """Its `seen` has each topic's payloads, in order."""
        client, subscribed = Client(CallbackAPIVersion.VERSION2), threading.Event()
        client.seen = {}
        client.username_pw_set("kit", self.PASSWORD)
        client.on_message = lambda _, __, it: client.seen.setdefault(it.topic, []).append(
            it.payload.decode()
        )
        client.on_subscribe = lambda *_: subscribed.set()
        client.connect("127.0.0.1", self.port)
        client.subscribe("#")
        client.loop_start()
        assert subscribed.wait(30)
        try:
            yield client
        finally:
            client.disconnect()
            client.loop_stop()


@pytest.fixture
def mosquitto(tmp_path):
    return Mosquitto(tmp_path)


@pytest.fixture(scope="session")
def postgres():
    initdb, port = Path(need_program("initdb")), free_port()
    with tempfile.TemporaryDirectory() as folder:
        owner = {"user": "nobody", "cwd": folder} if os.geteuid() == 0 else {}  # it refuses root
        if owner:
            shutil.chown(folder, "nobody")
        data = f"{folder}/data"
        subprocess.run(
            [initdb, data, "-U", "study", "-A", "trust", "-E", "UTF8", "--no-sync"],
            check=True,
            capture_output=True,
            **owner,
        )
        command = [
            need_program("postgres"),
            "-D",
            data,
            "-h",
            "127.0.0.1",
            "-p",
            port,
            "-k",
            folder,
        ]
        with serving(command, port, signal.SIGINT, **owner):
            wait_until(lambda: "ready" in Path(data, "postmaster.pid").read_text())
            yield f"postgresql://study:hunter2@127.0.0.1:{port}"


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    """An empty one, for a receiver."""
    if request.param == "sqlite":
        return str(tmp_path / "receiver.db")
    server, name = request.getfixturevalue("postgres"), f"study_{secrets.token_hex(4)}"
    import psycopg

    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"create database {name}")
    return f"{server}/{name}"


@contextmanager
def receiver(database, *options, port=None):
    port = port or free_port()
    command = [
        sys.executable,
        "-m",
        "edge_agent",
        "collect",
        "--database",
        database,
        "--port",
        port,
    ]
    with serving([*command, *options], port) as process:
        process.url, process.port = f"http://127.0.0.1:{port}", port
        yield process


@pytest.fixture
def stand_in():
    """Set its `answer` to a function from a request to (status, body, headers), or to None."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.body = self.rfile.read(int(self.headers["Content-Length"]))
            server.requests.append(self)
            if answer := server.answer(self):
                status, body, headers = answer
                self.send_response(status)
                for header in (headers | {"Content-Length": len(body.encode())}).items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.requests = f"http://127.0.0.1:{server.server_port}", []
        server.answer, server.released = lambda _: (200, "", {}), threading.Event()
        server.hang = lambda _: server.released.wait(60) and None
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.released.set()
        server.shutdown()
