"""Toothbrushing events from an Apple Health export, read as a stream."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, tzinfo
from pathlib import Path
from typing import IO

from edge_agent.errors import InputError
from edge_agent.files.reading import MOST_BRUSHINGS, Reading
from edge_agent.files.timestamps import parse_timestamp
from edge_agent.routine.brushing import LONGEST_S, Account, Brushing

LARGEST_GB = 20
_TYPE = b"HKCategoryTypeIdentifierToothbrushingEvent"
_ROOT, _END = b"<HealthData", b"</HealthData>"
_HEAD_BYTES = _TAIL_BYTES = 100_000
_COMMENT = re.compile(rb"<!--(?:[^-]|-(?!-))*+-->")
_RECORD, _TAG_END = re.compile(rb"<Record\s"), re.compile(rb">\s*<")
_FIELD = re.compile(rb"""\s(type|startDate|endDate)\s*=\s*["']([^"']*)""")


def read_apple_health(path: Path, zone: tzinfo) -> Reading:
    """`export.zip`, or the `export.xml` in it. Its offsets are the exporter's, so `zone` rules."""
    accounts: list[Account] = []
    try:
        with _opened(path) as data:
            for fields in _toothbrushing_records(data):
                accounts.append(_account(fields, zone))
                if len(accounts) > MOST_BRUSHINGS:
                    raise InputError(f"it is over the limit of {MOST_BRUSHINGS:,} brushings")
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{path} is damaged or cut short ({error}); export it again") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if not accounts:
        raise InputError(f"{path} holds no toothbrushing; let the brush's app write to Health")
    return Reading(accounts, ["the toothbrushing events of an Apple Health export"], {})


def _toothbrushing_records(data: IO[bytes]) -> Iterator[dict[bytes, bytes]]:
    """Found by searching, as iOS writes XML that a parser refuses for one flaw anywhere in it."""
    if _ROOT not in (text := data.read(_HEAD_BYTES)):
        raise InputError("it is no Apple Health export; give export.zip or export.xml")
    while True:
        chunk = data.read(1 << 20)
        text += chunk
        if b"!" in text:
            text = _COMMENT.sub(b"", text)
        if not chunk and _END not in text:
            raise EOFError(f"it does not end with {_END.decode()}")
        # A tag that begins in the tail may end in the next chunk, so it waits for that.
        tail = max(len(text) - _TAIL_BYTES, 0) if chunk else len(text)
        at = 0
        while (found := text.find(_TYPE, at)) >= 0:
            start = text.rfind(b"<", at, found)
            if start >= tail:
                break
            end = _TAG_END.search(text, found)
            at = end.start() if end else len(text)
            if start >= 0 and _RECORD.match(text, start):
                fields = dict(reversed(_FIELD.findall(text, start, at)))
                if fields.get(b"type") == _TYPE:
                    yield fields
        if not chunk:
            return
        text = text[tail:]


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


def _account(fields: dict[bytes, bytes], zone: tzinfo) -> Account:
    start = _time(fields.get(b"startDate", b""))
    stop = _time(fields[b"endDate"]) if b"endDate" in fields else start
    begun, ended = (it if it.tzinfo else it.replace(tzinfo=zone) for it in (start, stop))
    seconds = ended.timestamp() - begun.timestamp()
    brushing = Brushing(begun.astimezone(zone), seconds if 0 < seconds <= LONGEST_S else None)
    return Account(brushing, zone_assumed=not start.tzinfo)


def _time(field: bytes) -> datetime:
    try:
        return parse_timestamp(text := field.decode(errors="replace"), None)
    except ValueError as error:
        raise InputError(f"a brushing's time {text[:60]!r} {error}") from None
