"""What an import asks of a file, and what it finds there."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from edge_agent.routine.brushing import Account

MOST_BRUSHINGS = 100_000


class TableOptions(NamedTuple):
    """What the user says about a table, where it does not say so itself."""

    participant: str | None = None
    activity: Sequence[str] = ()  # the names that it gives to brushing
    column: str | None = None  # that records brushing, or with `activity`, names the activities
    all_rows: bool = False  # it is about nothing but brushing
    unit: str | None = None  # of its durations


class Reading(NamedTuple):
    accounts: list[Account]
    read_as: list[str]  # how the file was understood, in phrases
    left_out: Mapping[str, int]  # rows, by the reason


def some_of(names: Iterable[str], most: int = 5) -> str:
    """A file's own words, for a message."""
    quoted = [repr(name[:40]) for name in dict.fromkeys(names)]
    more = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more
