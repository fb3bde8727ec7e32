"""Recording all that passes over a link, and playing it back to a brand's own code."""

import re
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, TypeVar

from edge_agent.brush.brands.base import Brand, Link, Received
from edge_agent.brush.history import Download
from edge_agent.brush.stand_in_dates import StandInDates
from edge_agent.errors import BondError, RadioError

T = TypeVar("T")
_ADDRESS = re.compile(r"(?i)([0-9a-f]{2}[:_-]){5}[0-9a-f]{2}")


class Op(StrEnum):
    CONNECT = "connect"
    READ = "read"
    WRITE = "write"
    SUBSCRIBE = "subscribe"
    NOTIFY = "notify"  # with no uuid, nothing came in time


class Call(NamedTuple):
    t: float  # when it ended, in seconds since the link was made
    op: Op
    uuid: str | None = None
    value: bytes = b""
    error: str | None = None
    wants_bond: bool = False


@dataclass
class Recording:
    """One connection. `payload` is the advertisement's that came before it."""

    payload: bytes
    uuids: set[str] = field(default_factory=set)  # of those asked for, the ones that the brush has
    calls: list[Call] = field(default_factory=list)

    def failed(self, t: float, op: Op, uuid: str | None, value: bytes, error: RadioError) -> None:
        self.calls.append(Call(t, op, uuid, value, str(error), isinstance(error, BondError)))

    def anonymous(self, brand: Brand, dates: StandInDates) -> "Recording":
        """What we write is never personal. Of what the brush sends, its brand decides."""
        calls = [it._replace(error=it.error and _ADDRESS.sub("...", it.error)) for it in self.calls]
        received = {
            n: Received(it.uuid, it.value, it.op is Op.NOTIFY)
            for n, it in enumerate(calls)
            if it.uuid and it.op in (Op.READ, Op.NOTIFY)
        }
        values = brand.anonymous_link(self.payload, list(received.values()), dates)
        for n, value in zip(received, values, strict=True):
            calls[n] = calls[n]._replace(value=value)
        return Recording(brand.anonymous_payload(self.payload), self.uuids, calls)


class RecordingLink:
    """Its time moves only as a call ends, so that a replay takes the same turns."""

    def __init__(self, link: Link, recording: Recording) -> None:
        self._link, self._recording, self._began_s = link, recording, link.elapsed_s
        self.elapsed_s = 0.0

    def has(self, uuid: str) -> bool:
        if found := self._link.has(uuid):
            self._recording.uuids.add(uuid)
        return found

    async def read(self, uuid: str) -> bytes:
        value = await self._ended(self._link.read(uuid), Op.READ, uuid)
        self._add(Op.READ, uuid, value)
        return value

    async def write(self, uuid: str, value: bytes) -> None:
        await self._ended(self._link.write(uuid, value), Op.WRITE, uuid, value)
        self._add(Op.WRITE, uuid, value)

    async def subscribe(self, uuid: str) -> None:
        await self._ended(self._link.subscribe(uuid), Op.SUBSCRIBE, uuid)
        self._add(Op.SUBSCRIBE, uuid, b"")

    async def notification(self, wait_s: float) -> tuple[str, bytes] | None:
        notified = await self._ended(self._link.notification(wait_s), Op.NOTIFY, None)
        self._add(Op.NOTIFY, *(notified or (None, b"")))
        return notified

    async def _ended(self, call: Awaitable[T], op: Op, uuid: str | None, value: bytes = b"") -> T:
        try:
            try:
                return await call
            finally:
                self.elapsed_s = round(self._link.elapsed_s - self._began_s, 3)
        except RadioError as error:
            self._recording.failed(self.elapsed_s, op, uuid, value, error)
            raise

    def _add(self, op: Op, uuid: str | None, value: bytes) -> None:
        self._recording.calls.append(Call(self.elapsed_s, op, uuid, value))


class ReplayedLink:
    """Each characteristic answers in its own order, so code that asks in another still runs."""

    def __init__(self, recording: Recording) -> None:
        self._uuids, self.elapsed_s = recording.uuids, 0.0
        self._calls: defaultdict[tuple[Op, str | None], deque[Call]] = defaultdict(deque)
        for call in recording.calls:
            self._calls[call.op, None if call.op is Op.NOTIFY else call.uuid].append(call)

    def connect(self) -> None:
        if self._calls[Op.CONNECT, None]:
            self._next(Op.CONNECT, None)

    def has(self, uuid: str) -> bool:
        return uuid in self._uuids

    async def read(self, uuid: str) -> bytes:
        return self._next(Op.READ, uuid).value

    async def write(self, uuid: str, value: bytes) -> None:
        if self._next(Op.WRITE, uuid).value != value:
            raise RadioError(f"the trace has no answer to {value.hex()}")

    async def subscribe(self, uuid: str) -> None:
        self._next(Op.SUBSCRIBE, uuid)

    async def notification(self, wait_s: float) -> tuple[str, bytes] | None:
        call = self._next(Op.NOTIFY, None)
        return (call.uuid, call.value) if call.uuid else None

    def _next(self, op: Op, uuid: str | None) -> Call:
        if not (calls := self._calls[op, uuid]):
            raise RadioError("the trace ends here")
        call = calls.popleft()
        self.elapsed_s = max(self.elapsed_s, call.t)
        if call.error is not None:
            raise (BondError if call.wants_bond else RadioError)(call.error)
        return call


class Findings:
    """A `Visit` that starts from no earlier download, and keeps what it is told."""

    def __init__(self, payload: bytes, elapsed_s: Callable[[], float]) -> None:
        self.payload, self._elapsed_s = payload, elapsed_s
        self.heard: list[tuple[float, bytes]] = []
        self.downloads: list[tuple[float, Download]] = []  # each with when its clock was read
        self.problem: RadioError | None = None

    def hear(self, payload: bytes) -> None:
        self.heard.append((self._elapsed_s(), payload))

    @contextmanager
    def download(self, clock: int | None) -> Iterator[Download]:
        self.downloads.append((self._elapsed_s(), download := Download(clock)))
        yield download


async def replay(brand: Brand, recording: Recording) -> Findings:
    link = ReplayedLink(recording)
    findings = Findings(recording.payload, lambda: link.elapsed_s)
    try:
        link.connect()
        await brand.greet(link)
        await brand.visit(link, findings)
    except RadioError as error:
        findings.problem = error
    return findings
