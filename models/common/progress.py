"""Progress on standard error, for work that turns out to be long."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]:
    """A log file gets an update every ten seconds, where a terminal gets a live bar."""
    interval_s = 0.1 if sys.stderr.isatty() else 10
    return tqdm(items, label, total, leave=False, delay=2, mininterval=interval_s)
