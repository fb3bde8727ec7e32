"""Reads a trace, and replays it through each brand's own code. docs/brushes.md has the format."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from edge_agent.brush.brands import brand_named
from edge_agent.brush.brands.base import Brand, Frame
from edge_agent.brush.brands.oralb import OralB
from edge_agent.brush.dating import brushing_of
from edge_agent.brush.recording import Call, Findings, Op, Recording, replay
from edge_agent.errors import InputError
from edge_agent.routine.brushing import EARLIEST, LATEST, Brushing
from edge_agent.system.text import open_text

_LONGEST_S, _LONGEST_LINK_S = 2e9, 86400
# A trace has no date, so its brushings are dated from this stand-in for t = 0.
TRACE_ORIGIN = EARLIEST.replace(year=EARLIEST.year + 1)


class Entry(NamedTuple):
    """A frame or, with a `recording`, the link that began then."""

    brand: Brand
    frame: Frame
    recording: Recording | None


class Decoded(NamedTuple):
    brushings: list[Brushing]  # live ones date from `TRACE_ORIGIN`, stored ones by the brush
    links: list[tuple[Frame, Findings]]


def decode_trace(path: Path) -> Decoded:
    entries = _entries(path, timed=True)
    frames: defaultdict[Brand, list[Frame]] = defaultdict(list)
    for brand, frame, _ in (it for it in entries if it.recording is None):
        frames[brand].append(frame)
    brushings = [it for brand, own in frames.items() for it in brand.brushings_in(own)]

    links = asyncio.run(_replay_links(entries))
    heard: defaultdict[Brand, list[Frame]] = defaultdict(list)
    stored: dict[tuple[str, str], Brushing] = {}
    for brand, start, findings in links:
        heard[brand] += [start._replace(at=start.at + t, value=it) for t, it in findings.heard]
        for record in (it for _, download in findings.downloads for it in download.records):
            # Only a file that `capture` did not write has a stamp that is no date.
            stamp = min(max(record.stamp, EARLIEST.timestamp()), LATEST.timestamp() - 86400)
            stored.setdefault((start.brush, record.fingerprint), brushing_of(record, stamp))
    brushings += [it for brand, own in heard.items() for it in brand.follow(own)]
    brushings = sorted([*brushings, *stored.values()], key=lambda brushing: brushing.start)
    return Decoded(brushings, [(start, findings) for _, start, findings in links])


def explain_trace(path: Path) -> Iterator[dict[str, Any]]:
    """Each frame that a brush sent, with its fields."""
    for brand, frame, recording in _entries(path, timed=False):
        calls = recording.calls if recording else []
        sent = [(it.uuid, it.value) for it in calls if it.op in (Op.READ, Op.NOTIFY) and it.value]
        for uuid, value in sent if recording else [(frame.uuid, frame.value)]:
            fields = brand.fields(uuid, value)
            yield {"brand": brand.name, "uuid": uuid, "hex": value.hex(), "fields": fields}


async def _replay_links(entries: list[Entry]) -> list[tuple[Brand, Frame, Findings]]:
    return [(brand, frame, await replay(brand, it)) for brand, frame, it in entries if it]


def _entries(path: Path, *, timed: bool) -> list[Entry]:
    brand, empty = brand_named(OralB.name), True
    entries: list[Entry] = []
    with open_text(path) as lines:
        for number, text in enumerate(lines, start=1):
            if not text.strip():
                continue
            empty = False
            try:
                line = json.loads(text)
                brand = brand_named(line["brand"]) if "brand" in line else brand
                if (kind := str(line.get("kind")).lower()) == "call":
                    if not (recording := entries and entries[-1].recording):
                        raise InputError("a call must follow its link; copy the whole trace")
                    recording.calls.append(_call(line))
                elif kind != "meta":
                    entries.append(_entry(line, kind, brand, timed))
            except InputError as error:
                raise InputError(f"{path}, line {number}: {error}") from None
            except (
                ValueError,
                LookupError,
                TypeError,
                AttributeError,
                ArithmeticError,
                RecursionError,
            ):
                raise InputError(
                    f"{path}, line {number}: expected one frame a line, "
                    'like {"t": 1.5, "hex": "0631320372000700010000"}'
                ) from None
    if empty:
        raise InputError(f"{path} is empty; record a trace with `edge-agent capture`")
    return entries


def _entry(line: dict[str, Any], kind: str, brand: Brand, timed: bool) -> Entry:
    uuid = line["uuid"].lower() if kind == "gatt" else None
    t = float((line.get("t") or 0) if uuid or not timed else line["t"])
    if not -86400 < t < _LONGEST_S:
        raise ValueError(t)
    value = bytes.fromhex(line["hex"])
    frame = Frame(str(line.get("handle", 1)), TRACE_ORIGIN.timestamp() + t, uuid, value)
    if kind != "link":
        return Entry(brand, frame, None)
    if brand.broadcasts and not brand.decode(value):
        raise InputError(f"its hex is not an advertisement by {brand.title}")
    return Entry(brand, frame, Recording(value, {it.lower() for it in line["uuids"]}))


def _call(line: dict[str, Any]) -> Call:
    if not 0 <= (t := float(line["after_s"])) < _LONGEST_LINK_S:
        raise ValueError(t)
    uuid, value = line.get("uuid") and line["uuid"].lower(), bytes.fromhex(line["hex"])
    error = str(line["error"]) if line.get("error") else None
    return Call(t, Op(line["op"].lower()), uuid or None, value, error, bool(line.get("wants_bond")))
