"""Listening for advertisements. This is the only module that imports bleak."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import TypeAlias

from bleak import BleakScanner
from bleak.backends.device import BLEDevice
from bleak.backends.scanner import AdvertisementData

from edge_agent.brush.oralb import COMPANY_ID
from edge_agent.brush.pairing import SETTLE_S, Pairing
from edge_agent.errors import RadioError, one_line

Listener: TypeAlias = Callable[[str, bytes, float], None]  # address, payload, Unix time
_DEADLINE_S = 10
log = logging.getLogger(__name__)


class Scan:
    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._last_frame = time.monotonic()

    @property
    def quiet_s(self) -> float:
        """How long since any device was heard. A dead scanner gives no other sign."""
        return time.monotonic() - self._last_frame

    def receive(self, device: BLEDevice, advertisement: AdvertisementData) -> None:
        self._last_frame = time.monotonic()
        if payload := advertisement.manufacturer_data.get(COMPANY_ID):
            self._listener(device.address, payload, time.time())


@asynccontextmanager
async def scanning(listener: Listener) -> AsyncIterator[Scan]:
    scan = Scan(listener)
    # bleak, D-Bus and the OS each raise their own kinds of error, and all mean the same here.
    try:
        scanner = BleakScanner(scan.receive)
        await asyncio.wait_for(scanner.start(), _DEADLINE_S)
    except Exception as error:
        cause = one_line(error)
        raise RadioError(
            f"Bluetooth is not available ({cause}); check that the bluetooth service runs and "
            "the adapter is on (`bluetoothctl power on`)"
        ) from error
    try:
        yield scan
    finally:
        try:
            await asyncio.wait_for(scanner.stop(), _DEADLINE_S)
        except Exception as error:
            log.debug("the scanner did not stop cleanly: %r", error)


async def find_brush(timeout_s: float, on_listening: Callable[[], None]) -> str:
    """The address of the brush that is switched on while we listen."""
    pairing = Pairing(time.time())
    found = asyncio.Event()

    def hear(address: str, payload: bytes, at: float) -> None:
        pairing.hear(address, payload, at)
        if pairing.has_candidate:
            found.set()

    async with scanning(hear):
        on_listening()
        with suppress(TimeoutError):
            await asyncio.wait_for(found.wait(), timeout_s)
            await asyncio.sleep(SETTLE_S)
    return pairing.choose()
