"""A person's sensors, announced to Home Assistant over MQTT."""

import json
import logging
import threading
from datetime import datetime
from typing import Any

from edge_agent.agent import Agent
from edge_agent.brush.paired import lowest_battery
from edge_agent.notify.mqtt import Broker

logger = logging.getLogger(__name__)
_BIRTH_TOPIC = "homeassistant/status"
_SENSORS: dict[str, dict[str, str]] = {
    "last_brushing": {"platform": "sensor", "device_class": "timestamp"},
    "last_duration": {"platform": "sensor", "device_class": "duration", "unit_of_measurement": "s"},
    "brushed_this_morning": {"platform": "binary_sensor"},
    "brushed_this_evening": {"platform": "binary_sensor"},
    "next_reminder": {"platform": "sensor", "device_class": "timestamp"},
    "battery": {"platform": "sensor", "device_class": "battery", "unit_of_measurement": "%"},
}


class Sensors:
    """It connects, and reconnects, on paho's thread. No call here waits for the broker."""

    def __init__(self, url: str, identifier: str, name: str | None) -> None:
        broker = Broker(url, identifier)
        config_topic, self._state, self._availability = _topics(broker, identifier)
        self._retained = {
            config_topic: json.dumps(self._discovery(identifier, name)),
            self._availability: "online",
        }
        self._client = client = broker.client(reconnects=True)
        client.will_set(self._availability, "offline", qos=1, retain=True)
        client.on_connect, client.on_message = self._connected, self._home_assistant_changed
        client.connect_async(broker.host, broker.port)
        client.loop_start()

    def update(self, agent: Agent, now: datetime) -> None:
        state = json.dumps(_state(agent, now), default=datetime.isoformat)
        if state != self._retained.get(self._state):
            self._retained = self._retained | {self._state: state}
            self._client.publish(self._state, state, retain=True)

    def close(self) -> None:
        if self._client.publish(self._availability, "offline", retain=True).rc == 0:
            self._client.disconnect()  # if this is never sent, the will says the same
        self._client.on_connect = lambda client, *_: client.disconnect()
        # Or it would try an unreachable broker for ever. Stopping waits, so it has a thread.
        threading.Thread(target=self._client.loop_stop, daemon=True).start()

    def _connected(self, client: Any, _: object, __: object, reason: Any, ___: object) -> None:
        if reason.is_failure:
            logger.warning("The MQTT broker refused us (%s); check mqtt_url.", reason)
        else:
            client.subscribe(_BIRTH_TOPIC)
            self._announce()

    def _home_assistant_changed(self, _: object, __: object, message: Any) -> None:
        if message.payload == b"online":
            self._announce()

    def _announce(self) -> None:
        for topic, payload in self._retained.items():
            self._client.publish(topic, payload, retain=True)

    def _discovery(self, identifier: str, name: str | None) -> dict[str, Any]:
        components = {
            key: {
                **details,
                "name": key.replace("_", " ").capitalize(),
                "unique_id": f"edge_agent_{identifier}_{key}",
                "value_template": f"{{{{ value_json.{key} }}}}",
            }
            for key, details in _SENSORS.items()
        }
        title = f"{name}'s toothbrush" if name else "Toothbrush"
        return {
            "device": {"identifiers": [f"edge_agent_{identifier}"], "name": title},
            "origin": {"name": "edge-agent"},
            "state_topic": self._state,
            "availability_topic": self._availability,
            "components": components,
        }


async def retract(url: str, identifier: str) -> None:
    """Delete the device from Home Assistant, and what the broker retains of it."""
    broker = Broker(url, identifier)
    await broker.publish(dict.fromkeys(_topics(broker, identifier), ""), retain=True)


def _topics(broker: Broker, identifier: str) -> tuple[str, str, str]:
    config = f"homeassistant/device/edge_agent_{identifier}/config"
    return config, f"{broker.root}/state", f"{broker.root}/availability"


def _state(agent: Agent, now: datetime) -> dict[str, Any]:
    last = next(iter(agent.brushings(last=1)), None)
    morning = agent.config.calendar.window_at(now.timestamp()) // 2 * 2
    brushed = ["ON" if agent.has_brushed(morning + part) else "OFF" for part in (0, 1)]
    battery = lowest_battery(agent.brush_states(), now.timestamp())
    values = last and last.start, last and last.duration_s, *brushed
    return dict(zip(_SENSORS, (*values, agent.upcoming(now).reminder.at, battery), strict=True))
