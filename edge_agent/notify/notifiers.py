"""The notifiers that a person's settings turn on."""

from edge_agent.config import Config
from edge_agent.notify import local, mqtt, network
from edge_agent.notify.base import Notifier


def notifiers(config: Config, identifier: str) -> dict[str, Notifier]:
    """By name. The console stands in if there is no other."""
    urls = enumerate(config.apprise_urls, 1)
    chosen: list[Notifier] = [network.AppriseNotifier(url, number) for number, url in urls]
    if command := config.notify_command:
        chosen.append(local.CommandNotifier(command, config.notify_command_can_be_silent))
    if config.desktop:
        chosen.append(local.DesktopNotifier())
    if config.termux:
        chosen.append(local.TermuxNotifier(identifier))
    if config.ntfy_url:
        chosen.append(network.NtfyNotifier(config.ntfy_url, config.ntfy_token, identifier))
    if url := config.webhook_url:
        chosen.append(network.WebhookNotifier(url, config.webhook_token, config.name))
    if config.mqtt_url:
        chosen.append(mqtt.MqttNotifier(mqtt.Broker(config.mqtt_url, identifier), config.name))
    return {each.name: each for each in chosen or [local.ConsoleNotifier()]}
