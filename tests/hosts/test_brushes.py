"""A phone gets from a brush all that the daemon does."""

import asyncio
import subprocess
import sys
import time
from contextlib import AsyncExitStack, contextmanager
from datetime import UTC, datetime
from functools import partial

import pytest

from edge_agent import Agent, Companion, bridge
from edge_agent.brush.brands.xiaomi import SERVICE as XIAOMI
from edge_agent.errors import RadioError
from tests.helpers import MINE, until
from tests.hosts.json_host import USUAL, JsonHost, ask, result
from tests.rig.fast import Air, run_fast, true_time
from tests.rig.handles import Oclean, OralB, Sonicare, xiaomi_event
from tests.rig.kit import DAY, HOUR, Kit

BRUSHES = {
    "classic": partial(OralB, protocol=3),
    "iO": OralB,
    "sonicare": Sonicare,
    "kids": partial(Sonicare, kids=True),
    "oclean": Oclean,
}


@contextmanager
def as_the_systems_error():
    try:
        yield
    except RadioError as error:
        raise OSError(error) from None


class Phone:
    """Its Bluetooth stack, on the daemon's own simulated air, and the app."""

    write_s = 0

    def __init__(self, folder, handle):
        self.folder, self.handle, self.air = folder, handle, Air()
        self._connection, self.app = AsyncExitStack(), JsonHost(folder, self, true_time)
        self.app.call("configure", settings=USUAL | {"alarm_days": 1})

    async def connect(self, address):
        with as_the_systems_error():
            self._link = await self._connection.enter_async_context(self.air.connected(self.handle))
        return self.handle.characteristics()

    async def read(self, uuid):
        with as_the_systems_error():
            return await self._link.read(uuid)

    async def write(self, uuid, value):
        await asyncio.sleep(self.write_s)
        with as_the_systems_error():
            await self._link.write(uuid, value)

    async def subscribe(self, uuid):
        await self._link.subscribe(uuid)

    async def next_notification(self, seconds):
        return await self._link.notification(seconds)

    async def bond(self, address):
        self.handle.bonded = True

    async def disconnect(self):
        await self._connection.aclose()

    def advertise(self, payload):
        if self.handle not in self.air.linked:
            data = {"220": payload.hex()} if payload else {}
            self.app.scanned(address=MINE, name=self.handle.name, manufacturer_data=data, rssi=-50)

    async def show(self, handle, seconds=120):
        await asyncio.sleep(0.01)
        for _ in range(seconds // 5):
            self.advertise(handle.payload())
            await asyncio.sleep(5)

    async def pair(self):
        pairing = asyncio.create_task(
            self.app.follow(self.app.call("pair", brand=self.handle.brand))
        )
        self.handle.running = self.handle.payload() is not None
        self.advertise(self.handle.payload())
        self.handle.running = False
        return await pairing

    async def kill(self):
        for task in self.app.tasks:
            task.cancel()
        await self.disconnect()
        bridge._companions.clear()

    def starts(self):
        return [it["start_ms"] for it in result(self.folder, "brushings")]


def remember(handle, days_ago):
    for ago in days_ago:
        start = true_time() - ago * DAY - HOUR
        if isinstance(handle, Oclean):
            handle.remember_local(datetime.fromtimestamp(start, UTC), 100 + ago)
        else:
            handle.remember(start, 100 + ago)


def log_of(home):
    with Agent.open(home) as agent:
        [brush] = agent.brush_states()
        return agent.brushings(), brush.battery, brush.cursor, brush.problem


async def two_days(listener, handle):
    await asyncio.sleep(10 * HOUR - true_time() % DAY)
    for days_ago in (range(12, 0, -1), [0]):
        remember(handle, days_ago)
        await listener.show(handle)
        await asyncio.sleep(DAY)


@pytest.mark.parametrize("model", BRUSHES)
def test_a_json_host_pairs_fetches_twice_and_ends_with_the_daemons_log(tmp_path, model):
    async def on_a_phone():
        phone = Phone(tmp_path / "phone", handle := BRUSHES[model](true_time))
        handle.needs_bond = model == "sonicare"
        assert (await phone.pair())["paired"] == MINE
        await two_days(phone, handle)
        await asyncio.gather(*phone.app.tasks)
        assert handle.bonded == handle.needs_bond
        assert not phone.air.linked

    async def on_a_pi():
        kit = Kit(tmp_path / "pi")
        handle = kit.add_person("Sam", BRUSHES[model](true_time))
        kit.start()
        await two_days(kit, handle)
        await kit.stop()

    run_fast(on_a_phone())
    run_fast(on_a_pi())
    assert log_of(tmp_path / "phone") == log_of(tmp_path / "pi")
    assert len(result(tmp_path / "phone", "brushings")) == 13
    assert result(tmp_path / "phone", "brushes")[0]["battery"] == 80


def test_a_xiaomi_is_paired_and_heard(home):
    async def main():
        phone = Phone(home, None)
        pairing = asyncio.create_task(phone.app.follow(phone.app.call("pair")))
        for wait_s, event in ((0, (1,)), (600, (2,)), (1, (2,)), (119, (3, True)), (1, (3, True))):
            await asyncio.sleep(wait_s)
            phone.app.scanned(
                address=MINE, service_data={XIAOMI.upper(): xiaomi_event(*event).hex()}
            )
        assert (await pairing)["paired"] == MINE

    run_fast(main())
    assert [(it["duration_s"], it["score"]) for it in result(home, "brushings")] == [(120, 3)]


def test_a_sonicare_is_followed_live_and_its_record_is_the_same_brushing(home):
    async def main():
        await asyncio.sleep(20 * HOUR)
        phone = Phone(home, handle := Sonicare(true_time))
        await phone.pair()
        tonight, began = min(phone.app.alarms), true_time() + 2
        handle.running = True
        phone.advertise(None)
        await asyncio.sleep(2)
        for second in range(121):
            handle.count(second)
            await asyncio.sleep(1)
            assert second != 30 or tonight not in phone.app.alarms
        handle.remember(began)
        handle.switch(False)
        await asyncio.gather(*phone.app.tasks)

    run_fast(main())
    [brushing] = result(home, "brushings")
    assert (brushing["duration_s"], brushing["stored"]) == (120, True)


@pytest.mark.parametrize("model", ["iO", "sonicare"])
@pytest.mark.parametrize("mishap", ["dropped", "killed"])
def test_a_dropped_link_or_a_killed_app_loses_and_doubles_nothing(home, model, mishap):
    async def main():
        phone = Phone(home, handle := BRUSHES[model](true_time))
        await phone.pair()
        await asyncio.sleep(HOUR)
        remember(handle, range(20, 0, -1))
        phone.write_s = 0.05
        handle.drops_after = 25 if mishap == "dropped" else None
        showing = asyncio.create_task(phone.show(handle, 40))
        await until(lambda: len(handle.writes) >= 8)
        if mishap == "killed":
            await phone.kill()
            showing.cancel()
        await asyncio.sleep(HOUR)
        assert len(phone.starts()) < 20
        assert bool(result(home, "brushes")[0]["problem"]) == (mishap == "dropped")
        handle.drops_after = None
        await phone.show(handle)
        assert len(phone.starts()) == len(set(phone.starts())) == 20

    run_fast(main())


def test_a_pairing_that_hears_nothing_ends_and_a_lost_step_holds_nothing_up(home):
    async def main():
        phone = Phone(home, handle := Sonicare(true_time))
        assert (
            "no brush" in (await phone.app.follow(phone.app.call("pair", timeout_s=5)))["problem"]
        )
        await phone.pair()
        remember(handle, [2, 1])
        lost = phone.app.call("advertised", address=MINE)["step"]
        await asyncio.sleep(120)
        await phone.show(handle, 30)
        assert len(phone.starts()) == 2
        assert ask(home, "step_done", id=lost["id"])["error"]["kind"] == "InputError"
        result(home, "forget", address=MINE.lower())
        assert phone.app.call("advertised", address=MINE)["step"] is None

    run_fast(main())


def test_real_bleak_pairs_and_fetches(home, bluez):
    from edge_agent.hosts.bleak_host import BleakHost

    companion, schedules, handle = Companion(home), [], Sonicare(time.time)
    companion.configure(USUAL)
    for hours in (30, 20, 10):
        handle.remember(time.time() - hours * HOUR)

    async def main():
        host = BleakHost(companion, schedules.append)
        running = asyncio.create_task(host.run())
        pairing = asyncio.create_task(host.pair("sonicare", MINE))
        await until(lambda: bluez.scanning)
        async with asyncio.timeout(30):
            for rssi in range(1000):
                await asyncio.to_thread(bluez.show, handle, rssi=-50 - rssi % 2)
                await asyncio.sleep(0.2)
                if len(schedules) > 1:
                    break
        assert await pairing == MINE
        running.cancel()
        await asyncio.wait([running])

    asyncio.run(main())
    assert len(companion.brushings()) == 3
    assert not bluez.scanning
    assert not bluez.is_connected(handle)


def test_the_bleak_host_imports_nothing_that_needs_d_bus():
    pytest.importorskip("bleak")
    script = "import sys; sys.modules['dbus_fast'] = None; import edge_agent.hosts.bleak_host"
    subprocess.run([sys.executable, "-c", script], check=True)
