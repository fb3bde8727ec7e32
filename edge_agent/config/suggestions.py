"""Commands that we suggest, spelled so that they act on the same person and home folder."""

import re
import shlex

from edge_agent.config.home import PersonFolder

_FOR_THE_DEVICE = ("clock", "collect", "demo", "doctor", "people", "run", "service", "tick")
_QUOTED = re.compile(r"`edge-agent ([a-z][^`]*)`")  # one with --home is whole already


def suggestion(person: PersonFolder, words: str) -> str:
    """The whole command line, for `words` such as "pair --replace"."""
    home = person.home
    where = ["--home", str(home.folder.absolute())] if home.was_given else []
    is_implied = person.folder == home.folder and len(home.everyone()) < 2
    if not (is_implied or "--person" in words or words.split()[0] in _FOR_THE_DEVICE):
        words += f" --person {shlex.quote(name)}" if (name := person.name) else ""
    return f"{shlex.join(['edge-agent', *where])} {words}"


def with_suggestions_for(person: PersonFolder, text: str) -> str:
    """The text, with each `edge-agent ...` in it made a `suggestion`."""
    return _QUOTED.sub(lambda quoted: f"`{suggestion(person, quoted[1])}`", text)
