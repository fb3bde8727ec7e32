"""The private folders that hold a device's people."""

import hashlib
import re
import shutil
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from edge_agent.config import Config
from edge_agent.config.checks import check_setting, setting_name
from edge_agent.errors import ConfigError, InputError, StoreError
from edge_agent.system.text import open_text, replace_text

_HEADER = "# edge-agent's settings. docs/reference.md lists them all.\n"


class PersonFolder:
    """One person's settings, log, backups and bundles."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser()
        self.config_path = self.folder / "config.toml"
        self.database_path = self.folder / "agent.db"
        self.backups_folder = self.folder / "backups"

    @property
    def name(self) -> str:
        """Empty for a first person who gave none."""
        with suppress(ConfigError):
            if "name" in (settings := self.settings()):
                return check_setting("name", settings["name"])
        return self.folder.name if self.folder.parent.name == "people" else ""

    def path_to(self, setting: object) -> Path:
        return self.folder / Path(str(setting)).expanduser()

    def config(self) -> Config:
        if not self.config_path.exists():
            raise ConfigError(f"nobody is set up in {self.folder}; run `edge-agent init` first")
        settings = self.settings()
        try:
            if "bundle" in settings:
                settings["bundle"] = self.path_to(settings["bundle"])
            return Config.from_settings(settings)
        except ConfigError as error:
            raise ConfigError(f"{self.config_path}: {error}") from None

    def settings(self) -> dict[str, Any]:
        """What the config file says, unchecked. Empty before `init`."""
        path = self.config_path
        return standard_names(read_settings(path), path) if path.exists() else {}

    def configure(self, changes: Mapping[str, Any]) -> None:
        """Check and save changed settings. None removes one; the others, and comments, stay."""
        import tomlkit

        config = Config.from_settings(self._changed(changes))
        document = tomlkit.parse(self._text())
        spelling = {setting_name(key): key for key in document}
        for name in changes:
            if changes[name] is None:
                document.pop(spelling.get(name, name), None)
            else:
                document[spelling.get(name, name)] = getattr(config, name)
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        replace_text(self.config_path, tomlkit.dumps(document))

    @contextmanager
    def opening_log(self) -> Iterator[Path]:
        """The backups folder shows that there has been a log, so its loss is never silent."""
        path = self.database_path
        if self.backups_folder.exists() and not (path.exists() and path.stat().st_size):
            raise StoreError(
                f"{path} is missing or empty; `edge-agent restore` brings back a backup, and "
                "`edge-agent restore --empty` starts a new log"
            )
        yield path
        self.backups_folder.mkdir(mode=0o700, exist_ok=True)

    def erase(self) -> None:
        """The config goes last, so that an erasure cut short can be run again."""
        for folder in (self.backups_folder, self.folder / "bundles", *self.folder.glob(".draft-*")):
            if folder.exists():
                shutil.rmtree(folder)
        for path in (*self.folder.glob(f"{self.database_path.name}*"), self.config_path):
            path.unlink()
        with suppress(OSError):  # it may hold other people, or files that are not ours
            self.folder.rmdir()

    def _changed(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        return {
            name: it for name, it in (self.settings() | dict(changes)).items() if it is not None
        }

    def _text(self) -> str:
        return self.config_path.read_text("utf-8-sig") if self.config_path.exists() else _HEADER


class Home(PersonFolder):
    """The device's folder. It is also the first person's, and holds the others' under `people`."""

    def __init__(self, folder: str | Path) -> None:
        super().__init__(folder)
        self.people_folder = self.folder / "people"
        self.lock_path = self.folder / "run.lock"
        self.clock_path = self.folder / "clock.json"
        self.receiver_path = self.folder / "receiver.db"
        self.owners_path = self.folder / "owners.json"

    def everyone(self) -> list[PersonFolder]:
        others = sorted(path.parent for path in self.people_folder.glob("*/config.toml"))
        return [*[self] * self.config_path.exists(), *map(PersonFolder, others)]

    def person(self, name: str | None, *, may_be_new: bool = False) -> PersonFolder:
        """With no name, the first person, or the only one."""
        everyone = self.everyone()
        if name is None:
            if self.config_path.exists() or len(everyone) < 2:
                return next(iter(everyone), self)
            raise ConfigError(f"say who with --person: {', '.join(it.name for it in everyone)}")
        wanted = check_setting("name", name).casefold()
        place = PersonFolder(self.people_folder / _folder_name(wanted))
        for person in everyone:
            if person.name.casefold() == wanted:
                return person
        if place.config_path.exists():
            raise ConfigError(f"{name} is now called {place.name}; use that name")
        if not may_be_new:
            raise ConfigError(f"nobody here is called {name!r}; `edge-agent people` lists them")
        return place if everyone else self


def read_settings(path: Path) -> dict[str, Any]:
    try:
        with open_text(path, largest_mb=5) as text:
            text.reconfigure(newline=None)  # any system's line ends
            return tomllib.loads(text.read())
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path} is not valid TOML: {error}") from None
    except InputError as error:
        raise ConfigError(str(error)) from None


def standard_names(written: Mapping[str, Any], source: object) -> dict[str, Any]:
    settings = {setting_name(key): value for key, value in written.items()}
    if len(settings) < len(written):
        raise ConfigError(f"{source} has one setting in two spellings; keep one")
    return settings


def _folder_name(name: str) -> str:
    """Any name is safe, and no two share a folder."""
    plain = re.sub(r"[^a-z0-9-]", "", name)
    return name if plain == name else f"{plain}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"
