"""Reading a brush's stored brushings, newest first, over a link that may drop at any moment."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple, TypeAlias

LONGEST_RECORD_S = 3600
_TRIES = 3
_BLANKS_AT_THE_END = 3


class Record(NamedTuple):
    stamp: int  # its start, in seconds on the brush's clock
    number: int  # the brush's own id for it, which restarts at a factory reset
    duration_s: int | None
    mode: str | None = None
    raw_mode: int | None = None
    high_pressure_s: float | None = None
    score: int | None = None
    yearless: bool = False  # the brush gave no year, so the stamp is in 2000

    @property
    def fingerprint(self) -> str:
        """Raw values only, since a record's date shifts from one reading to the next."""
        return f"{self.stamp}/{self.number}"


class Blank(Enum):
    EMPTY = auto()
    GARBLED = auto()  # the slot may hold a record, but this reply is not it


class Cursor(NamedTuple):
    """How far earlier sweeps got. Records are named by fingerprint, as their slots shift."""

    mark: str | None = None  # this record and all older ones are in the log
    top: str | None = None  # so are this one and the `depth` slots below it
    depth: int = 0
    doubted: bool = False  # the last sweep ended oddly, and is to be confirmed


@dataclass
class Download:
    """What one connection brought."""

    clock: int | None  # None if records are stamped with local time, in seconds since 1970
    cursor: Cursor = field(default_factory=Cursor)
    records: list[Record] = field(default_factory=list)  # newest first
    battery: int | None = None
    whole: bool = False  # every record that the brush holds has now been read
    continuous: bool = False  # and none was overwritten since the last whole download


SlotReader: TypeAlias = Callable[[int], Awaitable[Record | Blank]]


async def sweep(read_slot: SlotReader, slots: int, download: Download) -> None:
    """Fills `download` as it goes, so that what was read outlives an error."""
    before, records = download.cursor, download.records
    seen: dict[str, Record] = {}
    slot = top_slot = blanks = 0
    sound = ordered = True
    while slot < slots and blanks < _BLANKS_AT_THE_END and before.mark not in seen:
        reply = await _insist(read_slot, slot, seen)
        if isinstance(reply, Blank) or reply.fingerprint in seen:
            if isinstance(reply, Record):  # one of its two places was a stale reply
                records.remove(seen[reply.fingerprint])
                records.append(seen[reply.fingerprint])
            sound &= reply is Blank.EMPTY
            slot, blanks = slot + 1, blanks + 1
            continue
        ordered &= not records or reply.stamp <= records[-1].stamp
        top_slot = top_slot if records else slot
        records.append(seen.setdefault(reply.fingerprint, reply))
        resumes = reply.fingerprint == before.top
        read_to = min(slot + before.depth * resumes, slots - 1)
        # Dating needs to see where the stamps break their order, so that is never skipped.
        if sound and ordered:
            download.cursor = before._replace(top=records[0].fingerprint, depth=read_to - top_slot)
        slot, blanks = max(slot + 1, read_to), 0

    met, ran_dry = before.mark in seen, blanks == _BLANKS_AT_THE_END
    # A reset looks just like a spell of bad replies, until it looks the same a second time.
    odd = not ordered or (ran_dry and before.mark is not None)
    if sound and odd and not before.doubted:
        download.cursor = download.cursor._replace(doubted=True)
    elif sound:
        finish(download, continuous=met or (ran_dry and before.mark is None and bool(records)))


def finish(download: Download, *, continuous: bool) -> None:
    download.whole, download.continuous = True, continuous
    newest = download.records[0].fingerprint if download.records else download.cursor.mark
    download.cursor = Cursor(mark=newest)


async def _insist(read_slot: SlotReader, slot: int, seen: dict[str, Record]) -> Record | Blank:
    """A stale reply looks like any record, so one must be next in line by its id, or come twice."""
    expected = next(reversed(seen.values())).number - 1 if seen else None
    earlier: Record | None = None
    for _ in range(_TRIES):
        reply = await read_slot(slot)
        if isinstance(reply, Record) and reply.fingerprint not in seen:
            if reply == earlier or reply.number == expected:
                return reply
            earlier, reply = reply, Blank.GARBLED
    return reply
