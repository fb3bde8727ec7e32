"""Keeps a scanner alive, feeds the household, and logs when it is known to have worked."""

import asyncio
import logging
import math
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from edge_agent.brush.brands import BRANDS
from edge_agent.brush.brands.base import Advertisement
from edge_agent.errors import RadioError
from edge_agent.service.downloader import Downloader
from edge_agent.service.household import Household
from edge_agent.service.problems import ProblemLog

if TYPE_CHECKING:
    from edge_agent.brush.radio import Radio

logger = logging.getLogger(__name__)
_ASLEEP_S = 30


class ScanTimeouts(NamedTuple):
    """In seconds. Each repeat of a silence or a failure doubles the wait, up to the longest."""

    silence: float = 300
    longest_silence: float = 1200
    retry: float = 2  # quick stops and starts can jam an adapter
    longest_retry: float = 300
    save_every: float = 6 * 3600  # and as a window ends; a crash spoils its own window anyway


class Scanner:
    """Times are uptimes. A dead scanner gives no error: it only falls silent."""

    def __init__(
        self, household: Household, radio: "Radio", timeouts: ScanTimeouts | None = None
    ) -> None:
        self._household, self._radio, self._timeouts = household, radio, timeouts or ScanTimeouts()
        self._uptime = household.clock.uptime_s
        self._downloader = Downloader(household, radio)
        self._disturbed = asyncio.Event()
        self._problems = ProblemLog()
        self._frames, self._heard_s = 0, 0.0
        self._span: tuple[float, float] | None = None  # listened for, and not yet saved
        self._checked = 0.0, 0.0  # by uptime, and by a clock that stops during sleep

    async def run(self) -> None:
        timeouts = self._timeouts
        silence_s, retry_s = timeouts.silence, timeouts.retry
        await self._radio.release(list(self._household.brushes))
        try:
            while True:
                self._disturbed.clear()
                async with self._radio.watching(self._disturbed.set):
                    try:
                        heard = await self._scan(silence_s)
                    except RadioError as error:
                        self._problems.say("scan", f"{error}. Reminders and retries go on.")
                        self._save()
                        await self._rest(retry_s)
                        retry_s = min(2 * retry_s, timeouts.longest_retry)
                    else:
                        doubled_s = min(2 * silence_s, timeouts.longest_silence)
                        silence_s = timeouts.silence if heard else doubled_s
                        retry_s = timeouts.retry
                await asyncio.sleep(timeouts.retry)
        finally:
            await self._downloader.close()
            self._save()

    async def _scan(self, silence_s: float) -> bool:
        """Returns when a new scanner is called for, saying if this one heard anything."""
        at_start = self._frames
        async with self._radio.scanning(self.hear):
            if self._span is None:
                logger.info("Listening.")
            self._problems.say("scan", None)
            began_s, frames = self._uptime(), self._frames
            self._confirm(began_s if self._span is None else self._span[1])
            try:
                # If it hears devices at once, the last one's silence was a stall.
                await self._rest(self._timeouts.retry * 5)
                if self._frames > frames and self._span and self._span[1] < began_s:
                    self._save()
                self._confirm(began_s)
                while not self._disturbed.is_set():
                    frames = self._frames
                    await self._rest(silence_s)
                    if self._frames == frames and not self._downloader.visiting:
                        break
                    self._confirm(self._heard_s)
            finally:
                self._confirm(self._heard_s)
        if self._disturbed.is_set():
            self._save()
        return self._frames > at_start

    async def _rest(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._disturbed.wait(), seconds)

    def _confirm(self, until_s: float) -> None:
        """The radio is known to have worked until then."""
        (uptime_s, awake_s), now = self._checked, self._uptime()
        self._checked = now, asyncio.get_running_loop().time()
        if now - uptime_s > self._checked[1] - awake_s + _ASLEEP_S:
            self._save()
        start, stop = self._span or (now, now)
        self._span = start, stop = start, max(stop, until_s)
        if stop - start >= self._timeouts.save_every or self._household.window_ended(start, stop):
            self._save()
            self._span = stop, stop
        self._household.scanning_from_s = self._span[0]

    def _save(self) -> None:
        span, self._span, self._household.scanning_from_s = self._span, None, math.inf
        if span:
            self._household.listened(*span)

    def hear(self, device: Any, advertisement: Advertisement) -> None:
        address = device.address.upper()
        if address in self._downloader.visiting:
            return  # BlueZ replays its last advertisement at each change of a link
        self._frames += 1
        self._heard_s = self._uptime()
        if enrolled := self._household.brushes.get(address):
            brand = BRANDS[enrolled[1].brand]
            # A brush that says nothing of use may leave its name out, too.
            if (payload := brand.payload(advertisement)) is not None or not brand.broadcasts:
                self._household.hear(address, payload or b"")
                if brand.connects:
                    self._downloader.hear(address, brand, device, payload or b"")
