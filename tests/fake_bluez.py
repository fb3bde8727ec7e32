"""Enough of BlueZ, on a private bus, for unmodified bleak to scan."""

import asyncio
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

from dbus_fast import Message, MessageType, Variant
from dbus_fast.aio import MessageBus

ADAPTER = "/org/bluez/hci0"
BUS_CONFIG = """<busconfig>
  <listen>unix:path={folder}/bus</listen>
  <auth>EXTERNAL</auth>
  <policy context="default">
    <allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/>
  </policy>
</busconfig>"""


@contextmanager
def private_bus():
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "bus.conf")
        config.write_text(BUS_CONFIG.format(folder=folder))
        command = ["dbus-daemon", f"--config-file={config}", "--print-address", "--nofork"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as daemon:
            try:
                yield daemon.stdout.readline().strip()
            finally:
                daemon.terminate()


class FakeBlueZ:
    def __init__(self, address):
        self.scans_started = 0
        self.scanning = False
        self.refuses_scans = False
        self._address = address
        self._devices = {}
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever)

    def __enter__(self):
        self._thread.start()
        self._call(self._connect())
        return self

    def __exit__(self, *_):
        self._call(self._disconnect())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def advertise(self, address, payload, company=0x00DC):
        self._call(self._advertise(address, {company: Variant("ay", payload)}))

    def _call(self, coroutine):
        asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(10)

    async def _connect(self):
        self._bus = await MessageBus(self._address).connect()
        self._bus.add_message_handler(self._answer)
        await self._bus.request_name("org.bluez")

    async def _disconnect(self):
        self._bus.disconnect()
        await self._bus.wait_for_disconnect()

    def _answer(self, call):
        if call.message_type is not MessageType.METHOD_CALL:
            return None
        if call.member == "GetManagedObjects":
            adapter = {"Powered": Variant("b", True), "Roles": Variant("as", ["central"])}
            objects = {ADAPTER: {"org.bluez.Adapter1": adapter}}
            objects |= {path: {"org.bluez.Device1": each} for path, each in self._devices.items()}
            return Message.new_method_return(call, "a{oa{sa{sv}}}", [objects])
        if call.member == "StartDiscovery":
            if self.refuses_scans:
                return Message.new_error(call, "org.bluez.Error.NotReady", "Resource Not Ready")
            self.scans_started += 1
        if call.member in ("StartDiscovery", "StopDiscovery"):
            self.scanning = call.member == "StartDiscovery"
        return Message.new_method_return(call)

    async def _advertise(self, address, data):
        path = f"{ADAPTER}/dev_{address.replace(':', '_')}"
        changed = {"ManufacturerData": Variant("a{qv}", data), "RSSI": Variant("n", -60)}
        if path in self._devices:
            self._devices[path] |= changed
            signal = path, "org.freedesktop.DBus.Properties", "PropertiesChanged", "sa{sv}as"
            body = ["org.bluez.Device1", changed, []]
        else:
            self._devices[path] = changed | {
                "Address": Variant("s", address),
                "Alias": Variant("s", address.replace(":", "-")),
                "Adapter": Variant("o", ADAPTER),
            }
            signal = "/", "org.freedesktop.DBus.ObjectManager", "InterfacesAdded", "oa{sa{sv}}"
            body = [path, {"org.bluez.Device1": self._devices[path]}]
        await self._bus.send(Message.new_signal(*signal, body))
