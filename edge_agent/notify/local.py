"""Notifiers on this device: the console, a desktop, and programs. No shell ever sees the text."""

import asyncio
import os
import shutil
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from edge_agent.decide.decision import Reminder
from edge_agent.errors import DeliveryError
from edge_agent.notify.base import Notifier
from edge_agent.system.dbus import call, connected

_NAME = "org.freedesktop.Notifications"
_SERVER = _NAME, "/org/freedesktop/Notifications", _NAME
_LOW, _NORMAL = 0, 1
_UNTIL_DISMISSED = 0
_LOUD_CHANNEL = "edge-agent", "Brushing reminders", "high"
_SILENT_CHANNEL = "edge-agent-silent", "Silent brushing reminders", "low"
_MARKUP = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})  # `html` costs half a megabyte


class ConsoleNotifier(Notifier):
    name = "console"

    async def send(self, reminder: Reminder) -> None:
        bell = "\a" if sys.stdout.isatty() and not reminder.silent else ""
        print(f"{bell}{reminder.at:%H:%M} Reminder: {reminder.message}", flush=True)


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
            [abilities] = await call(bus, _SERVER, "GetCapabilities")
            body = reminder.message
            body = body.translate(_MARKUP) if "body-markup" in abilities else body
            shown = "edge-agent", int(notification_id or 0), "", reminder.title, body
            notification = *shown, list[str](), hints, _UNTIL_DISMISSED
            [number] = await call(bus, _SERVER, "Notify", "susssasa{sv}i", *notification)
        return str(number)

    async def withdraw(self, notification_id: str) -> None:
        async with connected(session=True) as bus:
            await call(bus, _SERVER, "CloseNotification", "u", int(notification_id))


class CommandNotifier(Notifier):
    name = "command"

    def __init__(self, command: Sequence[str], can_be_silent: bool = False) -> None:
        self._command = command
        self.can_be_silent = can_be_silent or "{silent}" in command

    async def send(self, reminder: Reminder) -> None:
        silent = str(int(reminder.silent))
        values = {"title": reminder.title, "message": reminder.message, "silent": silent}
        placeholders = {f"{{{name}}}": value for name, value in values.items()}
        variables = {f"EDGE_AGENT_{name.upper()}": value for name, value in values.items()}
        program, *words = self._command
        arguments = [placeholders.get(word, word) for word in words]
        await _run(program, arguments, "check notify_command", variables)


class TermuxNotifier(Notifier):
    """Android sets loudness by channel, and an app can only lower it. So each kind has its own."""

    name, can_withdraw = "termux", True
    _ADVICE = "install the Termux:API app, and run `pkg install termux-api`"

    def __init__(self, identifier: str) -> None:
        self._id = f"edge-agent-{identifier}"  # so each reminder replaces the one before

    async def send(self, reminder: Reminder) -> str:
        channel = await self._channel(reminder.silent)
        text = ["--title", reminder.title, "--content", reminder.message]
        # Whatever the channel, a lower priority would silence the one that other scripts share.
        loudness = [
            "--channel",
            channel,
            "--priority",
            "high",
            *["--sound"] * (not reminder.silent),
        ]
        await _run("termux-notification", ["--id", self._id, *text, *loudness], self._ADVICE, {})
        return self._id

    async def withdraw(self, notification_id: str) -> None:
        await _run("termux-notification-remove", [notification_id], self._ADVICE, {})

    async def _channel(self, silent: bool) -> str:
        """By the helper behind `termux-notification-channel`, which itself takes no priority."""
        if not (script := shutil.which("termux-notification")):
            raise DeliveryError(f"cannot run termux-notification; {self._ADVICE}")
        helper = Path(script).parent.parent / "libexec" / "termux-api"
        channel, name, priority = _SILENT_CHANNEL if silent else _LOUD_CHANNEL
        extras = "--es", "id", channel, "--es", "name", name, "--es", "priority", priority
        await _run(str(helper), ["NotificationChannel", *extras], self._ADVICE, {}, quietly=True)
        return channel


async def _run(
    program: str,
    arguments: Sequence[str],
    advice: str,
    variables: Mapping[str, str],
    quietly: bool = False,
) -> None:
    try:
        process = await asyncio.create_subprocess_exec(
            os.path.expanduser(program),  # noqa: PTH111, as Path would drop a leading ./
            *arguments,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.DEVNULL if quietly else None,
            env={**os.environ, **variables},
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise DeliveryError(f"cannot run {program}: {error}; {advice}") from None
    try:
        status = await process.wait()
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                if sys.platform == "win32":
                    process.kill()
                else:
                    os.killpg(process.pid, signal.SIGKILL)  # with all that it started
            await process.wait()
    if status:
        raise DeliveryError(f"{program} exited with status {status}")
