"""The settings that an arm may change. A bundle can never add a notifier or an upstream."""

from collections.abc import Mapping
from typing import Any

from edge_agent.config import Config
from edge_agent.errors import ConfigError
from edge_agent.recommend.model import Arm

_WORDS = ("messages", "morning_messages", "evening_messages")
ARM_SETTINGS = ("title", *_WORDS, "policy", "probability", "daily_cap")


def check_arm_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    if others := sorted(settings.keys() - ARM_SETTINGS):
        raise ConfigError(f"an arm cannot set {others[0]}; it may set {', '.join(ARM_SETTINGS)}")
    config = Config("UTC", "08:00", "22:00", **settings)
    return {name: getattr(config, name) for name in settings}


def changes_for(chosen: str, arms: Mapping[str, Arm]) -> dict[str, Any]:
    """What any arm sets goes back to its default, so that nothing of an earlier arm lingers."""
    names = {name for arm in arms.values() for name in arm.settings}
    if "messages" in names:
        names.update(_WORDS)  # the other two lists would hide it
    return {name: getattr(Config, name) for name in sorted(names)} | dict(arms[chosen].settings)
