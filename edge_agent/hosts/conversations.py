"""Pairs with brushes and visits them, through a host that only carries bytes.

A conversation is one pairing or one visit. It lives in memory, and the log holds all that outlasts
it, so one that a kill cuts short is simply held again.
"""

from collections import defaultdict
from collections.abc import Callable, Coroutine, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeAlias

from edge_agent.agent import Agent
from edge_agent.brush.brands import BRANDS
from edge_agent.brush.brands.base import Brand
from edge_agent.brush.connect_policy import ConnectPolicy
from edge_agent.brush.history import Cursor, Download
from edge_agent.brush.pairing import SETTLE_S, Candidate, Pairing, introduce
from edge_agent.errors import BondError, BrushInUseError, InputError, RadioError
from edge_agent.hosts.steps import Action, HostRadio, Outcome, Step

_PAIRING = ""  # in place of an address, which is not known yet
_OVERDUE_S = 60  # a host that is this late with a step has lost it
_BOND_ADVICE = "the bond is missing or stale; pair the brush again"
_OpenAgent: TypeAlias = Callable[[datetime], AbstractContextManager[Agent]]


class Advert(NamedTuple):
    """An advertisement, as the host's scanner gave it."""

    local_name: str | None
    manufacturer_data: Mapping[int, bytes]
    service_data: Mapping[str, bytes]
    service_uuids: Sequence[str]
    rssi: int


class Turn(NamedTuple):
    """What a call brought about."""

    step: Step | None = None
    changed_log: bool = False
    paired: str | None = None
    problem: str | None = None


@dataclass
class _Conversation:
    """It is the brand's `Visit`. What the coroutine learns waits here until it next pauses."""

    now: datetime
    payload: bytes = b""
    cursor: Cursor = field(default_factory=Cursor)
    heard: list[bytes] = field(default_factory=list)
    downloads: list[tuple[Download, datetime]] = field(default_factory=list)
    has_connected: bool = False
    fruitful: bool = False
    step: Step = field(init=False)
    asked_s: float = field(init=False)
    coroutine: Coroutine[Step, Any, Candidate | None] = field(init=False)

    def hear(self, payload: bytes) -> None:
        self.heard.append(payload)

    @contextmanager
    def download(self, clock: int | None) -> Iterator[Download]:
        download, at = Download(clock, self.cursor), self.now
        try:
            yield download
        finally:
            self.downloads.append((download, at))
            self.fruitful |= download.cursor.depth > self.cursor.depth
            self.cursor = download.cursor


