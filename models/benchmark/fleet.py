"""The receiver under load. The uploads are a real agent's, for a simulated person."""

import asyncio
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import datetime, timedelta
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

from edge_agent import Agent, Brushing, Config
from edge_agent.clock.trust import ClockReading, Source
from edge_agent.collector.archive import Archive
from edge_agent.collector.coordinator import Coordinator
from edge_agent.collector.reading import standings
from edge_agent.routine.windows import instant, locate
from edge_agent.store.deliveries import Delivery, Status
from edge_agent.sync.protocol import PATH
from edge_agent.sync.upload import Uploader
from edge_agent.system.http import encode

_DAYS, _AT_ONCE = 30, 32


def run_fleet(devices: int, database: str | None, say: Callable[[str], None]) -> None:
    uploads = list(device_uploads(_DAYS))
    sizes = [len(encode(upload)) for upload in uploads]
    daily = [morning + evening for morning, evening in zip(sizes[::2], sizes[1::2], strict=True)]
    say(f"A device sends {mean(daily):,.0f} bytes a day, at most {max(daily):,}, in two requests.")
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(socket.create_server(("127.0.0.1", 0))) as spare,
    ):
        place, port = database or str(Path(folder, "receiver.db")), spare.getsockname()[1]
        spare.close()
        with closing(Archive(place)) as archive:
            tokens = (
                Coordinator(archive, "benchmark").issue([f"P{n}" for n in range(devices)]).tokens
            )
            requests = [
                _request(token, upload | {"log": f"{number:012x}"})
                for upload in uploads[-2:]
                for number, token in enumerate(tokens.values())
            ]
            command = [sys.executable, "-m", "edge_agent", "collect", "--port", str(port)]
            command += ["--database", place]
            with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
                try:
                    seconds = asyncio.run(_send_all(port, requests))
                finally:
                    server.terminate()
            held = sum(len(it.outcomes) for it in standings(archive))
    say(f"{len(requests):,} requests from {devices:,} devices took {seconds:.1f} s.")
    say(f"The receiver holds {held:,} summaries.")


def device_uploads(days: int) -> Iterator[dict[str, Any]]:
    """As the daemon makes them: one after each window, in a trial with two notifiers."""
    config = Config("Europe/London", "07:30", "22:00", probability=0.5, participant="P0001")
    rng, first = np.random.default_rng(0), locate(datetime(2026, 6, 1, 4))[0]
    with Agent(config, seed=0) as agent:
        agent.enrol("BRUSH")
        for window in range(first, first + 2 * days):
            now, stop = (instant(each, 0, config.zone) for each in (window, window + 1))
            agent.tick(now)
            for reminder in agent.tick(due := agent.next_wake(now)):
                for notifier in ("ntfy", "mqtt"):
                    delivery = Delivery(reminder.id, notifier, Status.WITHDRAWN)
                    agent.deliveries().record(delivery, due)
            hours = rng.normal(config.usual_hour(window), 0.5, rng.choice(3, p=[0.1, 0.8, 0.1]))
            starts = (instant(window, hour, config.zone) for hour in hours)
            agent.add_brushings(
                Brushing(it, 124, "BRUSH", "sensitive", 1, 2.5, 124, True) for it in starts
            )
            agent.listened(now, stop)
            reading = ClockReading(stop + timedelta(hours=2), 0, "", Source.NETWORK)
            [upload] = Uploader(agent, reading).uploads()
            yield upload | {"summaries": upload["summaries"][-1:]}


def _request(token: str, upload: dict[str, Any]) -> bytes:
    body = encode(upload)
    head = f"POST {PATH} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
    head += f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\nConnection: close"
    return f"{head}\r\n\r\n".encode() + body


async def _send_all(port: int, requests: list[bytes]) -> float:
    """Each on a connection of its own. The client is bare, as it shares the receiver's cores."""
    remaining = iter(requests)

    async def client() -> None:
        for request in remaining:
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            writer.write(request)
            if not (reply := await reader.read()).startswith(b"HTTP/1.1 200"):
                raise RuntimeError(reply)
            writer.close()

    async with asyncio.timeout(60):
        while True:
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                break
            await asyncio.sleep(0.1)
    began = time.perf_counter()
    await asyncio.gather(*(client() for _ in range(_AT_ONCE)))
    return time.perf_counter() - began
