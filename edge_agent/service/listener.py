"""Keeps a scanner alive, feeds the agent, and logs when it is known to have worked."""

import asyncio
import logging
import time
from datetime import UTC, datetime

from edge_agent.agent import Agent
from edge_agent.brush.radio import Scan, scanning
from edge_agent.errors import EdgeAgentError, RadioError

log = logging.getLogger(__name__)
_SAVE_EVERY_S = 1800  # spares the SD card; a crash leaves this much unobserved
_CLOCK_STEP_S = 5


class Listener:
    def __init__(self, agent: Agent, check_every_s: float = 60, quiet_limit_s: float = 300) -> None:
        self._agent = agent
        self._check_every_s, self._quiet_limit_s = check_every_s, quiet_limit_s
        self._span: tuple[float, float] | None = None  # listened for, and not yet saved
        self._clock_offset = time.time() - time.monotonic()

    async def run(self) -> None:
        complaint = None
        try:
            while True:
                try:
                    async with scanning(self._hear) as scan:
                        if self._span is None:
                            log.info("Listening.")
                        complaint = None
                        await self._watch(scan)
                except RadioError as error:
                    if complaint != str(error):
                        log.warning("%s. Reminders go on, and so do retries.", error)
                    complaint = str(error)
                    self._save()
                    await asyncio.sleep(self._check_every_s)
        finally:
            self._save()

    async def _watch(self, scan: Scan) -> None:
        """Returns after a long silence. If a new scanner then starts, the silence was real."""
        self._confirm(ago_s=0)
        try:
            while scan.quiet_s < self._quiet_limit_s:
                await asyncio.sleep(self._check_every_s)
                self._confirm(scan.quiet_s)
        finally:
            self._confirm(scan.quiet_s)

    def _confirm(self, ago_s: float) -> None:
        """The radio is known to have worked until `ago_s` seconds ago."""
        now = time.time()
        offset, self._clock_offset = self._clock_offset, now - time.monotonic()
        if abs(offset - self._clock_offset) > _CLOCK_STEP_S:  # or the machine slept
            self._save()
        start, stop = self._span or (now, now)
        self._span = start, stop = start, max(stop, now - ago_s)
        if stop - start >= _SAVE_EVERY_S:
            self._save()
            self._span = stop, stop

    def _save(self) -> None:
        span, self._span = self._span, None
        try:
            if span and self._agent.brushes():
                self._agent.listened(*(datetime.fromtimestamp(end, UTC) for end in span))
        except EdgeAgentError as error:
            log.error("%s", error)

    def _hear(self, address: str, payload: bytes, at: float) -> None:
        try:
            brushing = self._agent.hear(address, payload, datetime.fromtimestamp(at, UTC))
        except EdgeAgentError as error:
            log.error("%s", error)
        else:
            if brushing and brushing.end_seen:
                log.info("Brushed for %d s.", brushing.duration_s)
