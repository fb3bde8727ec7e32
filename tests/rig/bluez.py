"""Enough of BlueZ, on a private bus, for unmodified bleak to scan, connect and bond."""

import asyncio
import threading

from dbus_fast import Message, MessageType, Variant
from dbus_fast.aio import MessageBus

from models.benchmark.bluez import ADAPTER

DEVICE, CHARACTERISTIC = "org.bluez.Device1", "org.bluez.GattCharacteristic1"
BUILT_IN = "B8:27:EB:00:00:01"
UNBONDED_READS = {
    "stalls": ("hang", ""),
    "unlikely error": ("Failed", "Operation failed with ATT error: 0x0e"),
    "not connected": ("Failed", "Not connected"),
    "not paired": ("NotPermitted", "Not paired"),
}


class Refusal(Exception):
    pass


class FakeBlueZ:
    """It runs on a thread of its own. Methods without an underscore are for tests to call."""

    def __init__(self, address):
        self.scans_started = 0
        self.scanning = False
        self.errors = {}  # by method: an error's name, or "hang"
        self.scanning_on = ADAPTER
        self._address = address
        self._objects, self._handles, self._agents = {}, {}, {}
        self._subscribed, self._calls_on_link = set(), 0
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever)

    def __enter__(self):
        self._thread.start()
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def start(self):
        self._wait(self._start())

    def kill(self):
        self._wait(self._kill())

    def plug_in(self, name, address):
        self._do(self._add_adapter, f"/org/bluez/{name}", address)

    def power(self, on, name="hci0"):
        self.scanning = False
        self._do(self._change, f"/org/bluez/{name}", "org.bluez.Adapter1", Powered=Variant("b", on))

    def unplug(self):
        self.scanning = False
        self._do(self._remove, ADAPTER)

    def advertise(self, address, payload, company=0x00DC):
        self._do(self._advertise, address, ManufacturerData=_data("q", company, payload))

    def advertise_service(self, address, uuid, payload):
        self._do(self._advertise, address, ServiceData=_data("s", uuid, payload))

    def show(self, handle, payload=None, rssi=-60):
        """Advertise a handle that can be connected to."""
        self._handles[self._path(handle.address)] = handle
        if payload := payload or handle.payload():
            return self.advertise(handle.address, payload)
        services = Variant("as", [handle.service] if handle.service else [])
        name, rssi = Variant("s", handle.name), Variant("n", rssi)
        return self._do(self._advertise, handle.address, Name=name, UUIDs=services, RSSI=rssi)

    def set(self, handle, **flags):
        changes = {name: Variant("b", value) for name, value in flags.items()}
        self._do(self._change, self._path(handle.address), DEVICE, **changes)

    def is_connected(self, handle):
        return self._flag(self._path(handle.address), "Connected")

    def _wait(self, coroutine):
        asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(10)

    def _do(self, function, *args, **options):
        async def call():
            function(*args, **options)

        self._wait(call())

    async def _start(self):
        self._bus = await MessageBus(self._address).connect()
        self._bus.add_message_handler(self._receive)
        await self._bus.request_name("org.bluez")
        self._add_adapter(ADAPTER, BUILT_IN)

    def _add_adapter(self, path, address):
        adapter = {"Powered": Variant("b", True), "Roles": Variant("as", ["central"])}
        self._add(path, "org.bluez.Adapter1", adapter | {"Address": Variant("s", address)})

    def _path(self, address):
        return f"{self.scanning_on}/dev_{address.replace(':', '_')}"

    async def _kill(self):
        self.scanning, self._objects = False, {}
        self._bus.disconnect()
        await self._bus.wait_for_disconnect()

    def _receive(self, call):
        if call.message_type is not MessageType.METHOD_CALL:
            return None
        try:
            if error := self.errors.get(call.member):
                raise Refusal(error, "refused")
            reply = getattr(self, f"_on_{call.member}", lambda call: None)(call)
        except Refusal as refusal:
            name, text = refusal.args
            if "hang" in (name, text):
                return True
            return Message.new_error(call, name if "." in name else f"org.bluez.Error.{name}", text)
        return reply is True or Message.new_method_return(call, *(reply or ()))

    def _on_GetManagedObjects(self, call):
        return "a{oa{sa{sv}}}", [self._objects]

    def _on_StartDiscovery(self, call):
        self.scans_started += 1
        self.scanning_on, self.scanning = call.path, True

    def _on_StopDiscovery(self, call):
        self.scanning = False

    def _on_RegisterAgent(self, call):
        self._agents[call.sender] = call.body[0]

    def _on_RemoveDevice(self, call):
        self._remove(call.body[0])

    def _on_Pair(self, call):
        handle = self._handles[call.path]
        if handle.bond_refusal or call.sender not in self._agents:
            raise Refusal(handle.bond_refusal or "AuthenticationFailed", "refused")

        async def ask_the_agent():
            agent = call.sender, self._agents[call.sender], "org.bluez.Agent1"
            question = Message(*agent, "RequestConfirmation", signature="ou", body=[call.path, 0])
            handle.bonded_on = call.path.rpartition("/")[0]
            handle.bonded = not (await self._bus.call(question)).error_name
            identity = Variant("s", handle.identity or handle.address)
            self._change(call.path, DEVICE, Paired=Variant("b", handle.bonded), Address=identity)
            self._bus.send(Message.new_method_return(call))

        self._pairing = asyncio.create_task(ask_the_agent())
        return True

    def _on_Connect(self, call):
        device, handle = call.path, self._handles[call.path]
        handle.connections += 1
        self._calls_on_link = 0
        self._change(device, DEVICE, Connected=Variant("b", not handle.refusal))
        if handle.refusal:
            raise Refusal("Failed", handle.refusal)
        if handle.unbonded_failure == "drops" and not handle.bonded:
            self._loop.call_later(0.02, self._drop, device)  # before its services are resolved
            return
        service, paths = f"{device}/service0001", {}
        identity = {"UUID": Variant("s", handle.service or "0000fe0d-0000-1000-8000-00805f9b34fb")}
        self._add(service, "org.bluez.GattService1", identity | {"Device": Variant("o", device)})
        for number, (uuid, flags) in enumerate(handle.characteristics().items(), start=2):
            paths[uuid] = f"{service}/char{number:04x}"
            properties = {"UUID": Variant("s", uuid), "Flags": Variant("as", flags)}
            self._add(paths[uuid], CHARACTERISTIC, properties | {"Service": Variant("o", service)})
        handle.notify = lambda uuid, value: self._loop.call_soon_threadsafe(
            self._notify, paths.get(uuid), value
        )
        self._change(device, DEVICE, ServicesResolved=Variant("b", True))

    def _on_Disconnect(self, call):
        self._drop(call.path)

    def _on_StartNotify(self, call):
        self._subscribed.add(call.path)

    def _on_ReadValue(self, call):
        handle, uuid = self._use(call.path)
        if handle.unbonded_failure and not handle.bonded:
            # BlueZ starts pairing by itself, and with no agent to confirm it, refuses.
            raise Refusal(*UNBONDED_READS[handle.unbonded_failure])
        if handle.mute:
            raise Refusal("hang", "")
        value = handle.read(uuid)
        self._notify(call.path, value)  # BlueZ echoes a read to subscribers
        return "ay", [value]

    def _on_WriteValue(self, call):
        handle, uuid = self._use(call.path)
        handle.writes.append((uuid, bytes(call.body[0])))
        handle.write(uuid, bytes(call.body[0]))

    def _use(self, path):
        device = path.partition("/service")[0]
        handle = self._handles[device]
        self._calls_on_link += 1
        if handle.drops_after is not None and self._calls_on_link > handle.drops_after:
            self._drop(device)
        if path not in self._objects:
            raise Refusal("Failed", "Not connected")
        return handle, self._objects[path][CHARACTERISTIC]["UUID"].value

    def _drop(self, device):
        self._subscribed = {path for path in self._subscribed if not path.startswith(device)}
        for path in [path for path in self._objects if path.startswith(f"{device}/")]:
            self._remove(path)
        off = Variant("b", False)
        self._change(device, DEVICE, ServicesResolved=off, Connected=off)

    def _notify(self, path, value):
        if path in self._subscribed:
            self._change(path, CHARACTERISTIC, Value=Variant("ay", value))

    def _advertise(self, address, **data):
        path, data = self._path(address), {"RSSI": Variant("n", -60)} | data
        if not self.scanning or self._flag(path, "Connected"):
            return
        if path in self._objects:
            self._change(path, DEVICE, **data)
            return
        names = {"Address": Variant("s", address), "Alias": Variant("s", address.replace(":", "-"))}
        flags = dict.fromkeys(["Connected", "Paired", "ServicesResolved"], Variant("b", False))
        self._add(path, DEVICE, data | names | flags | {"Adapter": Variant("o", self.scanning_on)})

    def _flag(self, path, name):
        return path in self._objects and self._objects[path][DEVICE][name].value

    def _add(self, path, interface, properties):
        self._objects[path] = {interface: properties}
        self._signal(
            "/", "ObjectManager", "InterfacesAdded", "oa{sa{sv}}", path, self._objects[path]
        )

    def _remove(self, path):
        self._signal(
            "/", "ObjectManager", "InterfacesRemoved", "oas", path, [*self._objects.pop(path)]
        )

    def _change(self, path, interface, **changes):
        if path in self._objects:
            self._objects[path][interface] |= changes
            self._signal(
                path, "Properties", "PropertiesChanged", "sa{sv}as", interface, changes, []
            )

    def _signal(self, path, interface, member, signature, *body):
        interface = f"org.freedesktop.DBus.{interface}"
        self._bus.send(Message.new_signal(path, interface, member, signature, [*body]))


def _data(key_type, key, payload):
    return Variant(f"a{{{key_type}v}}", {key: Variant("ay", payload)})
