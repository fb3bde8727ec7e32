"""Notifiers that run a program: the user's own, and Termux's. No shell ever sees the text."""

import asyncio
import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress

from edge_agent.decide.decision import Reminder
from edge_agent.errors import DeliveryError
from edge_agent.notify.base import Notifier


class CommandNotifier(Notifier):
    name = "command"

    def __init__(self, command: Sequence[str], can_be_silent: bool = False) -> None:
        self._command = command
        self.can_be_silent = can_be_silent or "{silent}" in command

    async def send(self, reminder: Reminder) -> None:
        values = {
            "title": reminder.title,
            "message": reminder.message,
            "silent": str(int(reminder.silent)),
        }
        placeholders = {f"{{{name}}}": value for name, value in values.items()}
        variables = {f"EDGE_AGENT_{name.upper()}": value for name, value in values.items()}
        program, *words = self._command
        arguments = [placeholders.get(word, word) for word in words]
        await _run(program, arguments, "check notify_command", variables)


class TermuxNotifier(Notifier):
    name, can_withdraw = "termux", True
    _ADVICE = "install the Termux:API app, and run `pkg install termux-api`"

    def __init__(self, identifier: str) -> None:
        self._id = f"edge-agent-{identifier}"  # so each reminder replaces the one before

    async def send(self, reminder: Reminder) -> str:
        loudness = ["--priority", "low"] if reminder.silent else ["--priority", "high", "--sound"]
        text = ["--title", reminder.title, "--content", reminder.message]
        await _run("termux-notification", ["--id", self._id, *text, *loudness], self._ADVICE, {})
        return self._id

    async def withdraw(self, notification_id: str) -> None:
        await _run("termux-notification-remove", [notification_id], self._ADVICE, {})


async def _run(
    program: str, arguments: Sequence[str], advice: str, variables: Mapping[str, str]
) -> None:
    try:
        process = await asyncio.create_subprocess_exec(
            os.path.expanduser(program),  # noqa: PTH111, as Path would drop a leading ./
            *arguments,
            stdin=asyncio.subprocess.DEVNULL,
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
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
    if status:
        raise DeliveryError(f"{program} exited with status {status}")
