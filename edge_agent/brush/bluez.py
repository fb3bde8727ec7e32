"""What bleak leaves out on Linux: bonding unattended, links left behind, and restarts.

Elsewhere these calls fail, as dbus-fast is absent.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dbus_fast import Message
    from dbus_fast.aio import MessageBus

_BLUEZ, _DEVICE, _ADAPTER = "org.bluez", "org.bluez.Device1", "org.bluez.Adapter1"
_DBUS, _PROPERTIES = "org.freedesktop.DBus", "org.freedesktop.DBus.Properties"
_OBJECTS = "org.freedesktop.DBus.ObjectManager"
_AGENT_PATH = "/edge_agent/bonding"
_CHANGES = (
    f"sender='{_DBUS}',member='NameOwnerChanged',arg0='{_BLUEZ}'",
    f"sender='{_BLUEZ}',member='PropertiesChanged',arg0='{_ADAPTER}'",
    f"sender='{_BLUEZ}',interface='{_OBJECTS}'",
)


async def bond(device_path: str) -> str:
    """Pair, confirming for the handle, which has no screen. A stale bond is replaced."""
    from dbus_fast import Message, Variant

    def confirm(call: Message) -> Message | None:
        if call.path != _AGENT_PATH:
            return None
        if call.body[:1] in ([], [device_path]):
            return Message.new_method_return(call)
        return Message.new_error(call, "org.bluez.Error.Rejected", "not this device")

    async with _system_bus() as bus:
        device = (await _devices(bus))[device_path]
        if device.get("Paired"):
            await _call(bus, device["Adapter"], _ADAPTER, "RemoveDevice", "o", device_path)
            raise ValueError("the old bond was stale, and is now removed")
        # It is not made the default agent, so it answers only for our own request.
        bus.add_message_handler(confirm)
        agent = _AGENT_PATH, "NoInputNoOutput"
        await _call(bus, "/org/bluez", "org.bluez.AgentManager1", "RegisterAgent", "os", *agent)
        await _call(bus, device_path, _DEVICE, "Pair")
        trusted = _DEVICE, "Trusted", Variant("b", True)
        await _call(bus, device_path, _PROPERTIES, "Set", "ssv", *trusted)
        return (await _devices(bus))[device_path]["Address"]


async def disconnect(addresses: list[str]) -> None:
    async with _system_bus() as bus:
        for path, device in (await _devices(bus)).items():
            if device.get("Connected") and device["Address"] in addresses:
                await _call(bus, path, _DEVICE, "Disconnect")


async def watch(on_change: Callable[[], None]) -> Callable[[], None]:
    """Returns the function that stops watching."""

    def receive(signal: "Message") -> None:
        if signal.member == "NameOwnerChanged" or (
            len(signal.body) > 1 and any(name in signal.body[1] for name in ("Powered", _ADAPTER))
        ):
            on_change()

    bus = await _connect()
    try:
        for rule in _CHANGES:
            await _call(bus, "/org/freedesktop/DBus", _DBUS, "AddMatch", "s", rule, to=_DBUS)
    except BaseException:
        bus.disconnect()
        raise
    bus.add_message_handler(receive)
    return bus.disconnect


async def _connect() -> "MessageBus":
    from dbus_fast import BusType
    from dbus_fast.aio import MessageBus

    return await MessageBus(bus_type=BusType.SYSTEM).connect()


@asynccontextmanager
async def _system_bus() -> AsyncIterator["MessageBus"]:
    bus = await _connect()
    try:
        yield bus
    finally:
        bus.disconnect()


async def _devices(bus: "MessageBus") -> dict[str, dict[str, Any]]:
    from dbus_fast import unpack_variants

    [objects] = unpack_variants(await _call(bus, "/", _OBJECTS, "GetManagedObjects"))
    return {path: each[_DEVICE] for path, each in objects.items() if _DEVICE in each}


async def _call(
    bus: "MessageBus",
    path: str,
    interface: str,
    member: str,
    signature: str = "",
    *body: Any,
    to: str = _BLUEZ,
) -> list[Any]:
    from dbus_fast import DBusError, Message

    reply = await bus.call(Message(to, path, interface, member, signature=signature, body=[*body]))
    if reply.error_name:
        raise DBusError(reply.error_name, " ".join([reply.error_name, *map(str, reply.body)]))
    return reply.body
