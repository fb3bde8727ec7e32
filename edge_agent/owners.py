"""Whose each brush is. One that changes hands still holds its last owner's brushings."""

import hashlib
import json
from contextlib import suppress
from datetime import UTC, datetime

from edge_agent.agent import Agent
from edge_agent.brush.pairing import Found
from edge_agent.errors import EdgeAgentError, InputError
from edge_agent.files.text import replace_text
from edge_agent.home import Home


def give_brush(
    home: Home, person: Home, found: Found, now: datetime, earlier: bool | None
) -> datetime | None:
    """Enrol it. Returns the time before which its stored brushings are left out, if any.

    Unless `earlier` says otherwise, they are taken if nobody else here has had the brush.
    """
    owners, key, own = _read(home), _key(found.address), _place(home, person)
    for other in home.everyone():
        with suppress(EdgeAgentError), Agent.open(other.folder) as agent:
            if other.folder != person.folder and found.address in agent.brushes():
                break
    else:
        owner, since = owners.get(key, (own, None))
        if earlier is not None or owner != own:
            since = None if earlier else now.timestamp()
        replace_text(home.owners_path, json.dumps(owners | {key: (own, since)}))
        start = datetime.fromtimestamp(since, UTC) if since else None
        with Agent.open(person.folder) as agent:
            agent.enrol(found.address, found.brand.name, start)
        return start
    whose = f"{other.name}'s" if other.name else "the first person's"
    raise InputError(f"{found.address} is {whose} brush; they must `pair --forget` it first")


def disown(home: Home, person: Home, addresses: list[str]) -> None:
    """Before an erasure, so that no later download brings the person's brushings back."""
    owners, own = _read(home), _place(home, person)
    theirs = [*map(_key, addresses), *(key for key, (owner, _) in owners.items() if owner == own)]
    if theirs:
        replace_text(home.owners_path, json.dumps(owners | dict.fromkeys(theirs, (None, None))))


def _read(home: Home) -> dict[str, tuple[str | None, float | None]]:
    return json.loads(home.owners_path.read_text()) if home.owners_path.exists() else {}


def _key(address: str) -> str:
    return hashlib.sha256(address.encode()).hexdigest()[:16]


def _place(home: Home, person: Home) -> str:
    return person.folder.relative_to(home.folder).as_posix()
