"""Which kind of system this is."""

import sys

from edge_agent.errors import RadioError


def is_plain_linux() -> bool:
    """Android calls itself Linux before Python 3.13, but has no BlueZ and no systemd."""
    return sys.platform == "linux" and not hasattr(sys, "getandroidapilevel")


def need_bluez() -> None:
    if not is_plain_linux():
        raise RadioError(
            "the command line has Bluetooth only on Linux; here, log brushings with "
            "`edge-agent add`, and send reminders with `edge-agent tick`"
        )
