"""Which files in a person's folder we made. No others are ever removed."""

import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_SIDECAR = r"(-journal|-wal|-shm)?"
_DRAFT = re.compile(r"\.draft-[a-z0-9_]{8}")
_FILES = re.compile(
    rf"agent\.db{_SIDECAR}|backups/(agent-\d{{6}}|replaced-\d+)\.db{_SIDECAR}"
    r"|bundles/[0-9a-f]{16}/(bundle\.json|encoder\.onnx|MODEL_CARD\.md)"
)
_FOLDERS = re.compile(r"backups|bundles(/[0-9a-f]{16})?")
_DEVICES = (
    "people",
    "device.toml",
    "owners.json",
    "clock.json",
    "run.lock",
    "edit.lock",
    "receiver.db",
)


def remove_drafts(folder: Path) -> None:
    """Those that a crash left."""
    for draft in folder.glob(".draft-*"):
        if _DRAFT.fullmatch(draft.name):
            shutil.rmtree(draft, ignore_errors=True)


def remove_data(folder: Path) -> list[Path]:
    """The log, the backups and the bundles. Returns what is left that is not the device's."""
    left = []
    for place in (folder, folder / "backups"):
        remove_drafts(place)
    for path, name in list(_contents(folder, folder)):
        if _FILES.fullmatch(name) and not path.is_dir():
            left += [path.resolve()] if path.is_symlink() else []
            path.unlink(missing_ok=True)
        elif _FOLDERS.fullmatch(name) and path.is_dir():
            with suppress(OSError):  # it holds something of the user's
                path.rmdir()
        elif name not in (*_DEVICES, "config.toml"):
            left.append(path)
    return left


def holds_only_ours(folder: Path) -> bool:
    names = (path.name for path in folder.iterdir())
    return all(
        name in (*_DEVICES, "config.toml")
        or any(kind.fullmatch(name) for kind in (_FILES, _FOLDERS, _DRAFT))
        for name in names
    )


def _contents(folder: Path, root: Path) -> Iterator[tuple[Path, str]]:
    """Each of our folders comes after what it holds."""
    for path in sorted(folder.iterdir()):
        if _FOLDERS.fullmatch(name := path.relative_to(root).as_posix()) and path.is_dir():
            yield from _contents(path, root)
        yield path, name
