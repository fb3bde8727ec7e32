"""The receiver under load. The uploads are a real agent's, for a simulated person."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

from edge_agent import Agent, Brushing, Config
from edge_agent.clock.trust import ClockReading, Source
from edge_agent.collector.archive import Archive
from edge_agent.collector.reading import standings
from edge_agent.routine.windows import instant, locate
from edge_agent.store.deliveries import Delivery, Status
from edge_agent.sync.upload import Uploader
from edge_agent.system.http import encode
from models.benchmark.served import Took, private_postgres, serving
from models.benchmark.tools import duration

_DAYS, _STUDY_DAYS = 30, 70


def run_fleet(devices: int, database: str | None, say: Callable[[str], None]) -> None:
    uploads = list(device_uploads(_DAYS))
    sizes = [len(encode(upload)) for upload in uploads]
    daily = [morning + evening for morning, evening in zip(sizes[::2], sizes[1::2], strict=True)]
    say(f"A device sends {mean(daily):,.0f} bytes a day, at most {max(daily):,}, in two requests.")
    with tempfile.TemporaryDirectory() as folder:
        with serving(place := database or str(Path(folder, "receiver.db"))) as served:
            took = served.upload(served.tokens(_names(devices)), uploads[-2:])
        with closing(Archive(place)) as archive:
            held = sum(len(it.outcomes) for it in standings(archive))
    say(f"{2 * devices:,} requests from {devices:,} devices took {took.wall_s:.1f} s.")
    say(f"The receiver holds {held:,} summaries.")


def receiver(folder: Path, participants: int) -> str:
    """A whole study's receiver: its last day's uploads, its page and its export."""
    uploads = list(device_uploads(_STUDY_DAYS))
    lines = [f"Receiver, {participants:,} simulated participants by {len(uploads)} windows:"]
    with private_postgres() as url:
        for name, place in (("SQLite", str(folder / "receiver.db")), ("PostgreSQL", url)):
            timed = time_study(place, participants, uploads) if place else {}
            figures = (
                f"{task} {duration(it.wall_s)} ({duration(it.cpu_s)} of the receiver's CPU)"
                for task, it in timed.items()
            )
            lines.append(f"  {name}: {'; '.join(figures) or 'it is not installed'}")
    return "\n".join(lines)


def time_study(place: str, participants: int, uploads: list[dict[str, Any]]) -> dict[str, Took]:
    earlier = [summary for upload in uploads[:-2] for summary in upload["summaries"]]
    with serving(place) as served:
        tokens, [reader] = served.tokens(_names(participants)), served.tokens(["R"], "--researcher")
        timed = {"backlog": served.upload(tokens, [uploads[-3] | {"summaries": earlier}])}
        timed["a day's uploads"] = served.upload(tokens, uploads[-2:])
        timed["page"] = sorted(served.get("/", reader)[0] for _ in range(3))[1]
        timed["export"], lines = served.get("/v1/export.csv", reader)
    if lines <= participants * len(uploads):
        raise RuntimeError(f"the export has only {lines:,} lines")
    return timed


def _names(count: int) -> list[str]:
    return [f"P{number:05}" for number in range(count)]


def device_uploads(days: int) -> Iterator[dict[str, Any]]:
    """As the daemon makes them: one after each window, in a trial with two notifiers.

    They end with the day before yesterday.
    """
    config = Config("Europe/London", "07:30", "22:00", probability=0.5, participant="P0001")
    rng, first = np.random.default_rng(0), locate(datetime.now(UTC))[0] // 2 * 2 - 2 * (days + 1)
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
            *_, upload = Uploader(agent, reading).uploads()
            yield upload | {"summaries": upload["summaries"][-1:]}
