"""The folder that holds one person's config and database, private to its owner."""

import tempfile
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from edge_agent.config import Config
from edge_agent.errors import ConfigError

_HEADER = "# edge-agent's settings. docs/reference.md lists them all.\n"


class Home:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser()
        self.config_path = self.folder / "config.toml"
        self.database_path = self.folder / "agent.db"
        self.lock_path = self.folder / "run.lock"

    def config(self) -> Config:
        if not self.config_path.exists():
            raise ConfigError(f"nobody is set up in {self.folder}; run `edge-agent init` first")
        settings = self.settings()
        try:
            if "bundle" in settings:
                settings["bundle"] = self.folder / Path(str(settings["bundle"])).expanduser()
            return Config.from_settings(settings)
        except ConfigError as error:
            raise ConfigError(f"{self.config_path}: {error}") from None

    def settings(self) -> dict[str, Any]:
        """What the config file says, unchecked. Empty before `init`."""
        try:
            written = tomllib.loads(self._text())
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise ConfigError(f"{self.config_path} is not valid UTF-8 TOML: {error}") from None
        settings = {_setting_name(key): value for key, value in written.items()}
        if len(settings) < len(written):
            raise ConfigError(f"{self.config_path} has one setting in two spellings; keep one")
        return settings

    def configure(self, changes: Mapping[str, Any]) -> None:
        """Check and save changed settings. None removes one; the others, and comments, stay."""
        import tomlkit

        config = Config.from_settings({**self.settings(), **changes})
        document = tomlkit.parse(self._text())
        spelling = {_setting_name(key): key for key in document}
        for name in changes:
            if (value := getattr(config, name)) is None:
                document.pop(spelling.get(name, name), None)
            else:
                document[spelling.get(name, name)] = value
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A running daemon must never read half a file.
        with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as draft:
            draft.write(tomlkit.dumps(document).encode())
        Path(draft.name).replace(self.config_path)

    def _text(self) -> str:
        return self.config_path.read_text("utf-8-sig") if self.config_path.exists() else _HEADER


def _setting_name(key: str) -> str:
    return key.lower().replace("-", "_")
