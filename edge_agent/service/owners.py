"""Whose each brush is. One that changes hands still holds its last owner's brushings."""

import hashlib
import json
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from edge_agent.agent import Agent
from edge_agent.brush.pairing import Candidate
from edge_agent.config.home import Home, PersonFolder
from edge_agent.config.suggestions import suggestion
from edge_agent.errors import InputError, StoreError
from edge_agent.store.identity import identify
from edge_agent.store.tables import moment
from edge_agent.system.text import replace_text


def pair_brush(
    home: Home, person: PersonFolder, brush: Candidate, now: datetime, earlier: bool | None
) -> datetime | None:
    """Enrol it. Returns the time before which its stored brushings are left out, if any.

    Unless `earlier` says otherwise, they are taken if nobody else here has had the brush.
    """
    address, brand = brush
    with person.editing():
        for other in home.everyone():
            if other.folder != person.folder and address in _brushes(other):
                whose = f"{other.name}'s" if other.name else "the first person's"
                forget = suggestion(other, f"pair --forget {address}")
                raise InputError(f"{address} is {whose} brush; first run: {forget}")
        owners, key, own = _read(home), _key(address), _place(home, person)
        owner, since = owners.get(key, (own, None))
        if earlier is not None or owner != own:
            since = None if earlier else now.timestamp()
        replace_text(home.owners_path, json.dumps(owners | {key: (own, since)}))
        with Agent.open(person.folder) as agent:
            agent.enrol(address, brand.name, moment(since))
    return moment(since)


def erase_person(person: PersonFolder) -> list[Path]:
    """Returns the files that it left. No later download brings the person's brushings back."""
    with person.editing():
        home, brushes = person.home, _brushes(person)
        with suppress(OSError):  # on a full disk, there is room only afterwards
            _disown(home, person, brushes)
        left = person.erase()
        _disown(home, person, brushes)
    return left


def _disown(home: Home, person: PersonFolder, brushes: list[str]) -> None:
    owners, own = _read(home), _place(home, person)
    theirs = [key for key, (owner, _) in owners.items() if owner == own]
    theirs += [key for key in map(_key, brushes) if key not in owners or owners[key][0]]
    if theirs:
        replace_text(home.owners_path, json.dumps(owners | dict.fromkeys(theirs, (None, None))))


def _read(home: Home) -> dict[str, tuple[str | None, float | None]]:
    try:
        return json.loads(home.owners_path.read_text()) if home.owners_path.exists() else {}
    except ValueError:
        remedy = "delete it, and pair used brushes with --from-now"
        raise StoreError(f"{home.owners_path} is damaged; {remedy}") from None


def _brushes(person: PersonFolder) -> list[str]:
    """Broken settings or a damaged log must not stop a pairing, or their own erasure."""
    log = identify(person.database_path)
    return sorted(log.brushes) if log else []


def _key(address: str) -> str:
    return hashlib.sha256(address.encode()).hexdigest()[:16]


def _place(home: Home, person: PersonFolder) -> str:
    return person.folder.relative_to(home.folder).as_posix()
