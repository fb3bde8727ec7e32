"""Records one household's Oral-B frames as a trace."""

import asyncio
import signal
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any, TextIO

from edge_agent.brush.brands import BRANDS
from edge_agent.brush.brands.base import Advertisement
from edge_agent.brush.brands.oralb import OralB
from edge_agent.brush.pairing import Pairing
from edge_agent.brush.radio import Radio
from edge_agent.files.trace import TraceWriter


async def record(brushes: Collection[str], seconds: float, begin: Callable[[], TextIO]) -> int:
    """Returns the number of frames. `begin` opens the output, once the radio is known to work."""
    wanted = set(brushes)
    oral_b = BRANDS[OralB.name]
    pairing = Pairing(time.time(), oral_b)
    frames: asyncio.Queue[tuple[str, bytes, float] | None] = asyncio.Queue()

    def hear(device: Any, advertisement: Advertisement) -> None:
        address, at = device.address, time.time()
        if (payload := oral_b.payload(advertisement)) is None:
            return
        if not wanted:
            pairing.hear(address, advertisement, at)
            if pairing.has_candidate:
                wanted.add(address.upper())
        if address.upper() in wanted:
            frames.put_nowait((address, payload, at))

    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, frames.put_nowait, None)
    async with Radio().scanning(hear):
        trace = TraceWriter(begin())
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while frame := await frames.get():
                    trace.add(*frame)
    return trace.frames
