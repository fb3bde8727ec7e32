"""Records one household's frames as a trace."""

import asyncio
import signal
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import TextIO

from edge_agent.brush.pairing import Pairing
from edge_agent.brush.radio import scanning
from edge_agent.brush.trace import TraceWriter


async def record(brushes: Collection[str], seconds: float, begin: Callable[[], TextIO]) -> int:
    """Returns the number of frames. `begin` opens the output, once the radio is known to work."""
    wanted = set(brushes)
    pairing = Pairing(time.time())
    frames: asyncio.Queue[tuple[str, bytes, float] | None] = asyncio.Queue()

    def hear(address: str, payload: bytes, at: float) -> None:
        if not wanted:
            pairing.hear(address, payload, at)
            if pairing.has_candidate:
                wanted.add(address.upper())
        if address.upper() in wanted:
            frames.put_nowait((address, payload, at))

    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, frames.put_nowait, None)
    async with scanning(hear):
        trace = TraceWriter(begin())
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while frame := await frames.get():
                    trace.add(*frame)
    return trace.frames
