"""Turns the Bluetooth stack's errors into their causes and remedies."""

import re
from typing import TypeAlias

from edge_agent.errors import BondError, RadioError, one_line

Remedies: TypeAlias = dict[str, str]  # the first whose pattern is in the error applies

SCANNING = {
    "accessdenied|denied_by": "join the bluetooth group: `sudo usermod -aG bluetooth $USER`",
    "serviceunknown": "BlueZ is not running: `sudo systemctl enable --now bluetooth`",
    "filenotfound|connectionrefused": "there is no system D-Bus; install bluez and start it",
    "powered_off|notready": "run `sudo rfkill unblock bluetooth`, then `bluetoothctl power on`",
    "inprogress|timeout": "the adapter needs a power cycle: `bluetoothctl power off`, then `on`",
    "": "check that the bluetooth service runs and the adapter is on",
}
LINKING = {
    "abort-by-local": "Wi-Fi may be disturbing Bluetooth; use Ethernet or a USB adapter",
    "timeout": "move this device closer to the brush or, if Wi-Fi disturbs a Pi's Bluetooth, "
    "use Ethernet or a USB adapter",
    "": "the brush's app or charger may hold its only connection",
}
BONDING = {
    "authentication|notpermitted|rejected": "a phone may own the brush's only bond: unpair it in "
    "the vendor's app and in the phone's Bluetooth settings, then try again",
    "timeout": "this adapter never finishes pairing; try another",
    "": "wake the brush, and run `pair` again",
}
_NO_BOND = "insufficient.(authentication|encryption)|not paired|notauthorized|key.missing"


def failure(problem: str, error: Exception, remedies: Remedies) -> RadioError:
    signs = f"{error!r} {error}".lower()
    if remedies is LINKING and re.search(_NO_BOND, signs):
        return BondError(one_line(error))
    remedy = next(remedy for pattern, remedy in remedies.items() if re.search(pattern, signs))
    return RadioError(f"{problem} ({one_line(error)}); {remedy}")
