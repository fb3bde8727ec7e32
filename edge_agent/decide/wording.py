"""What a reminder says. The user's texts take turns, and only known placeholders are filled."""

import re

from edge_agent.config import Config
from edge_agent.routine.windows import part_of_day


def message_for(
    window: int, config: Config, low_battery: int | None, *, follow_up: bool = False
) -> tuple[str, str]:
    """The title and the message."""
    part = part_of_day(window)
    if own := getattr(config, f"{part}_messages"):
        message = own[(window // 2 + follow_up) % len(own)]
    elif config.messages:
        message = config.messages[(window + follow_up) % len(config.messages)]
    else:
        opening = "{name}, remember" if config.name else "Remember"
        message = f"{opening} to brush your teeth this {part}."
    if low_battery is not None:
        message += f" {config.low_battery_message}"
    values = {
        "{name}": config.name or "",
        "{battery}": "" if low_battery is None else str(low_battery),
    }

    def filled(text: str) -> str:
        return re.sub(r"\{name\}|\{battery\}", lambda match: values[match[0]], text)

    return filled(config.title), filled(message)
