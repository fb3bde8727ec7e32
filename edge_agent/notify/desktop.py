"""A Linux desktop's notifications."""

from edge_agent.decide.decision import Reminder
from edge_agent.notify.base import Notifier
from edge_agent.system.dbus import call, connected

_NAME = "org.freedesktop.Notifications"
_SERVER = _NAME, "/org/freedesktop/Notifications", _NAME
_LOW, _NORMAL = 0, 1
_UNTIL_DISMISSED = 0
_MARKUP = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})  # `html` costs half a megabyte


class DesktopNotifier(Notifier):
    name, can_withdraw = "desktop", True

    async def send(self, reminder: Reminder) -> str:
        return await self.replace(None, reminder)

    async def replace(self, notification_id: str | None, reminder: Reminder) -> str:
        from dbus_fast import Variant

        hints = {
            "urgency": Variant("y", _LOW if reminder.silent else _NORMAL),
            "suppress-sound": Variant("b", reminder.silent),
        }
        async with connected(session=True) as bus:
            [abilities] = await call(bus, *_SERVER, "GetCapabilities")
            body = reminder.message
            body = body.translate(_MARKUP) if "body-markup" in abilities else body
            shown = "edge-agent", int(notification_id or 0), "", reminder.title, body
            notification = *shown, list[str](), hints, _UNTIL_DISMISSED
            [number] = await call(bus, *_SERVER, "Notify", "susssasa{sv}i", *notification)
        return str(number)

    async def withdraw(self, notification_id: str) -> None:
        async with connected(session=True) as bus:
            await call(bus, *_SERVER, "CloseNotification", "u", int(notification_id))
