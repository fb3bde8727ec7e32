"""What a brand's module provides, and what it is given. It never touches the radio itself."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, ClassVar, NamedTuple, Protocol

from edge_agent.brush.brands.values import Layout, blanked, number
from edge_agent.brush.history import Download
from edge_agent.brush.stand_in_dates import StandInDates
from edge_agent.brush.tracker import Follower, LiveState, Tracker
from edge_agent.errors import RadioError
from edge_agent.routine.brushing import Brushing


class UnsupportedBrushError(RadioError):
    """It answered, and is a model that we cannot talk to."""


class Advertisement(Protocol):
    """The part of bleak's `AdvertisementData` that tells brands apart."""

    @property
    def local_name(self) -> str | None: ...
    @property
    def manufacturer_data(self) -> Mapping[int, bytes]: ...
    @property
    def service_data(self) -> Mapping[str, bytes]: ...
    @property
    def service_uuids(self) -> Sequence[str]: ...
    @property
    def rssi(self) -> int: ...


class Link(Protocol):
    """A connection to a brush. Every call has a deadline, and fails with `RadioError`."""

    @property
    def elapsed_s(self) -> float: ...

    def has(self, uuid: str) -> bool: ...

    async def read(self, uuid: str) -> bytes: ...

    async def write(self, uuid: str, value: bytes) -> None: ...

    async def subscribe(self, uuid: str) -> None: ...

    async def notification(self, wait_s: float) -> tuple[str, bytes] | None:
        """The next from any subscription, or None if there is none in time."""


class Visit(Protocol):
    """Where a brand puts what it learns over a link."""

    payload: bytes  # of the last advertisement

    def hear(self, payload: bytes) -> None:
        """A live state, in the form that the brand's `decode` takes."""

    def download(self, clock: int | None) -> AbstractContextManager[Download]:
        """Enter it as soon as the brush's clock is read. It is saved however the block ends."""


class Frame(NamedTuple):
    """A line of a trace. An advertisement has no `uuid`."""

    brush: str
    at: float
    uuid: str | None
    value: bytes


class Received(NamedTuple):
    """What a brush sent over a link."""

    uuid: str
    value: bytes
    was_notified: bool


class Brand:
    """Subclass it in a module of its own, and list that in `brands`."""

    name: ClassVar[str]
    title: ClassVar[str]
    broadcasts: ClassVar[bool] = False  # its advertisements tell of each brushing
    connects: ClassVar[bool] = False  # `visit` has something to fetch
    bonds: ClassVar[bool] = False  # some of its models talk only after bonding
    has_clock: ClassVar[bool] = False  # one that can be read on every model
    company_id: ClassVar[int | None] = None  # if its payload is manufacturer data
    layouts: ClassVar[Mapping[str, Layout]] = {}

    def payload(self, advertisement: Advertisement) -> bytes | None:
        """What to `decode`, which may be empty. None if this is no brush of the brand."""
        raise NotImplementedError

    def decode(self, payload: bytes) -> LiveState | None:
        return None

    def follower(self, brush: str | None = None, last: Brushing | None = None) -> Follower:
        return Tracker(brush, last)

    async def greet(self, link: Link) -> None:
        """Raise `BondError` if the brush wants a bond, or `UnsupportedBrushError`."""

    async def visit(self, link: Link, visit: Visit) -> None:
        """Fetch what the brush has. Never write its clock, or anything that erases."""

    def fields(self, uuid: str | None, value: bytes) -> dict[str, Any]:
        """One frame's meaning. Empty if it has none that is known."""
        if uuid is None:
            live = self.decode(value)
            return live._asdict() if live else {}
        return self.layouts[uuid].read(value) if uuid in self.layouts else {}

    def payloads_in(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        """A trace as `decode` would have been given it."""
        return (frame for frame in frames if frame.uuid is None)

    def brushings_in(self, frames: Iterable[Frame]) -> list[Brushing]:
        return self.follow(self.payloads_in(frames))

    def follow(self, payloads: Iterable[Frame]) -> list[Brushing]:
        followers: defaultdict[str, Follower] = defaultdict(self.follower)
        latest: dict[tuple[str, object], Brushing] = {}
        for brush, at, _, payload in payloads:
            if live := self.decode(payload):
                latest |= {(brush, it.start): it for it in followers[brush].feed(live, at)}
        for brush, follower in followers.items():
            latest |= {(brush, it.start): it for it in follower.flush(math.inf)}
        return list(latest.values())

    def anonymous_payload(self, payload: bytes) -> bytes:
        """For a trace. It must `decode` the same, and hold nothing that tells whose it is."""
        return blanked(payload)

    def anonymous_link(
        self, payload: bytes, received: Sequence[Received], dates: StandInDates
    ) -> list[bytes]:
        """Likewise each value of a link. Keep only the bytes that are known to be harmless."""
        return [blanked(it.value) for it in received]


async def read_clock(link: Link, uuid: str) -> int:
    """A short reply must not pass for a clock that has restarted."""
    if len(value := await link.read(uuid)) < 4:
        raise RadioError("the brush's clock could not be read")
    return number(value[:4])
