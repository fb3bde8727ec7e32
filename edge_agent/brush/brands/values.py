"""Numbers in the bytes that a brush sends."""

import struct


class Layout:
    """Named fields at the start of a value, as a `struct` format."""

    def __init__(self, format: str, names: str) -> None:
        self._struct, self._names = struct.Struct(format), names.split()
        self.size = self._struct.size

    def read(self, value: bytes) -> dict[str, int]:
        """Empty if the value is too short."""
        if len(value) < self.size:
            return {}
        return dict(zip(self._names, self._struct.unpack_from(value), strict=True))


def number(value: bytes) -> int:
    return int.from_bytes(value, "little")


def percent(value: bytes) -> int | None:
    return value[0] if value and value[0] <= 100 else None


def blanked(value: bytes, kept: int = 0) -> bytes:
    """Only its length and its first `kept` bytes stay. No decoder takes the rest for a record."""
    return value[:kept].ljust(len(value), b"\xff")
