"""Calls over D-Bus. Off Linux they fail, as dbus-fast is absent."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dbus_fast.aio import MessageBus


async def connect(*, session: bool = False) -> "MessageBus":
    from dbus_fast import BusType
    from dbus_fast.aio import MessageBus

    return await MessageBus(bus_type=BusType.SESSION if session else BusType.SYSTEM).connect()


@asynccontextmanager
async def connected(*, session: bool = False) -> AsyncIterator["MessageBus"]:
    bus = await connect(session=session)
    try:
        yield bus
    finally:
        bus.disconnect()


async def call(
    bus: "MessageBus",
    to: str,
    path: str,
    interface: str,
    member: str,
    signature: str = "",
    *body: Any,
) -> list[Any]:
    from dbus_fast import DBusError, Message

    reply = await bus.call(Message(to, path, interface, member, signature=signature, body=[*body]))
    if reply.error_name:
        raise DBusError(reply.error_name, " ".join([reply.error_name, *map(str, reply.body)]))
    return reply.body
