"""Finding the user's brush, and bonding with it if it asks for that."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from edge_agent.brush.brands import brand_named
from edge_agent.brush.brands.base import Advertisement, Brand
from edge_agent.brush.pairing import SETTLE_S, Candidate, Pairing
from edge_agent.brush.radio import Radio
from edge_agent.errors import BondError, RadioError


async def find_brush(
    timeout_s: float, on_listening: Callable[[], None], brand: str | None, address: str | None
) -> Candidate:
    radio, pairing = Radio(), Pairing(time.time(), brand_named(brand) if brand else None, address)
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
        if brush.brand.broadcasts:
            return brush
        device = devices[brush.address]
        with suppress(BondError):
            await _greet(radio, device, brush.brand)
            return brush
        brush = brush._replace(address=(await radio.bond(device)).upper())
        try:
            await _greet(radio, device, brush.brand)
        except BondError as error:
            raise RadioError(
                f"the brush still refuses us after bonding ({error}); unpair it from any phone, "
                "then try again"
            ) from None
        return brush


async def _greet(radio: Radio, device: Any, brand: Brand) -> None:
    async with radio.connected(device) as link:
        await brand.greet(link)
