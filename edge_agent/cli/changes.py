"""Saying which settings changed, from what, to what and for whom. No secret is shown."""

import json
from collections.abc import Sequence
from typing import Any

from edge_agent.cli.home import whom
from edge_agent.config import SECRETS, Config
from edge_agent.config.home import Change, PersonFolder


def describe_changes(person: PersonFolder, changes: Sequence[Change]) -> str:
    lines = [_describe(change, whom(person)) for change in changes]
    return "\n".join(lines) or f"Nothing changed{whom(person)}: it was set so already."


def _describe(change: Change, whose: str) -> str:
    name, before, after = change
    if name in SECRETS or name not in Config.__dataclass_fields__:  # it may be a misspelt secret
        verb = "Set" if before is None else "Removed" if after is None else "Replaced"
        return f"{verb} {name}{whose}."
    whose = "" if name == "name" else whose
    return f"Changed {name}{whose} from {_shown(name, before)} to {_shown(name, after)}."


def _shown(name: str, value: Any) -> str:
    if value is None:
        default = getattr(Config, name, None)
        return "the default" if default in (None, ()) else f"the default ({_shown(name, default)})"
    if isinstance(value, bool | list) or " " in str(value):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)
