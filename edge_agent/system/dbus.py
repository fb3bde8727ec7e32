"""Calls over D-Bus. Off Linux they fail, as dbus-fast is absent."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dbus_fast.aio import MessageBus


@asynccontextmanager
async def connected(*, session: bool = False) -> AsyncIterator["MessageBus"]:
    from dbus_fast import BusType
    from dbus_fast.aio import MessageBus

    bus = await MessageBus(bus_type=BusType.SESSION if session else BusType.SYSTEM).connect()
    try:
        yield bus
    finally:
        bus.disconnect()


async def call(
    bus: "MessageBus", target: tuple[str, str, str], member: str, signature: str = "", *body: Any
) -> list[Any]:
    """`target` is a bus name, an object's path and an interface."""
    from dbus_fast import DBusError, Message

    reply = await bus.call(Message(*target, member, signature=signature, body=[*body]))
    if reply.error_name:
        raise DBusError(reply.error_name, " ".join([reply.error_name, *map(str, reply.body)]))
    return reply.body
