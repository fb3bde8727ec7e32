"""A real receiver in its own process, and a bare client that shares its cores."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from edge_agent.sync.protocol import PATH
from edge_agent.system.http import encode

COLLECT = [sys.executable, "-m", "edge_agent", "collect"]
_AT_ONCE, _NAMES_AT_ONCE = 32, 10_000


class Took(NamedTuple):
    wall_s: float
    cpu_s: float  # the receiver's own, without a database server's


class Served:
    def __init__(self, place: str, port: int, pid: int) -> None:
        self._place, self._port, self._pid = place, port, pid

    def tokens(self, names: list[str], *options: str) -> list[str]:
        issued = []
        for first in range(0, len(names), _NAMES_AT_ONCE):
            words = ["token", *names[first : first + _NAMES_AT_ONCE], *options, "--json"]
            printed = subprocess.check_output([*COLLECT, "--database", self._place, *words])
            issued += json.loads(printed).values()
        return issued

    def upload(self, tokens: list[str], uploads: list[dict[str, Any]]) -> Took:
        """Each from every kit, which has a log of its own."""
        bodies = [encode(upload | {"log": "x" * 12}) for upload in uploads]
        return self._send(
            _request(f"POST {PATH}", token, body.replace(b"x" * 12, b"%012x" % number, 1))
            for body in bodies
            for number, token in enumerate(tokens)
        )[0]

    def get(self, path: str, token: str) -> tuple[Took, int]:
        """Also how many lines came."""
        return self._send([_request(f"GET {path}", token, b"")])

    def _send(self, requests: Iterable[bytes]) -> tuple[Took, int]:
        remaining = iter(requests)

        async def client() -> int:
            lines = 0
            for request in remaining:
                reader, writer = await asyncio.open_connection("127.0.0.1", self._port)
                writer.write(request)
                if b" 200 " not in (head := await reader.readuntil(b"\r\n\r\n"))[:13]:
                    raise RuntimeError(head + await reader.read())
                while chunk := await reader.read(2**20):
                    lines += chunk.count(b"\n")
                writer.close()
            return lines

        async def clients() -> int:
            return sum(await asyncio.gather(*(client() for _ in range(_AT_ONCE))))

        began, cpu_s = time.perf_counter(), self._cpu_s()
        lines = asyncio.run(clients())
        return Took(time.perf_counter() - began, self._cpu_s() - cpu_s), lines

    def _cpu_s(self) -> float:
        user, system = Path(f"/proc/{self._pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


@contextmanager
def serving(place: str) -> Iterator[Served]:
    command = [*COLLECT, "--port", str(port := _free_port()), "--database", place]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            while not _answers(port):
                if server.poll() is not None:
                    raise subprocess.CalledProcessError(server.returncode, COLLECT)
                time.sleep(0.1)
            yield Served(place, port, server.pid)
        finally:
            server.terminate()


@contextmanager
def private_postgres() -> Iterator[str | None]:
    """The URL of an empty database with default settings. None if PostgreSQL is absent."""
    places = [os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    if not (program := shutil.which("pg_ctl", path=os.pathsep.join(places))):
        yield None
        return
    with tempfile.TemporaryDirectory() as folder:
        user, port = "nobody" if os.geteuid() == 0 else None, _free_port()  # it refuses root
        if user:
            shutil.chown(folder, user)

        def control(*words: str) -> None:
            command = [program, "-s", "-D", "data", *words]
            subprocess.run(command, check=True, cwd=folder, user=user)

        control("initdb", "-o", "-U study -A trust -E UTF8")
        control("start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder}")
        try:
            yield f"postgresql://study@127.0.0.1:{port}/postgres"
        finally:
            control("stop")


def _request(line: str, token: str, body: bytes) -> bytes:
    """Each has a connection of its own."""
    head = f"{line} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
    head += f"Authorization: Bearer {token}\r\n"
    head += f"Content-Type: application/json\r\nContent-Length: {len(body)}"
    return f"{head}\r\n\r\n".encode() + body


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


def _answers(port: int) -> bool:
    with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False
