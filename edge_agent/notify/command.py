"""Runs the user's command for a reminder. No shell ever sees the text."""

import asyncio
import os
import signal
from collections.abc import Sequence
from contextlib import suppress

from edge_agent.decide.decision import Reminder
from edge_agent.errors import DeliveryError


class CommandNotifier:
    def __init__(self, command: Sequence[str], timeout_s: float = 30) -> None:
        self._command = command
        self._timeout_s = timeout_s

    async def send(self, reminder: Reminder) -> None:
        values = {
            "title": reminder.title,
            "message": reminder.message,
            "silent": str(int(reminder.silent)),
        }
        placeholders = {f"{{{name}}}": value for name, value in values.items()}
        variables = {f"EDGE_AGENT_{name.upper()}": value for name, value in values.items()}
        program = self._command[0]
        try:
            process = await asyncio.create_subprocess_exec(
                os.path.expanduser(program),  # noqa: PTH111, as Path would drop a leading ./
                *(placeholders.get(word, word) for word in self._command[1:]),
                stdin=asyncio.subprocess.DEVNULL,
                env=os.environ | variables,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise DeliveryError(f"cannot run {program}: {error}; check notify_command") from None
        try:
            status = await asyncio.wait_for(process.wait(), self._timeout_s)
        except TimeoutError:
            raise DeliveryError(f"{program} was stopped after {self._timeout_s:g} s") from None
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                await process.wait()
        if status:
            raise DeliveryError(f"{program} exited with status {status}")
