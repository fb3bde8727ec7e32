"""Oclean's X family and Z1: stored records only, stamped with local time by the vendor's app."""

from collections.abc import Iterable, Sequence
from io import BytesIO
from typing import Any

from edge_agent.brush.brands.base import (
    Advertisement,
    Brand,
    Frame,
    Link,
    Received,
    UnsupportedBrushError,
    Visit,
)
from edge_agent.brush.brands.oclean_records import (
    DATE,
    HEADER,
    Reply,
    anonymous_date,
    parse_date,
    parse_record,
)
from edge_agent.brush.brands.values import blanked, percent
from edge_agent.brush.dating import brushing_of
from edge_agent.brush.history import finish
from edge_agent.brush.stand_in_dates import StandInDates
from edge_agent.routine.brushing import Brushing

SERVICE = "8082caa8-41a6-4021-91c6-56f9b954cc18"
STATUS, COMMAND, HISTORY = (f"5f78df94-798c-46f5-990a-855b673fbb{end}" for end in (86, 89, 90))
OTHER_COMMAND = "9d84b9a3-000c-49d8-9183-855b673fbb85"  # a Z1 takes all but ASK_HISTORY here
ASK_STATUS, ASK_SETTINGS, ASK_HISTORY = b"\3\3", b"\3\2\1", b"\3\7"

_KIND = 2  # each packet of an answer starts with this much of its question
_BATTERY_AT, _CLOCK_AT = 3, 18  # in the answers, without those bytes
_REPLY_S = 3


class Oclean(Brand):
    name, title = "oclean", "Oclean"
    connects = True

    def payload(self, advertisement: Advertisement) -> bytes | None:
        named = (advertisement.local_name or "").lower().startswith("oclean")
        return b"" if named or SERVICE in advertisement.service_uuids else None

    async def greet(self, link: Link) -> None:
        if not (link.has(COMMAND) and link.has(HISTORY)):
            raise UnsupportedBrushError("of Ocleans, only the X family and the Z1 are supported")

    async def visit(self, link: Link, visit: Visit) -> None:
        for uuid in filter(link.has, (HISTORY, STATUS)):
            await link.subscribe(uuid)
        status = await _ask(link, ASK_STATUS, _BATTERY_AT + 1)
        settings = await _ask(link, ASK_SETTINGS, _CLOCK_AT + DATE.size)
        reply = Reply()
        with visit.download(parse_date(settings[_CLOCK_AT:])) as download:
            download.battery = percent(status[_BATTERY_AT:])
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
        reply = Reply()
        reply.add(value)
        record = next(iter(reply.records()), None) or parse_record(value)
        return record._asdict() if record else {}

    def brushings_in(self, frames: Iterable[Frame]) -> list[Brushing]:
        replies = _replies(frame.value for frame in frames if frame.uuid == HISTORY)
        first_seen = {it.stamp: it for reply in reversed(replies) for it in reply.records()}
        return [brushing_of(record, stamp) for stamp, record in first_seen.items()]

    def anonymous_link(
        self, payload: bytes, received: Sequence[Received], dates: StandInDates
    ) -> list[bytes]:
        """Answers are joined, made anonymous, and cut into the same packets again."""
        values = [it.value for it in received]
        kept = [blanked(it.value, _KIND * (it.uuid == STATUS)) for it in received]
        began = (n for n, it in enumerate(received) if it.value.startswith(HEADER))
        start = next((n for n in began if received[n].uuid == HISTORY), len(received))
        stream = [n for n in range(start, len(received)) if received[n].uuid == HISTORY]
        settings = b""
        for n, value in enumerate(values[:start]):
            if value.startswith(ASK_STATUS):
                kept[n] = blanked(value, _KIND + _BATTERY_AT + 1)
            elif value.startswith(ASK_SETTINGS[:_KIND]):
                kept[n], at = blanked(value, _KIND), _KIND + _CLOCK_AT - len(settings)
                settings += value[_KIND:]
                if _KIND <= at <= len(value) - DATE.size:
                    clock = anonymous_date(value[at:], dates)
                    kept[n] = kept[n][:at] + clock + kept[n][at + DATE.size :]
        replies = _replies(values[n] for n in stream)
        joined = BytesIO(b"".join(reply.anonymous(dates) for reply in replies))
        for n in stream:
            kept[n] = joined.read(len(values[n]))
        return kept


async def _ask(link: Link, question: bytes, size: int) -> bytes:
    """Less than `size` if the brush does not answer. It also sends news that nobody asked for."""
    answer = b""
    for uuid in filter(link.has, (COMMAND, OTHER_COMMAND)):
        await link.write(uuid, question)
        until_s = link.elapsed_s + _REPLY_S
        while len(answer) < size and (
            notified := await link.notification(until_s - link.elapsed_s)
        ):
            if notified[1].startswith(question[:_KIND]):
                answer += notified[1][_KIND:]
        if answer:
            break
    return answer


def _replies(packets: Iterable[bytes]) -> list[Reply]:
    replies = [Reply()]
    for packet in packets:
        replies += [Reply()] * packet.startswith(HEADER)
        replies[-1].add(packet)
    return replies
