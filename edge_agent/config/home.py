"""The private folders that hold a device's people."""

import hashlib
import os
import re
import threading
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from datetime import date, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from edge_agent.config import Config
from edge_agent.config.checks import check_setting, setting_name
from edge_agent.config.own_files import holds_only_ours, remove_data
from edge_agent.config.pauses import Pause, pause_settings
from edge_agent.errors import ConfigError, InputError, StoreError
from edge_agent.system.text import open_text, replace_text

_HEADER = "# edge-agent's settings. docs/reference.md lists them all.\n"
_LOCK, _WAIT_FOR_LOCK_S = "edit.lock", 60
_editing: set[tuple[int, Path]] = set()  # which thread holds which home's lock


class Change(NamedTuple):
    """None stands for a setting that is not in the file."""

    name: str
    before: Any
    after: Any


class PersonFolder:
    """One person's settings, log, backups and bundles."""

    def __init__(self, folder: str | Path, home: "Home") -> None:
        self.folder, self.home = _expanded(folder), home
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
        return self.folder / _expanded(check_setting("bundle", setting))

    def check_set_up(self) -> None:
        if not self.config_path.exists():
            raise ConfigError(f"nobody is set up in {self.folder}; run `edge-agent init` first")

    def config(self) -> Config:
        self.check_set_up()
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

    @contextmanager
    def editing(self, wait_s: float = _WAIT_FOR_LOCK_S) -> Iterator[None]:
        """Holds the home's lock, for a person who has not been erased in the meantime."""
        self.check_set_up()
        with self.home.lock(wait_s):
            self.check_set_up()
            yield

    def config_with(self, changes: Mapping[str, Any]) -> Config:
        """What `configure` would save."""
        settings = self.settings() | dict(changes)
        return Config.from_settings({name: it for name, it in settings.items() if it is not None})

    def configure(self, changes: Mapping[str, Any]) -> list[Change]:
        """Check and save changed settings. None removes one; the others, and comments, stay."""
        import tomlkit

        self.config_with(changes)  # a refusal makes no folder
        with self.home.lock():
            config, before = self.config_with(changes), self.settings()
            document = tomlkit.parse(self._text())
            spelling = {setting_name(key): key for key in document}
            for name in changes:
                if changes[name] is None:
                    document.pop(spelling.get(name, name), None)
                else:
                    document[spelling.get(name, name)] = getattr(config, name)
            for folder in (self.folder.parent, self.folder):
                folder.mkdir(mode=0o700, exist_ok=True)
            replace_text(self.config_path, tomlkit.dumps(document))
            after = self.settings()
        both = (Change(name, before.get(name), after.get(name)) for name in changes)
        return [change for change in both if change.before != change.after]

    def pause(self, pause: Pause, today: date) -> None:
        with self.editing():
            self.configure(pause_settings([*self.config().all_pauses, pause], today))

    def resume(self, today: date, days: Pause | None = None) -> list[Pause]:
        """Ends each pause that touches those days, or else today, and returns them."""
        first, last = days or (today, today)
        with self.editing():
            pauses = self.config().all_pauses
            ended = [it for it in pauses if it.last >= max(first, today) and it.first <= last]
            kept = [it for it in pauses if it not in ended]
            kept += [Pause(it.first, today - timedelta(1)) for it in ended if it.first < today]
            if ended:
                self.configure(pause_settings(kept, today))
        return ended

    @contextmanager
    def opening_log(self) -> Iterator[Path]:
        """The backups folder shows that there has been a log, so its loss is never silent."""
        path, is_writable = self.database_path, os.access(self.folder, os.W_OK)
        _make_private(self.folder)
        is_in_place = self._has_log() and self.backups_folder.exists()
        # If not, a restore or an erasure may be under way.
        with nullcontext() if is_in_place or not is_writable else self.editing():
            if self.backups_folder.exists() and not self._has_log():
                raise StoreError(
                    f"{path} is missing or empty; `edge-agent restore` brings back a backup, and "
                    "`edge-agent restore --empty` starts a new log"
                )
            yield path
            if not is_in_place and self._has_log():
                with suppress(OSError):  # a read-only or full card can still be read
                    self.backups_folder.mkdir(mode=0o700, exist_ok=True)
        if not self.config_path.exists():  # erased meanwhile, so that was a new, empty log
            with self.home.lock():
                if not self.config_path.exists():
                    self.erase()
            self.check_set_up()

    def erase(self) -> list[Path]:
        """Removes only what we made, and returns what it left. It needs no free space."""
        with self.home.lock():
            left = remove_data(self.folder) if self.folder.exists() else []
            self.config_path.unlink(missing_ok=True)  # last, so that it can be run again
            with suppress(OSError):  # it may hold other people, or files that are not ours
                self.folder.rmdir()
        return left

    def _has_log(self) -> bool:
        with suppress(FileNotFoundError):
            return self.database_path.stat().st_size > 0
        return False

    def _text(self) -> str:
        return self.config_path.read_text("utf-8-sig") if self.config_path.exists() else _HEADER


