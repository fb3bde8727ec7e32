"""The settings that are the device's and no person's, so that erasing someone leaves them."""

import re

from edge_agent.config.home import Home, read_settings, standard_names
from edge_agent.errors import ConfigError
from edge_agent.system.text import replace_text

_FILE, _AUTO = "device.toml", "auto"


def check_adapter(value: object) -> str | None:
    """A Bluetooth adapter's name or address. None leaves the choice to the agent."""
    text = str(value).strip().lower()
    if re.fullmatch(r"([0-9a-f]{2}[:-]){5}[0-9a-f]{2}", text):
        return text.upper().replace("-", ":")
    if text != _AUTO and not re.fullmatch(r"hci\d+", text):
        raise ConfigError(
            f"adapter must be a name such as hci1, an address, or auto, not {value!r}; "
            "`edge-agent doctor` lists the adapters"
        )
    return None if text == _AUTO else text


def read_adapter(home: Home) -> str | None:
    path = home.folder / _FILE
    settings = standard_names(read_settings(path), path) if path.exists() else {}
    if unknown := settings.keys() - {"adapter"}:
        raise ConfigError(f"{path} takes only the setting adapter, not {min(unknown)!r}")
    try:
        return check_adapter(settings.get("adapter", _AUTO))
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None


def save_adapter(home: Home, adapter: str | None) -> None:
    """Takes what `check_adapter` gives."""
    with home.lock():
        replace_text(home.folder / _FILE, f'adapter = "{adapter or _AUTO}"\n')
