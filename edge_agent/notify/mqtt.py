"""Reminders over MQTT. Topics hold only the log's identifier, never a name."""

import json
from typing import Any
from urllib.parse import unquote, urlsplit

from edge_agent.decide.decision import Reminder
from edge_agent.notify.base import Notifier, as_json
from edge_agent.system.threads import in_thread


class Broker:
    def __init__(self, url: str, identifier: str) -> None:
        parts = urlsplit(url)
        self.root, self.secure = f"edge-agent/{identifier}", parts.scheme == "mqtts"
        self.host, self.port = parts.hostname or "", parts.port or (8883 if self.secure else 1883)
        self.login = parts.username and {
            "username": unquote(parts.username),
            "password": unquote(parts.password or ""),
        }

    async def publish(self, messages: dict[str, str], *, retain: bool = False) -> None:
        """On a connection of its own, so that nothing is queued to arrive late."""
        from paho.mqtt.publish import multiple

        options: dict[str, Any] = {"auth": self.login or None, "tls": {} if self.secure else None}
        listed: list[Any] = [(topic, payload, 1, retain) for topic, payload in messages.items()]
        await in_thread(lambda: multiple(listed, self.host, self.port, keepalive=10, **options))


class MqttNotifier(Notifier):
    name, can_withdraw = "mqtt", True

    def __init__(self, broker: Broker, person: str | None) -> None:
        self._broker, self._person = broker, person

    async def send(self, reminder: Reminder) -> str:
        payload = json.dumps(as_json(reminder, self._person))
        await self._broker.publish({f"{self._broker.root}/reminder": payload})
        return json.dumps({"window": reminder.window})

    async def withdraw(self, notification_id: str) -> None:
        await self._broker.publish({f"{self._broker.root}/withdrawn": notification_id})
