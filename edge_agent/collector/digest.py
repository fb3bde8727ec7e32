"""The coordinator's daily message. It holds only counts, as a push service can read it."""

import asyncio
from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sql

from edge_agent.collector.accounts import digest_of
from edge_agent.collector.archive import Archive
from edge_agent.collector.concerns import Urgency
from edge_agent.collector.overview import group_sizes, overview
from edge_agent.collector.records import put
from edge_agent.collector.schema import digests
from edge_agent.collector.standing import Status
from edge_agent.config import Config
from edge_agent.decide.decision import Reminder
from edge_agent.errors import ConfigError, DeliveryError
from edge_agent.notify.base import attempt
from edge_agent.notify.notifiers import notifiers
from edge_agent.report.wording import counted
from edge_agent.routine.windows import first_window

_NOBODY = {"timezone": "UTC", "morning": "07:30", "evening": "22:00"}  # a `Config` needs these


class Sent(NamedTuple):
    delivered: list[str]  # notifiers' names
    already: list[str]
    failed: dict[str, str]  # and why


def digest_text(archive: Archive, now: datetime, run_in_days: int, link: str | None) -> str:
    """There is one even when all is well, so that a day without one means a fault."""
    sizes = group_sizes(overview(archive, now.timestamp(), run_in_days))
    today, later = sizes[Urgency.TODAY], sizes[Urgency.THIS_WEEK]
    sentences = [
        f"{counted(today, 'participant') if today else 'Nobody'} to phone today.",
        later and f"{later:,} to look into this week.",
        f"{sizes[Status.ACTIVE]:,} in the study now.",
        link,
    ]
    return " ".join(it for it in sentences if it)


def send_digest(
    archive: Archive, settings: Mapping[str, Any], text: str, now: datetime, *, again: bool = False
) -> Sent:
    """Through each notifier in the settings that has not yet taken one on that day."""
    config = Config.from_settings(_NOBODY | {"title": "Toothbrush study"} | dict(settings))
    if not config.has_notifier:
        raise ConfigError("no notifier is set; give --settings, --ntfy-url or --webhook-url")
    message = Reminder(first_window(now.date()), now, config.title, text, silent=False)
    day, sent = now.date().isoformat(), Sent([], [], {})
    with archive.transaction(write=False) as db:
        served = set(db.scalars(sql.select(digests.c.recipient).where(digests.c.day == day)))
    for name, notifier in notifiers(config, "digest").items():
        recipient = digest_of(name, repr(sorted(settings.items())))
        if recipient in served and not again:
            sent.already.append(name)
            continue
        try:
            asyncio.run(attempt(notifier.send(message)))
        except DeliveryError as error:
            sent.failed[name] = str(error)
            continue
        with archive.transaction() as db:
            put(db, digests, [(recipient, day)], replacing=True)
        sent.delivered.append(name)
    return sent
