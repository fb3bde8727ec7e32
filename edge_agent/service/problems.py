"""What the daemon logs about one person, or the device. No error gets past it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from edge_agent.config.home import PersonFolder
from edge_agent.config.suggestions import with_suggestions_for
from edge_agent.errors import EdgeAgentError, one_line

logger = logging.getLogger(__name__)


class ProblemLog:
    """Says each lasting problem once, and again only after it has cleared."""

    def __init__(self, person: PersonFolder | None = None) -> None:
        self._person = person
        self.prefix = f"{person.name}: " if person and person.name else ""
        self.has_failed = False
        self._said: dict[str, str] = {}

    def say(self, topic: str, problem: str | None) -> None:
        if problem and problem != self._said.get(topic):
            self._log(problem)
        self._said[topic] = problem or ""

    def failed(self, problem: str) -> None:
        """One that is worth saying each time."""
        self.has_failed = True
        self._log(problem)

    @contextmanager
    def about(self, topic: str, consequence: str = "") -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.has_failed = True
            self.say(topic, f"{describe_error(error)}.{consequence}")
        else:
            self.say(topic, None)

    def _log(self, problem: str) -> None:
        aimed = with_suggestions_for(self._person, problem) if self._person else problem
        logger.error("%s%s", self.prefix, aimed)


def describe_error(error: Exception) -> str:
    if isinstance(error, EdgeAgentError | OSError):
        return str(error)
    return f"unexpected {type(error).__name__} ({one_line(error)})"
