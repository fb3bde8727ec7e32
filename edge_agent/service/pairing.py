"""Finding the user's brush, and bonding with it if it asks for that."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from edge_agent.brush.brands import brand_named
from edge_agent.brush.brands.base import Advertisement
from edge_agent.brush.pairing import SETTLE_S, Candidate, Pairing, introduce
from edge_agent.brush.radio import Radio


async def find_brush(
    radio: Radio,
    timeout_s: float,
    on_listening: Callable[[], None],
    brand: str | None,
    address: str | None,
) -> Candidate:
    pairing = Pairing(time.time(), brand_named(brand) if brand else None, address)
    devices, has_candidate = {}, asyncio.Event()

    def hear(device: Any, advertisement: Advertisement) -> None:
        devices[device.address.upper()] = device
        pairing.hear(device.address, advertisement, time.time())
        if pairing.has_candidate:
            has_candidate.set()

    async with radio.scanning(hear):
        on_listening()
        with suppress(TimeoutError):
            await asyncio.wait_for(has_candidate.wait(), timeout_s)
            await asyncio.sleep(0 if address else SETTLE_S)
        brush = pairing.choose()
        device = devices[brush.address]
        return await introduce(brush, lambda: radio.connected(device), radio.bonder(device))
