"""Whose each brush is. One that changes hands still holds its last owner's brushings."""

import hashlib
import json
from contextlib import suppress
from datetime import datetime

from edge_agent.agent import Agent
from edge_agent.brush.pairing import Candidate
from edge_agent.config.home import Home, PersonFolder
from edge_agent.errors import EdgeAgentError, InputError, StoreError
from edge_agent.store.tables import moment
from edge_agent.system.text import replace_text


def pair_brush(
    home: Home, person: PersonFolder, brush: Candidate, now: datetime, earlier: bool | None
) -> datetime | None:
    """Enrol it. Returns the time before which its stored brushings are left out, if any.

    Unless `earlier` says otherwise, they are taken if nobody else here has had the brush.
    """
    address, brand = brush
    for other in home.everyone():
        if other.folder != person.folder and address in _brushes(other):
            whose = f"{other.name}'s" if other.name else "the first person's"
            raise InputError(f"{address} is {whose} brush; they must `pair --forget` it first")
    owners, key, own = _read(home), _key(address), _place(home, person)
    owner, since = owners.get(key, (own, None))
    if earlier is not None or owner != own:
        since = None if earlier else now.timestamp()
    replace_text(home.owners_path, json.dumps(owners | {key: (own, since)}))
    with Agent.open(person.folder) as agent:
        agent.enrol(address, brand.name, moment(since))
    return moment(since)


def disown(home: Home, person: PersonFolder) -> None:
    """Before an erasure, so that no later download brings the person's brushings back."""
    owners, own = _read(home), _place(home, person)
    theirs = [key for key, (owner, _) in owners.items() if owner == own]
    theirs += map(_key, _brushes(person))
    if theirs:
        replace_text(home.owners_path, json.dumps(owners | dict.fromkeys(theirs, (None, None))))


def _read(home: Home) -> dict[str, tuple[str | None, float | None]]:
    try:
        return json.loads(home.owners_path.read_text()) if home.owners_path.exists() else {}
    except ValueError:
        remedy = "delete it, and pair used brushes with --from-now"
        raise StoreError(f"{home.owners_path} is damaged; {remedy}") from None


def _brushes(person: PersonFolder) -> list[str]:
    with suppress(EdgeAgentError), Agent.open(person.folder) as agent:
        return agent.brushes()
    return []  # their damaged log must not stop a pairing, or its own erasure


def _key(address: str) -> str:
    return hashlib.sha256(address.encode()).hexdigest()[:16]


def _place(home: Home, person: PersonFolder) -> str:
    return person.folder.relative_to(home.folder).as_posix()
