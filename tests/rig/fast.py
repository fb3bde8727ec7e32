"""A bathroom on a fast clock: an event loop that skips its waits, a host's clock, and the air."""

import asyncio
import selectors
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from types import SimpleNamespace

from edge_agent.clock.system import DeviceClock
from edge_agent.clock.trust import ClockReading, Source
from edge_agent.errors import RadioError

EPOCH = datetime(2026, 2, 2, tzinfo=UTC).timestamp()


class FastLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        loop, self._now = self, 0.0

        class Skipper(selectors.SelectSelector):
            def select(self, timeout=None):
                loop._now += timeout
                return []

        super().__init__(Skipper())
        self._clock_resolution = 1e-6  # a float cannot hold a nanosecond after a few months

    def time(self):
        return self._now


def run_fast(coroutine):
    with asyncio.Runner(loop_factory=FastLoop) as runner:
        return runner.run(coroutine)


def true_time():
    return EPOCH + asyncio.get_running_loop().time()


class HostClock(DeviceClock):
    """Only the system's part is replaced."""

    def __init__(self, correction_path, synchronised=True):
        super().__init__(correction_path)
        self.error_s, self.synchronised = 0.0, synchronised
        self._boots, self._booted_at = 0, true_time()

    def boot(self, error_s):
        self.error_s, self.synchronised = error_s, False
        self._boots, self._booted_at = self._boots + 1, true_time()

    def synchronise(self):
        self.error_s, self.synchronised = 0.0, True

    def uptime_s(self):
        return true_time() - self._booted_at

    def system(self):
        now = datetime.fromtimestamp(true_time() + self.error_s, UTC)
        source = Source.NETWORK if self.synchronised else Source.NONE
        return ClockReading(now, self.uptime_s(), str(self._boots), source)


class Air:
    """Stands in for `Radio`, without D-Bus."""

    def __init__(self):
        self.scanner = self._on_change = None
        self.powered = True
        self.linked = set()

    def advertise(self, handle, payload):
        if self.scanner and handle not in self.linked:
            advertisement = SimpleNamespace(
                local_name=handle.name,
                manufacturer_data={0xDC: payload} if payload else {},
                service_data={},
                service_uuids=[],
            )
            self.scanner(handle, advertisement)

    def power(self, on):
        self.powered, self.scanner = on, None
        if self._on_change:
            self._on_change()

    @asynccontextmanager
    async def scanning(self, scanner):
        if not self.powered:
            raise RadioError("the adapter is off")
        self.scanner = scanner
        try:
            yield
        finally:
            self.scanner = None

    @asynccontextmanager
    async def watching(self, on_change):
        self._on_change = on_change
        yield

    async def release(self, addresses):
        pass

    @asynccontextmanager
    async def connected(self, handle):
        handle.connections += 1
        await asyncio.sleep(20 if handle.refusal else 1)
        if handle.refusal or not self.powered:
            raise RadioError("cannot connect")
        self.linked.add(handle)
        try:
            yield _Link(self, handle)
        finally:
            self.linked.discard(handle)


class _Link:
    def __init__(self, air, handle):
        self._air, self._handle, self._began, self._calls = air, handle, true_time(), 0
        self._inbox, self._subscribed = asyncio.Queue(), set()
        self.has = handle.characteristics().__contains__
        handle.notify = self._receive

    @property
    def elapsed_s(self):
        return true_time() - self._began

    async def read(self, uuid):
        await asyncio.sleep(0.12)
        self._use()
        return self._handle.read(uuid)

    async def write(self, uuid, value):
        self._use()
        self._handle.writes.append((uuid, value))
        self._handle.write(uuid, value)

    async def subscribe(self, uuid):
        self._subscribed.add(uuid)

    async def notification(self, wait_s):
        with suppress(TimeoutError):
            async with asyncio.timeout(wait_s):
                return await self._inbox.get()

    def _receive(self, uuid, value):
        if uuid in self._subscribed and self._handle in self._air.linked:
            self._inbox.put_nowait((uuid, value))

    def _use(self):
        self._calls += 1
        limit = self._handle.drops_after
        if self._handle.refusal or (limit is not None and self._calls > limit):
            raise RadioError("the link dropped")
