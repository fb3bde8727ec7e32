"""An Oclean's dates and records, and the stream of packets that carries them."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from edge_agent.brush.brands.values import Layout, blanked, percent
from edge_agent.brush.dating import with_year
from edge_agent.brush.history import LONGEST_RECORD_S, Record
from edge_agent.brush.stand_in_dates import YEAR_S, StandInDates

HEADER = b"\3\7*B#"
DATE = Layout("6B", "year month day hour minute second")
_RECORD = Layout(f">{DATE.size}xBH", "programme programme_s")
_BRUSHED = Layout(f">{_RECORD.size}xH", "seconds")
_COUNT_END, _RECORD_SIZE, _ZONE_AT, _SCORE_AT = 7, 42, 17, 33
_PRO_20_PREFIX = 4
_PACKET_SIZE = 20
_CLOSE_S = 90 * 86400


def parse_date(data: bytes) -> int | None:
    """Local time, in seconds since 1970."""
    with suppress(ValueError):
        year, month, day, hour, minute, second = DATE.read(data).values()
        if year < 100:
            return int(datetime(2000 + year, month, day, hour, minute, second, 0, UTC).timestamp())
    return None


def anonymous_date(data: bytes, dates: StandInDates) -> bytes:
    if (stamp := parse_date(data)) is None:
        return blanked(data[: DATE.size])
    if not data[0] and dates.first:
        stamp = with_year(stamp, dates.first + YEAR_S // 2)
    year, *rest = datetime.fromtimestamp(dates.move(stamp), UTC).timetuple()[: DATE.size]
    return bytes([year - 2000 if data[0] else 0, *rest])


def parse_record(data: bytes) -> Record | None:
    """Its first nine bytes are enough, but the time brushed follows the programme's length."""
    raw, stamp = _RECORD.read(data), parse_date(data)
    if not raw or stamp is None or not 0 < raw["programme_s"] <= LONGEST_RECORD_S:
        return None
    brushed_s = _BRUSHED.read(data).get("seconds", 0)
    duration_s = brushed_s if 0 < brushed_s <= LONGEST_RECORD_S else None
    score, yearless = percent(data[_SCORE_AT:]), not data[0]  # as an X Pro Elite's are
    return Record(stamp, 0, duration_s, raw_mode=raw["programme"], score=score, yearless=yearless)


class Reply:
    """A header, a count, then records with no framing: after a lost packet, the rest is askew."""

    def __init__(self) -> None:
        self._data = b""

    def add(self, packet: bytes) -> None:
        if packet.startswith(HEADER):
            self._data = packet
        elif self._data:
            self._data += packet

    @property
    def complete(self) -> bool:
        return len(self._data) >= _COUNT_END + self._count * _RECORD_SIZE

    @property
    def sound(self) -> bool:
        return self.complete and len(self.records()) >= self._count

    def records(self) -> list[Record]:
        """Newest first."""
        records = [record for _, record in self._located()]
        if records and not self.complete:  # its score lies beyond where the loss may have been
            records[-1] = records[-1]._replace(score=None)
        return sorted(records, key=lambda record: record.stamp, reverse=True)

    def anonymous(self, dates: StandInDates) -> bytes:
        """All its bytes, of which only those that are known to be no date are kept."""
        data, located = self._data, list(self._located())
        kept = bytearray(blanked(data, _COUNT_END))
        for at, _ in located:
            is_whole = self.sound or at != located[-1][0]
            record = data[at : at + (_SCORE_AT + 1 if is_whole else _BRUSHED.size)]
            kept[at : at + len(record)] = anonymous_date(record, dates) + record[DATE.size :]
            if len(record) > _ZONE_AT:
                kept[at + _ZONE_AT] = 0
        return bytes(kept)

    def _located(self) -> Iterator[tuple[int, Record]]:
        data, earlier = self._data, None
        if not self._count:  # then it holds the start of the latest record
            for at in (_COUNT_END, _COUNT_END + _PRO_20_PREFIX):
                if record := parse_record(data[at:]):
                    yield at, record
                    return
        for at in range(_COUNT_END, _COUNT_END + self._count * _RECORD_SIZE, _RECORD_SIZE):
            record = parse_record(data[at : at + _RECORD_SIZE])
            if not record or not (self.complete or _looks_aligned(record, at, earlier)):
                return
            yield at, (earlier := record)

    @property
    def _count(self) -> int:
        return int.from_bytes(self._data[len(HEADER) : _COUNT_END])


def _looks_aligned(record: Record, at: int, earlier: Record | None) -> bool:
    """Other bytes can pass for a date, but seldom for one close to its neighbour's."""
    split = at % _PACKET_SIZE > _PACKET_SIZE - _BRUSHED.size
    return not split and (earlier is None or abs(record.stamp - earlier.stamp) < _CLOSE_S)
