"""A radio whose every operation goes out to the host as a step, and resumes with its outcome.

The brands' coroutines run on it with no event loop: awaiting a step suspends them until the host
has carried it out.
"""

import types
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass, field
from enum import StrEnum
from secrets import randbelow
from typing import NamedTuple, Self

from edge_agent.brush.brands.base import Link
from edge_agent.brush.connect_policy import LONGEST_VISIT_S
from edge_agent.errors import BondError, RadioError

_CALL_S, _CONNECT_S, _BOND_S = 10, 30, 60


class Action(StrEnum):
    SLEEP = "sleep"
    CONNECT = "connect"
    READ = "read"
    WRITE = "write"
    SUBSCRIBE = "subscribe"
    LISTEN = "listen"
    BOND = "bond"
    DISCONNECT = "disconnect"


@dataclass(frozen=True)
class Step:
    """One thing for the host to do."""

    action: Action
    seconds: float  # how long to sleep or listen; for any other action, when to give up
    address: str | None = None
    uuid: str | None = None
    value: bytes | None = None
    with_response: bool = False
    id: int = field(default_factory=lambda: randbelow(2**31))  # no earlier run's will pass for it


class Outcome(NamedTuple):
    """What came of a step."""

    value: bytes | None = None
    uuid: str | None = None
    characteristics: Mapping[str, Sequence[str]] | None = None
    address: str | None = None
    error: str | None = None
    needs_bond: bool = False


class HostRadio:
    """For one conversation. `clock` gives seconds, and never goes back."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.clock, self._is_abandoned = clock, False

    async def sleep(self, seconds: float) -> None:
        await self.ask(Step(Action.SLEEP, seconds))

    async def bond(self, address: str) -> str:
        return (await self.ask(Step(Action.BOND, _BOND_S, address))).address or address

    def connected(self, address: str) -> AbstractAsyncContextManager[Link]:
        return _HostLink(self, address)

    @types.coroutine
    def ask(self, step: Step) -> Generator[Step, Outcome, Outcome]:
        if self._is_abandoned:  # a coroutine that is being closed may not wait, even to tidy up
            raise RadioError("the link was given up")
        try:
            outcome = yield step
        except GeneratorExit:
            self._is_abandoned = True
            raise
        if outcome.needs_bond:
            raise BondError(outcome.error or "the brush wants a bond")
        if outcome.error is not None:
            raise RadioError(f"could not {step.action} ({outcome.error})")
        return outcome


class _HostLink:
    """Not an async generator, which an app's event loop would finalise behind our back."""

    def __init__(self, radio: HostRadio, address: str) -> None:
        self._radio, self._address, self._began = radio, address, radio.clock()
        self._properties: dict[str, set[str]] = {}

    async def __aenter__(self) -> Self:
        found = (await self._ask(Step(Action.CONNECT, _CONNECT_S, self._address))).characteristics
        self._properties = {uuid.lower(): set(names) for uuid, names in (found or {}).items()}
        return self

    async def __aexit__(self, *_: object) -> None:
        with suppress(RadioError):
            await self._radio.ask(Step(Action.DISCONNECT, _CALL_S, self._address))

    @property
    def elapsed_s(self) -> float:
        return self._radio.clock() - self._began

    def has(self, uuid: str) -> bool:
        return uuid in self._properties

    async def read(self, uuid: str) -> bytes:
        return (await self._ask(Step(Action.READ, _CALL_S, self._address, uuid))).value or b""

    async def write(self, uuid: str, value: bytes) -> None:
        with_response = "write" in self._properties.get(uuid, ())
        await self._ask(Step(Action.WRITE, _CALL_S, self._address, uuid, value, with_response))

    async def subscribe(self, uuid: str) -> None:
        if {"notify", "indicate"} & self._properties.get(uuid, set()):
            await self._ask(Step(Action.SUBSCRIBE, _CALL_S, self._address, uuid))

    async def notification(self, wait_s: float) -> tuple[str, bytes] | None:
        outcome = await self._ask(Step(Action.LISTEN, max(wait_s, 0), self._address))
        return (outcome.uuid.lower(), outcome.value or b"") if outcome.uuid else None

    async def _ask(self, step: Step) -> Outcome:
        if self.elapsed_s > LONGEST_VISIT_S:
            raise RadioError("the brush took too long")
        if step.uuid and not self.has(step.uuid):
            raise RadioError(f"the brush has no characteristic {step.uuid}")
        return await self._radio.ask(step)
