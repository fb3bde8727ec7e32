"""Records one household's brushes as a trace: their advertisements, and our links to them."""

import asyncio
import signal
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TextIO

from edge_agent.agent import Agent
from edge_agent.brush.brands import brand_named
from edge_agent.brush.brands.base import Advertisement, Brand
from edge_agent.brush.connect_policy import ConnectPolicy
from edge_agent.brush.pairing import Pairing
from edge_agent.brush.radio import Radio
from edge_agent.brush.recording import Findings, Op, Recording, RecordingLink
from edge_agent.config.device import read_adapter
from edge_agent.config.home import PersonFolder
from edge_agent.errors import AlreadyRunningError, BrushInUseError, RadioError
from edge_agent.files.trace_writer import TraceWriter
from edge_agent.service.household import Household

_LOOK_S = 0.2  # for a brush that is due a visit


@contextmanager
def capturing(person: PersonFolder, brand: Brand | None) -> Iterator["Capture"]:
    """It stands in for the daemon, as two programs on one link would mix up their answers."""
    home, brushes = person.home, {}
    if person.config_path.exists():
        with Agent.open(person.folder, only_reading=True) as agent:
            paired = {it.address: brand_named(it.brand) for it in agent.brush_states()}
        brushes = {address: it for address, it in paired.items() if brand in (None, it)}
    radio, pairing = Radio(adapter=read_adapter(home)), Pairing(time.time(), brand)
    with ExitStack() as stack:
        try:
            household = stack.enter_context(Household.serving(home)) if home.everyone() else None
        except AlreadyRunningError:
            brands = [*brushes.values(), *filter(None, [brand])]
            if brands and not any(it.broadcasts for it in brands):
                raise AlreadyRunningError(
                    "this brush needs a connection, which the running agent has; stop that "
                    "first, as with `sudo systemctl stop edge-agent`, and start it again after"
                ) from None
            connects, household = False, None
        else:
            connects = True
        yield Capture(radio, brushes, pairing, household, connects)


class Capture:
    """With no `brushes`, it records the one that `pairing` picks."""

    def __init__(
        self,
        radio: Radio,
        brushes: Mapping[str, Brand],
        pairing: Pairing,
        household: Household | None,
        connects: bool,
    ) -> None:
        self._radio, self._brushes, self._pairing = radio, dict(brushes), pairing
        self._household, self.connects = household, connects
        self._policies: defaultdict[str, ConnectPolicy] = defaultdict(ConnectPolicy)
        self._latest: dict[str, tuple[Any, bytes]] = {}
        self._visiting: str | None = None
        self._frames: asyncio.Queue[tuple[str, bytes, float]] = asyncio.Queue()

    async def record(self, seconds: float, begin: Callable[[], TextIO]) -> TraceWriter:
        """`begin` opens the output, once the radio is known to work."""
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        async with self._radio.scanning(self._hear):
            trace = TraceWriter(begin())
            work = [self._write_frames(trace), self._visit_brushes(trace), stop.wait()]
            tasks = [asyncio.ensure_future(each) for each in work]
            await asyncio.wait(tasks, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
            for task in tasks:
                task.cancel()
            for outcome in await asyncio.gather(*tasks, return_exceptions=True):
                if isinstance(outcome, Exception):
                    raise outcome
        return trace

    def _hear(self, device: Any, advertisement: Advertisement) -> None:
        address, at = device.address.upper(), time.monotonic()
        if not self._brushes:
            self._pairing.hear(address, advertisement, time.time())
            if self._pairing.has_candidate:
                self._brushes.update([self._pairing.choose()])
        if not (brand := self._brushes.get(address)) or address == self._visiting:
            return
        if (payload := brand.payload(advertisement)) is None and brand.broadcasts:
            return
        self._latest[address] = device, (payload := payload or b"")
        self._frames.put_nowait((address, payload, at))
        if brand.connects and self.connects:
            self._policies[address].hear(brand.decode(payload), at)

    async def _write_frames(self, trace: TraceWriter) -> None:
        while True:
            address, payload, at = await self._frames.get()
            trace.add_advertisement(address, self._brushes[address], payload, at)

    async def _visit_brushes(self, trace: TraceWriter) -> None:
        while True:
            await asyncio.sleep(_LOOK_S)
            for address, policy in list(self._policies.items()):
                if (due := policy.due()) is not None and due <= time.monotonic():
                    await self._visit(address, trace)
                    policy.visited(time.monotonic(), fruitful=False)

    async def _visit(self, address: str, trace: TraceWriter) -> None:
        brand, (device, payload) = self._brushes[address], self._latest[address]
        recording, findings = Recording(payload), Findings(payload, time.monotonic)
        self._visiting, began = address, time.monotonic()
        try:
            with suppress(BrushInUseError):
                async with self._radio.connected(device) as real_link:
                    link, began = RecordingLink(real_link, recording), time.monotonic()
                    await brand.greet(link)
                    await brand.visit(link, findings)
        except RadioError as error:
            if not (recording.calls or recording.uuids):
                recording.failed(0, Op.CONNECT, None, b"", error)
        finally:
            self._visiting = None
            if (household := self._household) and not brand.has_clock:
                for read_at, download in findings.downloads:  # an Oclean gives each only once
                    uptime_s = household.clock.uptime_s() - (time.monotonic() - read_at)
                    household.downloaded(address, download, uptime_s)
            trace.add_link(address, brand, recording, began)
