"""Scanning and connecting, with a deadline on every call. The only module that imports bleak."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any, TypeVar

from bleak import BleakClient, BleakScanner
from bleak.backends.device import BLEDevice
from bleak.backends.scanner import AdvertisementDataCallback

from edge_agent.brush.brands.base import Link
from edge_agent.brush.radio import bluez
from edge_agent.brush.radio.adapters import Adapter, choose
from edge_agent.brush.radio.errors import BONDING, LINKING, SCANNING, Remedies, failure
from edge_agent.errors import RadioError
from edge_agent.system.platform import is_plain_linux

T = TypeVar("T")
logger = logging.getLogger(__name__)

_UNAVAILABLE = "Bluetooth is not available"


class Radio:
    """It connects and bonds through the adapter that heard the brush."""

    def __init__(self, deadline_s: float = 10, adapter: str | None = None) -> None:
        self._deadline_s, self._wanted = deadline_s, adapter
        self.adapter: Adapter | None = None  # of the latest scan, on Linux
        self._connecting = asyncio.Lock()  # an adapter makes one connection at a time

    async def adapters(self) -> list[Adapter]:
        return await self.call(_UNAVAILABLE, bluez.adapters(), SCANNING)

    @asynccontextmanager
    async def scanning(self, hear: AdvertisementDataCallback) -> AsyncIterator[None]:
        self.adapter = choose(await self.adapters(), self._wanted) if is_plain_linux() else None

        async def start() -> BleakScanner:
            name = self.adapter and self.adapter.name
            scanner = BleakScanner(hear, bluez={"adapter": name} if name else {})
            await scanner.start()
            return scanner

        scanner = await self.call(_UNAVAILABLE, start(), SCANNING)
        try:
            yield
        finally:
            await self._tidy(scanner.stop())

    @asynccontextmanager
    async def connected(self, device: BLEDevice) -> AsyncIterator[Link]:
        link = _Link(self, device, connect_s=2 * self._deadline_s)
        try:
            async with self._connecting:
                # Longer than bleak's own, which lets it cancel the attempt in BlueZ.
                await self.call("cannot connect", link.client.connect(), deadlines=3)
            yield link
        finally:
            await self._tidy(link.client.disconnect())

    def bonder(self, device: BLEDevice) -> Callable[[], Awaitable[str]]:
        """Ask for it before connecting, when a bond that is there already is an old one.

        It returns the brush's lasting address, which may not be the one that it advertised.
        """
        path, had_bond = device.details["path"], device.details["props"].get("Paired", False)
        return lambda: self.call("bonding failed", bluez.bond(path, had_bond), BONDING, 3)

    async def release(self, addresses: list[str]) -> None:
        """BlueZ keeps a link after its owner dies, and a linked brush does not advertise."""
        await self._tidy(bluez.disconnect(addresses))

    @asynccontextmanager
    async def watching(self, on_change: Callable[[], None]) -> AsyncIterator[None]:
        """Tell of an adapter or a BlueZ that comes or goes, since a scanner just falls silent."""
        async with AsyncExitStack() as stack:
            await self._tidy(stack.enter_async_context(bluez.watching(on_change)))
            yield

    async def call(
        self, problem: str, call: Awaitable[T], remedies: Remedies = LINKING, deadlines: int = 1
    ) -> T:
        try:
            async with asyncio.timeout(deadlines * self._deadline_s):
                return await call
        except Exception as error:  # bleak, D-Bus and the OS each raise their own kinds
            raise failure(problem, error, remedies) from error

    async def _tidy(self, call: Awaitable[object]) -> None:
        try:
            await self.call("tidying up failed", call)
        except RadioError as error:
            logger.debug("%s", error)


class _Link:
    def __init__(self, radio: Radio, device: BLEDevice, connect_s: float) -> None:
        self._radio = radio
        self._inbox: asyncio.Queue[tuple[str, bytes] | None] = asyncio.Queue()
        self._began = asyncio.get_running_loop().time()
        self.client = BleakClient(device, self._dropped, timeout=connect_s)
        self._subscribed = False

    @property
    def elapsed_s(self) -> float:
        return asyncio.get_running_loop().time() - self._began

    def has(self, uuid: str) -> bool:
        return self._characteristic(uuid) is not None

    async def read(self, uuid: str) -> bytes:
        return bytes(await self._radio.call("a read failed", self.client.read_gatt_char(uuid)))

    async def write(self, uuid: str, value: bytes) -> None:
        confirmed = "write" in getattr(self._characteristic(uuid), "properties", ())
        writing = self.client.write_gatt_char(uuid, value, confirmed)
        await self._radio.call("a write failed", writing)

    async def subscribe(self, uuid: str) -> None:
        def receive(_: object, value: bytearray) -> None:
            self._inbox.put_nowait((uuid, bytes(value)))

        self._subscribed = True
        if {"notify", "indicate"} & set(getattr(self._characteristic(uuid), "properties", ())):
            await self._radio.call("subscribing failed", self.client.start_notify(uuid, receive))

    async def notification(self, wait_s: float) -> tuple[str, bytes] | None:
        with suppress(TimeoutError):
            async with asyncio.timeout(wait_s):
                if notified := await self._inbox.get():
                    return notified
            raise RadioError("the link dropped")
        return None

    def _dropped(self, _: BleakClient) -> None:
        if self._subscribed:  # before that, it is only bleak trying again to connect
            self._inbox.put_nowait(None)

    def _characteristic(self, uuid: str) -> Any:
        if not self.client.is_connected:
            raise RadioError("the link dropped")
        return self.client.services.get_characteristic(uuid)
