"""Which adapter to use. A bond belongs to one, and bleak would pick any of them by chance."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from edge_agent.errors import RadioError

SYSFS = Path("/sys/class")


class Adapter(NamedTuple):
    name: str  # such as hci0, which may change from one boot to the next
    address: str
    is_on: bool

    @property
    def is_usb(self) -> bool:
        parents = (SYSFS / "bluetooth" / self.name).resolve().parts
        return any(part.startswith("usb") for part in parents)

    def __str__(self) -> str:
        return f"{self.name} ({self.address}{', USB' * self.is_usb}{', off' * (not self.is_on)})"


def choose(adapters: Sequence[Adapter], wanted: str | None) -> Adapter:
    """With none wanted, a USB adapter comes first: it was plugged in to be used."""
    if not adapters:
        raise RadioError("there is no adapter; plug in a Bluetooth Low Energy adapter")
    if not (fitting := [it for it in adapters if wanted in (None, it.name, it.address)]):
        raise RadioError(
            f"the adapter {wanted} is not here; plug it in, or choose one of "
            f"{', '.join(map(str, adapters))} with `edge-agent pair --adapter NAME`"
        )
    adapter = min(fitting, key=lambda it: (not it.is_on, not it.is_usb, it.address))
    if not adapter.is_on:
        remedy = dict(blocks()).get(adapter.name)
        raise RadioError(
            remedy
            or f"{adapter.name} is off; run `sudo rfkill unblock bluetooth`, then "
            "`bluetoothctl power on`"
        )
    return adapter


def blocks() -> Iterator[tuple[str, str]]:
    """Each adapter that rfkill keeps off, with the remedy. Pi OS blocks a new USB adapter."""
    for switch in sorted(SYSFS.glob("rfkill/*")):
        with suppress(OSError):
            kind, name, soft, hard = (
                (switch / part).read_text().strip() for part in ("type", "name", "soft", "hard")
            )
            if kind == "bluetooth" and hard == "1":
                yield name, f"{name} is blocked by a switch or the firmware (rfkill); turn that on"
            elif kind == "bluetooth" and soft == "1":
                yield name, f"{name} is blocked by rfkill; run `sudo rfkill unblock bluetooth`"
