"""Reminders over MQTT. Topics hold only the log's identifier, never a name."""

import json
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from edge_agent.decide.decision import Reminder
from edge_agent.errors import DeliveryError
from edge_agent.notify.base import Notifier, as_json, exchange

if TYPE_CHECKING:
    from paho.mqtt.client import Client


class Broker:
    def __init__(self, url: str, identifier: str) -> None:
        parts = urlsplit(url)
        self.root, self.secure = f"edge-agent/{identifier}", parts.scheme == "mqtts"
        self.host, self.port = parts.hostname or "", parts.port or (8883 if self.secure else 1883)
        self.login = parts.username and {
            "username": unquote(parts.username),
            "password": unquote(parts.password or ""),
        }

    def client(self, *, reconnects: bool) -> "Client":
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion

        client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=reconnects)
        if self.login:
            client.username_pw_set(**self.login)
        if self.secure:
            client.tls_set()
        return client

    async def publish(self, messages: dict[str, str], *, retain: bool = False) -> None:
        """On a connection of its own, so that nothing is queued to arrive late."""
        await exchange(f"{self.host}:{self.port}", lambda: self._publish(messages, retain))

    def _publish(self, messages: dict[str, str], retain: bool) -> None:
        client, answered = self.client(reconnects=False), set[int]()

        def connected(_: object, __: object, ___: object, reason: Any, ____: object) -> None:
            if reason.is_failure:
                raise DeliveryError(f"the broker refused us ({reason}); check mqtt_url")
            for topic, payload in messages.items():
                client.publish(topic, payload, 1, retain)

        def published(_: object, __: object, mid: int, *___: object) -> None:
            answered.add(mid)
            if len(answered) == len(messages):
                client.disconnect()

        client.on_connect, client.on_publish = connected, published
        client.connect(self.host, self.port, keepalive=10)
        try:
            client.loop_forever()
            if len(answered) < len(messages):
                raise DeliveryError("the broker broke off, or stopped answering")
        finally:
            if connection := client.socket():
                connection.close()
            client.on_connect = client.on_publish = None  # so its other sockets are freed at once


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
