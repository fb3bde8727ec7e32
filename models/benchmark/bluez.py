"""A private D-Bus. Run as a program, it puts an idle Bluetooth adapter on one, until stopped."""

import asyncio
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dbus_fast import Message, MessageType, Variant
from dbus_fast.aio import MessageBus

ADAPTER = "/org/bluez/hci0"
_CONFIG = """<busconfig><listen>unix:path={}/bus</listen><auth>EXTERNAL</auth>
<policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/>
</policy></busconfig>"""


@contextmanager
def private_bus() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        (config := Path(folder, "bus.conf")).write_text(_CONFIG.format(folder))
        command = ["dbus-daemon", f"--config-file={config}", "--print-address", "--nofork"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as daemon:
            try:
                yield daemon.stdout.readline().strip() if daemon.stdout else ""
            finally:
                daemon.terminate()


def _answer(call: Message) -> Message | None:
    adapter = {"Powered": Variant("b", True), "Roles": Variant("as", ["central"])}
    if call.member == "GetManagedObjects":
        objects = {ADAPTER: {"org.bluez.Adapter1": adapter}}
        return Message.new_method_return(call, "a{oa{sa{sv}}}", [objects])
    return Message.new_method_return(call) if call.message_type is MessageType.METHOD_CALL else None


async def _serve(address: str) -> None:
    bus = await MessageBus(address).connect()
    bus.add_message_handler(_answer)
    await bus.request_name("org.bluez")
    print(address, flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with private_bus() as address:
        asyncio.run(_serve(address))