class Conversations:
    def __init__(self, agent_at: _OpenAgent) -> None:
        self._agent_at = agent_at
        self._policies: defaultdict[str, ConnectPolicy] = defaultdict(ConnectPolicy)
        self._open: dict[str, _Conversation] = {}
        self._pairing: Pairing | None = None
        self._clock_s, self._last_call = 0.0, datetime.max.replace(tzinfo=UTC)

    def pair(
        self, brand: Brand | None, address: str | None, timeout_s: float, now: datetime
    ) -> Turn:
        self._advance(now)
        self.give_up(_PAIRING)
        self._pairing, own = Pairing(self._clock_s, brand, address), _Conversation(now)
        own.coroutine = self._pair(self._pairing, timeout_s, 0 if address else SETTLE_S)
        self._open[_PAIRING] = own
        return self._resume(_PAIRING, None)

    def hear(self, address: str, advert: Advert, agent: Agent, now: datetime) -> Turn:
        self._advance(now)
        if self._pairing:
            self._pairing.hear(address, advert, self._clock_s)
        brush = next((it for it in agent.brush_states() if it.address == address), None)
        if brush is None:
            return Turn()
        brand, own = BRANDS[brush.brand], self._open.get(address)
        if own and self._clock_s > own.asked_s + own.step.seconds + _OVERDUE_S:
            self.give_up(address)
            own = None
        # A brush that says nothing of use may leave its name out, too.
        if (payload := brand.payload(advert)) is None and brand.broadcasts:
            return Turn()
        if own and own.has_connected:  # a linked brush is silent, so this is an old one
            return Turn()
        changed_log = hear_live(agent, address, payload := payload or b"", now)
        (policy := self._policies[address]).hear(brand.decode(payload), self._clock_s)
        if own or self._pairing or not brand.connects or policy.due() is None:
            return Turn(changed_log=changed_log)
        own = self._open[address] = _Conversation(now, payload, brush.cursor)
        own.coroutine = self._visit(address, brand, own)
        return self._resume(address, None)._replace(changed_log=changed_log)

    def step_done(self, id: int, outcome: Outcome, now: datetime) -> Turn:
        key = next((key for key, it in self._open.items() if it.step.id == id), None)
        if key is None:
            raise InputError(f"no step {id} is waiting; disconnect, and go on scanning")
        self._advance(now)
        own = self._open[key]
        if own.step.action in (Action.SLEEP, Action.LISTEN) and outcome == Outcome():
            self._clock_s = max(self._clock_s, own.asked_s + own.step.seconds)
        own.now = now
        return self._resume(key, outcome)

    def give_up(self, key: str) -> None:
        if own := self._open.pop(key, None):
            self._pairing = None if key == _PAIRING else self._pairing
            with suppress(RadioError):
                own.coroutine.close()

    def _advance(self, now: datetime) -> None:
        self._clock_s += max(now.timestamp() - self._last_call.timestamp(), 0)
        self._last_call = now

    def _resume(self, key: str, outcome: Outcome | None) -> Turn:
        own, paired, error = self._open[key], None, None
        try:
            own.step, own.asked_s = own.coroutine.send(outcome), self._clock_s
            own.has_connected |= own.step.action is Action.CONNECT
            return Turn(own.step, self._save(key, own))
        except StopIteration as end:
            paired = end.value
        except RadioError as failure:
            error = None if isinstance(failure, BrushInUseError) else failure
        except BaseException:
            self.give_up(key)
            raise
        self.give_up(key)
        if key != _PAIRING:
            return self._end_visit(key, own, error)
        if paired is None:
            return Turn(problem=str(error))
        with self._agent_at(own.now) as agent:
            agent.enrol(paired.address, paired.brand.name)
        self._policies.pop(paired.address, None)  # a missing bond may have put visits off
        return Turn(changed_log=True, paired=paired.address)

    def _end_visit(self, address: str, own: _Conversation, error: RadioError | None) -> Turn:
        changed_log, hopeless = self._save(address, own), isinstance(error, BondError)
        if own.has_connected:
            self._policies[address].visited(self._clock_s, fruitful=own.fruitful, hopeless=hopeless)
        if problem := _BOND_ADVICE if hopeless else str(error) if error else None:
            with self._agent_at(own.now) as agent:
                agent.unreachable(address, problem)
        return Turn(changed_log=changed_log, problem=problem)

    def _save(self, address: str, own: _Conversation) -> bool:
        """Each download is one transaction. Returns whether a reminder may have moved."""
        if not (own.heard or own.downloads):
            return False
        with self._agent_at(own.now) as agent:
            moved = [hear_live(agent, address, payload, own.now) for payload in own.heard]
            new = [agent.add_history(address, *download) for download in own.downloads]
        own.fruitful |= bool(own.heard) or any(new)
        own.heard, own.downloads = [], []
        return any(moved) or bool(new)

    async def _pair(self, pairing: Pairing, timeout_s: float, settle_s: float) -> Candidate:
        radio, until_s = HostRadio(lambda: self._clock_s), self._clock_s + timeout_s
        while not pairing.has_candidate and self._clock_s < until_s:
            await radio.sleep(1)
        if pairing.has_candidate and settle_s:
            await radio.sleep(settle_s)
        address = (brush := pairing.choose()).address
        self.give_up(address)
        return await introduce(brush, lambda: radio.connected(address), lambda: radio.bond(address))

    async def _visit(self, address: str, brand: Brand, visit: _Conversation) -> None:
        radio, policy = HostRadio(lambda: self._clock_s), self._policies[address]
        while (due := policy.due()) is not None and due > self._clock_s + 0.001:
            await radio.sleep(due - self._clock_s)
        if due is not None:
            async with radio.connected(address) as link:
                await brand.greet(link)
                await brand.visit(link, visit)


def hear_live(agent: Agent, address: str, payload: bytes, now: datetime) -> bool:
    """Saved at once, since the app may be killed. Returns whether a brushing began or stopped."""
    agent.settle_alarms(now)
    brushing = agent.hear(address, payload, now)
    agent.save_heard(now)
    return brushing is not None
