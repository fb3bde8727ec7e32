"""Oclean's X family: stored records only, stamped with local time by the vendor's app."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from edge_agent.brush.brands.base import Advertisement, Brand, Frame, Link, Visit
from edge_agent.brush.brands.values import Layout, percent
from edge_agent.brush.dating import brushing_of
from edge_agent.brush.history import LONGEST_RECORD_S, Record, finish
from edge_agent.errors import RadioError
from edge_agent.routine.brushing import Brushing

SERVICE = "8082caa8-41a6-4021-91c6-56f9b954cc18"
STATUS, COMMAND, HISTORY = (f"5f78df94-798c-46f5-990a-855b673fbb{end}" for end in (86, 89, 90))
ASK_STATUS, ASK_HISTORY = b"\3\3", b"\3\7"
HEADER = ASK_HISTORY + b"*B#"

_RECORD = Layout(">7BH", "year month day hour minute second programme programme_s")
_BRUSHED = Layout(f">{_RECORD.size}xH", "seconds")
_COUNT_END, _RECORD_SIZE, _SCORE_AT, _BATTERY_AT = 7, 42, 33, 5
_PRO_20_PREFIX = 4
_PACKET_SIZE = 20
_CLOSE_S = 90 * 86400
_REPLY_S = 3


def parse_record(data: bytes) -> Record | None:
    """Its first nine bytes are enough, but the time brushed follows the programme's length."""
    if not (raw := _RECORD.read(data)):
        return None
    year, month, day, hour, minute, second, programme, programme_s = raw.values()
    brushed_s = _BRUSHED.read(data).get("seconds", 0)
    duration_s = brushed_s if 0 < brushed_s <= LONGEST_RECORD_S else programme_s
    with suppress(ValueError):
        stamp = datetime(2000 + year, month, day, hour, minute, second, tzinfo=UTC).timestamp()
        if year < 100 and 0 < programme_s <= LONGEST_RECORD_S:
            score = percent(data[_SCORE_AT:])
            return Record(int(stamp), 0, duration_s, raw_mode=programme, score=score)
    return None


class _Reply:
    """A header, a count, then records with no framing: after a lost packet, the rest is askew."""

    def __init__(self) -> None:
        self._packets: list[bytes] = []

    def add(self, packet: bytes) -> None:
        if packet.startswith(HEADER):
            self._packets = [packet]
        elif self._packets:
            self._packets.append(packet)

    @property
    def complete(self) -> bool:
        return sum(map(len, self._packets)) >= _COUNT_END + self._count * _RECORD_SIZE

    def records(self) -> list[Record]:
        """Newest first."""
        body = b"".join(self._packets)[_COUNT_END:]
        if not self._count:  # then it holds the start of the latest record
            latest = parse_record(body) or parse_record(body[_PRO_20_PREFIX:])
            return [latest] if latest else []
        records: list[Record] = []
        for start in range(0, min(len(body), self._count * _RECORD_SIZE), _RECORD_SIZE):
            record = parse_record(body[start : start + _RECORD_SIZE])
            if not record or not (self.complete or self._looks_aligned(record, start, records)):
                break
            records.append(record)
        if records and not self.complete:  # its score lies beyond where the loss may have been
            records[-1] = records[-1]._replace(score=None)
        return sorted(records, key=lambda record: record.stamp, reverse=True)

    @property
    def sound(self) -> bool:
        return self.complete and len(self.records()) >= self._count

    def _looks_aligned(self, record: Record, start: int, earlier: list[Record]) -> bool:
        """Other bytes can pass for a date, but seldom for one close to its neighbour's."""
        split = (_COUNT_END + start) % _PACKET_SIZE > _PACKET_SIZE - _BRUSHED.size
        return not split and all(abs(record.stamp - it.stamp) < _CLOSE_S for it in earlier[-1:])

    @property
    def _count(self) -> int:
        return int.from_bytes(self._packets[0][len(HEADER) : _COUNT_END]) if self._packets else 0


class Oclean(Brand):
    name, title = "oclean", "Oclean"
    connects = True

    def payload(self, advertisement: Advertisement) -> bytes | None:
        named = (advertisement.local_name or "").lower().startswith("oclean")
        return b"" if named or SERVICE in advertisement.service_uuids else None

    async def greet(self, link: Link) -> None:
        if not (link.has(COMMAND) and link.has(HISTORY)):
            raise RadioError("this Oclean is not of the X family, the only one that is supported")

    async def visit(self, link: Link, visit: Visit) -> None:
        for uuid in filter(link.has, (HISTORY, STATUS)):
            await link.subscribe(uuid)
        reply = _Reply()
        with visit.download(clock=None) as download:
            await link.write(COMMAND, ASK_STATUS)
            if (notified := await link.notification(_REPLY_S)) and notified[1][:2] == ASK_STATUS:
                download.battery = percent(notified[1][_BATTERY_AT:])
            await link.write(COMMAND, ASK_HISTORY)
            try:
                while not reply.complete and (notified := await link.notification(_REPLY_S)):
                    if notified[0] == HISTORY:
                        reply.add(notified[1])
            finally:
                download.records = reply.records()
            if reply.sound:
                held = [record.fingerprint for record in download.records]
                finish(download, continuous=download.cursor.mark in held)

    def fields(self, uuid: str | None, value: bytes) -> dict[str, Any]:
        reply = _Reply()
        reply.add(value)
        record = next(iter(reply.records()), None) or parse_record(value)
        return record._asdict() if record else {}

    def brushings_in(self, frames: Iterable[Frame]) -> list[Brushing]:
        replies = [_Reply()]
        for packet in (frame.value for frame in frames if frame.uuid == HISTORY):
            replies += [_Reply()] * packet.startswith(HEADER)
            replies[-1].add(packet)
        first_seen = {it.stamp: it for reply in reversed(replies) for it in reply.records()}
        return [brushing_of(record, stamp) for stamp, record in first_seen.items()]
