"""Whether a backup is the person's own. On a new card, there is little to tell it by."""

import zlib
from pathlib import Path

from edge_agent.config.home import PersonFolder
from edge_agent.errors import InputError
from edge_agent.store.identity import Identity, identify


def name_mark(person: PersonFolder) -> int:
    """A number that a backup carries in place of the name. It is 0 for no name."""
    return zlib.crc32(person.name.casefold().encode()) >> 1


def check_owner(person: PersonFolder, path: Path) -> None:
    """Raises `InputError` if it seems to be somebody else's. A damaged one is not judged."""
    backup, log = identify(path), identify(person.database_path)
    if backup is None or (log and log.seed == backup.seed):
        return
    others = (other for other in person.home.everyone() if other.folder != person.folder)
    for other in others:
        if any(it.seed == backup.seed for it in _logs(other)):
            _refuse(path, f"is {other.name or 'the first person'}'s")
    own = _logs(person)
    if any(it.seed == backup.seed for it in own):
        return
    if backup.mark and name_mark(person) not in (0, backup.mark):
        _refuse(path, f"was made for somebody who is not called {person.name}")
    has_their_name = backup.mark and backup.mark == name_mark(person)
    has_their_brush = any(it.brushes & backup.brushes for it in own)
    if any(it.brushings for it in own) and not (has_their_name or has_their_brush):
        _refuse(path, "comes from another log than this person's")


def _logs(person: PersonFolder) -> list[Identity]:
    paths = [person.database_path, *person.backups_folder.glob("*.db")]
    return [identity for identity in map(identify, paths) if identity]


def _refuse(path: Path, cause: str) -> None:
    raise InputError(f"{path} {cause}; check --person, or add --force if it really is theirs")
