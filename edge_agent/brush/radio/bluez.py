"""What bleak leaves out on Linux: adapters, bonding unattended, links left behind, restarts."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

from edge_agent.brush.radio.adapters import Adapter
from edge_agent.system.dbus import call, connected

if TYPE_CHECKING:
    from dbus_fast import Message
    from dbus_fast.aio import MessageBus

_BLUEZ, _DEVICE, _ADAPTER = "org.bluez", "org.bluez.Device1", "org.bluez.Adapter1"
_DBUS, _PROPERTIES = "org.freedesktop.DBus", "org.freedesktop.DBus.Properties"
_OBJECTS = "org.freedesktop.DBus.ObjectManager"
_AGENT_MANAGER = _BLUEZ, "/org/bluez", "org.bluez.AgentManager1"
_AGENT_PATH = "/edge_agent/bonding"
_CHANGES = (
    f"sender='{_DBUS}',member='NameOwnerChanged',arg0='{_BLUEZ}'",
    f"sender='{_BLUEZ}',member='PropertiesChanged',arg0='{_ADAPTER}'",
    f"sender='{_BLUEZ}',interface='{_OBJECTS}'",
)


async def adapters() -> list[Adapter]:
    """Those that can connect to a brush."""
    async with connected() as bus:
        return [
            Adapter(path.rpartition("/")[2], each.get("Address", ""), each["Powered"])
            for path, each in sorted((await _objects(bus, _ADAPTER)).items())
            if "central" in each.get("Roles", ())
        ]


async def bond(device_path: str, had_bond: bool) -> str:
    """Pair, confirming for the brush, which has no screen. A bond that it `had` is stale."""
    from dbus_fast import Message, Variant

    def confirm(question: Message) -> Message | None:
        if question.path != _AGENT_PATH:
            return None
        if question.body[:1] in ([], [device_path]):
            return Message.new_method_return(question)
        return Message.new_error(question, "org.bluez.Error.Rejected", "not this device")

    async with connected() as bus:
        device = (await _objects(bus, _DEVICE))[device_path]
        if had_bond:
            await call(bus, (_BLUEZ, device["Adapter"], _ADAPTER), "RemoveDevice", "o", device_path)
            raise ValueError("the old bond was stale, and is now removed")
        # It is not made the default agent, so it answers only for our own request.
        bus.add_message_handler(confirm)
        await call(bus, _AGENT_MANAGER, "RegisterAgent", "os", _AGENT_PATH, "NoInputNoOutput")
        if not device.get("Paired"):  # a desktop's agent may just have answered for it
            await call(bus, (_BLUEZ, device_path, _DEVICE), "Pair")
        trusted = _DEVICE, "Trusted", Variant("b", True)
        await call(bus, (_BLUEZ, device_path, _PROPERTIES), "Set", "ssv", *trusted)
        return (await _objects(bus, _DEVICE))[device_path]["Address"]


async def disconnect(addresses: list[str]) -> None:
    async with connected() as bus:
        for path, device in (await _objects(bus, _DEVICE)).items():
            if device.get("Connected") and device["Address"] in addresses:
                await call(bus, (_BLUEZ, path, _DEVICE), "Disconnect")


@asynccontextmanager
async def watching(on_change: Callable[[], None]) -> AsyncIterator[None]:
    def receive(signal: "Message") -> None:
        if signal.member == "NameOwnerChanged" or (
            len(signal.body) > 1 and any(name in signal.body[1] for name in ("Powered", _ADAPTER))
        ):
            on_change()

    async with connected() as bus:
        for rule in _CHANGES:
            await call(bus, (_DBUS, "/org/freedesktop/DBus", _DBUS), "AddMatch", "s", rule)
        bus.add_message_handler(receive)
        yield


async def _objects(bus: "MessageBus", interface: str) -> dict[str, dict[str, Any]]:
    from dbus_fast import unpack_variants

    [objects] = unpack_variants(await call(bus, (_BLUEZ, "/", _OBJECTS), "GetManagedObjects"))
    return {path: each[interface] for path, each in objects.items() if interface in each}
