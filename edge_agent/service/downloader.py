"""Connects to paired brushes when they are idle, and passes on what they hold."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from edge_agent.brush.brands.base import Brand
from edge_agent.brush.connect_policy import LONGEST_VISIT_S, ConnectPolicy
from edge_agent.brush.history import Cursor, Download
from edge_agent.clock.trust import Trust
from edge_agent.errors import BondError, BrushInUseError, RadioError
from edge_agent.service.household import Household

if TYPE_CHECKING:
    from edge_agent.brush.radio import Radio

logger = logging.getLogger(__name__)


class _Visit:
    def __init__(self, household: Household, address: str, payload: bytes) -> None:
        self._household, self._address, self.payload = household, address, payload
        self.fruitful = False

    def hear(self, payload: bytes) -> None:
        self.fruitful = True
        self._household.hear(self._address, payload)

    @contextmanager
    def download(self, clock: int | None) -> Iterator[Download]:
        uptime_s = self._household.clock.uptime_s()
        enrolled = self._household.brushes.get(self._address)
        download = Download(clock, before := enrolled[1].cursor if enrolled else Cursor())
        try:
            yield download
        finally:
            new = self._household.downloaded(self._address, download, uptime_s)
            self.fruitful |= bool(new) or download.cursor.depth > before.depth


class Downloader:
    def __init__(self, household: Household, radio: "Radio") -> None:
        self._household, self._radio = household, radio
        self._connect_policies: defaultdict[str, ConnectPolicy] = defaultdict(ConnectPolicy)
        self._latest: dict[str, tuple[Any, bytes]] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self.visiting: set[str] = set()

    def hear(self, address: str, brand: Brand, device: Any, payload: bytes) -> None:
        connect_policy, self._latest[address] = self._connect_policies[address], (device, payload)
        connect_policy.hear(brand.decode(payload), asyncio.get_running_loop().time())
        if address not in self._tasks and connect_policy.due() is not None:
            self._tasks[address] = asyncio.create_task(self._attend(address, brand))

    async def close(self) -> None:
        tasks = list(self._tasks.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _attend(self, address: str, brand: Brand) -> None:
        connect_policy, loop = self._connect_policies[address], asyncio.get_running_loop()
        try:
            while (due := connect_policy.due()) is not None and due > loop.time():
                await asyncio.sleep(due - loop.time())
            if due is not None and self._is_wanted(address, brand):
                await self._visit(address, brand, connect_policy)
        finally:
            del self._tasks[address]

    def _is_wanted(self, address: str, brand: Brand) -> bool:
        """An Oclean may give each record only once, so our clock had better be right."""
        if address not in self._household.brushes:
            return False
        epoch = self._household.brushes[address][0].epoch
        return brand.has_clock or not (epoch and epoch.trust is Trust.WRONG)

    async def _visit(self, address: str, brand: Brand, connect_policy: ConnectPolicy) -> None:
        device, payload = self._latest[address]
        visit, hopeless = _Visit(self._household, address, payload), False
        self.visiting.add(address)
        try:
            with suppress(BrushInUseError, TimeoutError):
                async with self._radio.connected(device) as link:
                    async with asyncio.timeout(LONGEST_VISIT_S):
                        await brand.greet(link)
                        await brand.visit(link, visit)
        except RadioError as error:
            hopeless = isinstance(error, BondError)
            self._household.unreachable(address, _advice(brand, error))
            await self._radio.release([address])
        finally:
            self.visiting.discard(address)
            now = asyncio.get_running_loop().time()
            connect_policy.visited(now, fruitful=visit.fruitful, hopeless=hopeless)


def _advice(brand: Brand, error: RadioError) -> str:
    pair = f"run `edge-agent pair --brand {brand.name}` again"
    if isinstance(error, BondError):
        return f"the bond is missing or stale; {pair}"
    return f"{error}. If that goes on, it may want a bond: {pair}" if brand.bonds else str(error)
