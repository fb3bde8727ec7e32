"""The notifiers that a person's settings turn on."""

from edge_agent.config import Config
from edge_agent.notify.base import Notifier
from edge_agent.notify.command import CommandNotifier, TermuxNotifier
from edge_agent.notify.console import ConsoleNotifier
from edge_agent.notify.desktop import DesktopNotifier
from edge_agent.notify.mqtt import Broker, MqttNotifier
from edge_agent.notify.network import AppriseNotifier, NtfyNotifier, WebhookNotifier


def notifiers(config: Config, identifier: str) -> dict[str, Notifier]:
    """By name. The console stands in if there is no other."""
    found: list[Notifier] = [
        AppriseNotifier(url, n) for n, url in enumerate(config.apprise_urls, 1)
    ]
    if config.notify_command:
        found.append(CommandNotifier(config.notify_command, config.notify_command_can_be_silent))
    if config.desktop:
        found.append(DesktopNotifier())
    if config.termux:
        found.append(TermuxNotifier(identifier))
    if config.ntfy_url:
        found.append(NtfyNotifier(config.ntfy_url, config.ntfy_token, identifier))
    if config.webhook_url:
        found.append(WebhookNotifier(config.webhook_url, config.webhook_token, config.name))
    if config.mqtt_url:
        found.append(MqttNotifier(Broker(config.mqtt_url, identifier), config.name))
    return {each.name: each for each in found or [ConsoleNotifier()]}
