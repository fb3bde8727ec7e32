"""Oral-B advertisements, protocols 1 to 8. The layout is community reverse engineering."""

from typing import NamedTuple

COMPANY_ID = 0x00DC
_LENGTHS = (9, 11)  # the iO Sense charger sends 14 bytes under the same company id
_RUNNING = 3
_MENU = 8
_HIGH_PRESSURE = 0x80  # the flag byte's other bits vary by model
_FIRST_IO_PROTOCOL = 6

_CLASSIC_MODES = {
    0: "off",
    1: "daily",
    2: "sensitive",
    3: "massage",
    4: "whitening",
    5: "deep clean",
    6: "tongue",
    7: "turbo",
}
_IO_MODES = {
    0: "daily",
    1: "sensitive",
    2: "gum care",
    3: "whitening",
    4: "intense",
    5: "super sensitive",
    6: "tongue",
    7: "off",
    8: "settings",
    9: "off",
    11: "smart adapt",
    12: "gentle white",
}


class Reading(NamedTuple):
    protocol: int
    model_id: int  # shared by several retail models, so it names none
    state: int
    timer_s: int
    high_pressure: bool
    raw_mode: int

    @property
    def running(self) -> bool:
        return self.state == _RUNNING

    @property
    def stopped(self) -> bool:
        """The menu is neither: some handles stay in it through a short run."""
        return self.state not in (_RUNNING, _MENU)

    @property
    def mode(self) -> str:
        modes = _IO_MODES if self.protocol >= _FIRST_IO_PROTOCOL else _CLASSIC_MODES
        return modes.get(self.raw_mode, "unknown")


def decode(payload: bytes) -> Reading | None:
    """Read the manufacturer data that follows the company id. None if it is not a brush's."""
    if len(payload) not in _LENGTHS:
        return None
    protocol, model_id, _firmware, state, flags, minutes, seconds, mode = payload[:8]
    high_pressure = bool(flags & _HIGH_PRESSURE)
    return Reading(protocol, model_id, state, minutes * 60 + seconds, high_pressure, mode)
