"""Toothbrushing events from an Apple Health export, read as a stream."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, tzinfo
from pathlib import Path
from typing import IO
from xml.parsers import expat

from edge_agent.errors import InputError
from edge_agent.files.timestamps import parse_timestamp
from edge_agent.routine.brushing import LONGEST_S, Brushing

LARGEST_GB = 20
_TYPE = "HKCategoryTypeIdentifierToothbrushingEvent"
_ROOT, _HEAD_BYTES = b"<HealthData", 100_000


def read_apple_health(path: Path, zone: tzinfo, most: int) -> list[Brushing]:
    """`export.zip`, or the `export.xml` in it. Its offsets are the exporter's, so `zone` rules."""
    brushings: list[Brushing] = []

    def element(name: str, fields: dict[str, str]) -> None:
        if fields.get("type") == _TYPE and name == "Record":
            brushings.append(_brushing(fields, zone))
            if len(brushings) > most:
                raise InputError(f"it is over the limit of {most:,} brushings")

    parser = expat.ParserCreate()
    parser.StartElementHandler = element
    try:
        with _opened(path) as data:
            # Some versions of iOS write a broken DTD. Without one, no entity can expand either.
            if (start := (head := data.read(_HEAD_BYTES)).find(_ROOT)) < 0:
                raise InputError("it is no Apple Health export; give export.zip or export.xml")
            parser.Parse(head[start:])
            while chunk := data.read(1 << 20):
                parser.Parse(chunk)
            parser.Parse(b"", True)
    except (expat.ExpatError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{path} is damaged or cut short ({error}); export it again") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if not brushings:
        raise InputError(f"{path} holds no toothbrushing; let the brush's app write to Health")
    return brushings


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    if path.suffix.lower() != ".zip":
        _check_size(path.stat().st_size)
        with path.open("rb") as data:
            yield data
        return
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():  # its name follows the phone's language
            if member.filename.lower().endswith(".xml"):
                with archive.open(member) as data:
                    if _ROOT in data.read(_HEAD_BYTES):
                        _check_size(member.file_size)
                        data.seek(0)
                        yield data
                        return
    yield io.BytesIO()


def _check_size(size: int) -> None:
    if size > LARGEST_GB * 10**9:
        raise InputError(f"it is over the limit of {LARGEST_GB} GB")


def _brushing(fields: dict[str, str], zone: tzinfo) -> Brushing:
    start, stop = (_time(fields.get(name, ""), zone) for name in ("startDate", "endDate"))
    seconds = stop.timestamp() - start.timestamp()
    return Brushing(start, seconds if 0 < seconds <= LONGEST_S else None)


def _time(text: str, zone: tzinfo) -> datetime:
    try:
        time = parse_timestamp(text, None)
    except ValueError as error:
        raise InputError(f"a brushing's time {text[:60]!r} {error}") from None
    return time.astimezone(zone) if time.tzinfo else time.replace(tzinfo=zone)