class Home(PersonFolder):
    """The device's folder. It is also the first person's, and holds the others' under `people`."""

    def __init__(self, folder: str | Path, *, was_given: bool = False) -> None:
        super().__init__(folder, self)
        self.was_given = was_given  # with `--home`, which a suggested command then needs too
        self.people_folder = self.folder / "people"
        self.lock_path = self.folder / "run.lock"
        self.clock_path = self.folder / "clock.json"
        self.receiver_path = self.folder / "receiver.db"
        self.owners_path = self.folder / "owners.json"

    @contextmanager
    def lock(self, wait_s: float = _WAIT_FOR_LOCK_S) -> Iterator[None]:
        """Held for each change to anyone's settings or files. Its holder may take it again."""
        from edge_agent.system.lock import locked

        folder = _device_folder(self.folder)
        if (holder := (threading.get_ident(), folder.resolve())) in _editing:
            yield
            return
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        _make_private(folder)
        busy = StoreError(f"another command is still changing {folder}; try again")
        with locked(folder / _LOCK, wait_s, busy):
            _editing.add(holder)
            try:
                yield
            finally:
                _editing.remove(holder)

    def everyone(self) -> list[PersonFolder]:
        others = sorted(path.parent for path in self.people_folder.glob("*/config.toml"))
        return [*[self] * self.config_path.exists(), *(PersonFolder(it, self) for it in others)]

    def person(self, name: str | None, *, may_be_new: bool = False) -> PersonFolder:
        """With no name, the first person. Once they are erased, nobody else stands in."""
        everyone = self.everyone()
        if name is None:
            if self in everyone or not everyone or may_be_new:
                return self
            raise ConfigError(f"say who with --person: {', '.join(it.name for it in everyone)}")
        wanted = check_setting("name", name).casefold()
        place = PersonFolder(self.people_folder / _folder_name(wanted), self)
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
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid TOML: {error}") from None
    except InputError as error:
        raise ConfigError(str(error)) from None


def standard_names(written: Mapping[str, Any], source: object) -> dict[str, Any]:
    settings = {setting_name(key): value for key, value in written.items()}
    if len(settings) < len(written):
        raise ConfigError(f"{source} has one setting in two spellings; keep one")
    return settings


def _device_folder(folder: Path) -> Path:
    """`Agent.open` takes one person's folder as a home too, and they share the device's lock."""
    above = folder.parent.parent
    is_a_home = any((above / name).exists() for name in (_LOCK, "run.lock", "config.toml"))
    return above if folder.parent.name == "people" and is_a_home else folder


def _expanded(path: str | Path) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111, as Path raises on ~nobody


def _make_private(folder: Path) -> None:
    """One that the user shares with other files is theirs to set. Ours in it are private anyway."""
    with suppress(OSError):
        if folder.stat().st_mode & 0o077 and holds_only_ours(folder):
            folder.chmod(0o700)


def _folder_name(name: str) -> str:
    """Any name is safe, and no two share a folder."""
    plain = re.sub(r"[^a-z0-9-]", "", name)
    return name if plain == name else f"{plain}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"
