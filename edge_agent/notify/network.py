"""Notifiers that post to a server: ntfy, a webhook, and whatever Apprise reaches."""

import inspect
import logging
from typing import Any
from urllib.parse import urlsplit

from edge_agent.decide.decision import Reminder
from edge_agent.errors import DeliveryError
from edge_agent.notify.base import DEADLINE_S, Notifier, as_json, exchange
from edge_agent.system.threads import in_thread

_NO_SOUND, _DEFAULT = 2, 3  # ntfy's priorities


class NtfyNotifier(Notifier):
    name, can_withdraw = "ntfy", True

    def __init__(self, url: str, token: str | None, identifier: str) -> None:
        self._parts, self._token, self._identifier = urlsplit(url), token, identifier
        self._root, _, self._topic = self._parts.path.rstrip("/").rpartition("/")

    async def send(self, reminder: Reminder) -> str:
        """As JSON, so that no text goes in a header."""
        sequence = f"{self._identifier}-{reminder.window}"
        body = {
            "topic": self._topic,
            "title": reminder.title,
            "message": reminder.message,
            "priority": _NO_SOUND if reminder.silent else _DEFAULT,
            "sequence_id": sequence,
        }
        await _request("POST", self._url(""), body, self._token)
        return sequence

    async def withdraw(self, notification_id: str) -> None:
        await _request("DELETE", self._url(f"{self._topic}/{notification_id}"), None, self._token)

    def _url(self, path: str) -> str:
        return self._parts._replace(path=f"{self._root}/{path}").geturl()


class WebhookNotifier(Notifier):
    name = "webhook"

    def __init__(self, url: str, token: str | None, person: str | None) -> None:
        self._url, self._token, self._person = url, token, person

    async def send(self, reminder: Reminder) -> None:
        await _request("POST", self._url, as_json(reminder, self._person), self._token)


class AppriseNotifier(Notifier):
    """Its services have no common way to be silent."""

    can_be_silent = False

    def __init__(self, url: str, number: int) -> None:
        self._url, self.name = url, f"apprise-{number}"

    async def send(self, reminder: Reminder) -> None:
        await exchange(self._url, lambda: self._send(reminder))

    def _send(self, reminder: Reminder) -> None:
        try:
            import apprise
        except ImportError:
            raise DeliveryError("Apprise is not installed; run `pip install apprise`") from None
        logging.getLogger("apprise").disabled = True  # it quotes URLs, and they hold secrets
        # Given a timeout of its own, a newer Apprise uses threads that hold up an exit.
        has_timeout = "service_timeout" in inspect.signature(apprise.AppriseAsset).parameters
        options: dict[str, Any] = {"service_timeout": 0} if has_timeout else {}
        services = apprise.Apprise(asset=apprise.AppriseAsset(async_mode=False, **options))
        if not services.add(self._url):
            raise DeliveryError("Apprise does not understand this URL; check apprise_urls")
        text = apprise.NotifyFormat.TEXT
        if not services.notify(reminder.message, reminder.title, body_format=text):
            raise DeliveryError("the service refused it; try the URL with `apprise -vv`")


async def _request(method: str, url: str, body: object, token: str | None) -> None:
    from edge_agent.system.http import request

    status = (await in_thread(lambda: request(method, url, body, token, DEADLINE_S))).status
    if not 200 <= status < 300:
        raise DeliveryError(f"the server answered {status}; check the URL and the token")
