"""A trace replays to what the link gave, and is the same whoever recorded it and whenever."""

import io
import json
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.brush.brands import BRANDS, xiaomi
from edge_agent.brush.recording import Findings, Op, Recording, RecordingLink
from edge_agent.brush.stand_in_dates import StandInDates
from edge_agent.errors import BondError, RadioError
from edge_agent.files.trace import decode_trace
from edge_agent.files.trace_writer import TraceWriter
from tests.helpers import MINE, NEIGHBOURS
from tests.rig.fast import Air, run_fast
from tests.rig.handles import Oclean, OralB, Sonicare, xiaomi_event

MOMENTS = datetime(2026, 5, 17, 7, 41, 9, tzinfo=UTC), datetime(2027, 11, 3, 22, 5, 50, tzinfo=UTC)


def with_faults(kind, **faults):
    def make(now, address):
        vars(handle := kind(now, address=address)).update(faults)
        return handle

    return make


def oral_b_with_a_serial_number(now, address):
    handle = OralB(now, address=address)
    handle.bad_replies = {1: [b"\xff\2" + address.encode() + b"\0"]}
    return handle


def oclean_with_news(now, address):
    handle = Oclean(now, address, zone=UTC)
    handle.news = [b"\x5a\0" + bytes(datetime.fromtimestamp(now(), UTC).timetuple()[1:6])]
    return handle


OCLEAN = partial(Oclean, zone=UTC)
HANDLES = {
    **{f"oral-b {n}": partial(OralB, protocol=n) for n in (1, 3, 7, 8)},
    "oral-b, dropped": with_faults(OralB, drops_after=14),
    "oral-b, another reply": oral_b_with_a_serial_number,
    "sonicare": Sonicare,
    "sonicare kids": partial(Sonicare, kids=True),
    "sonicare, stalled": with_faults(Sonicare, stalls=1),
    **{f"oclean {it}": partial(OCLEAN, model=it) for it in ("X", "X Pro Elite", "Z1")},
    **{f"oclean, lost {n}": with_faults(OCLEAN, loses_packet=n) for n in (1, 2, 3, 5, 8)},
    "oclean, news": oclean_with_news,
}


def record(make, moment, address):
    """The trace of one link, and what the link really gave."""
    now = moment.timestamp()
    handle = make(lambda: now, address=address)
    handle.set_clock(int(now))  # so that its bytes hold the real date
    for number, hours in enumerate((50, 37, 26, 13, 2)):
        handle.remember(now - hours * 3600, 100 + number)
    brand, payload = BRANDS[handle.brand], handle.payload() or b""
    recording, findings = Recording(payload), Findings(payload, lambda: 0)

    async def visit():
        with suppress(RadioError):
            async with Air().connected(handle) as real:
                await brand.greet(link := RecordingLink(real, recording))
                await brand.visit(link, findings)

    run_fast(visit())
    TraceWriter(out := io.StringIO()).add_link(address, brand, recording, now)
    return out.getvalue(), findings


def essence(findings):
    [(_, download)] = findings.downloads
    newest = download.records[0].stamp
    age_s = None if download.records[0].yearless else download.clock - newest
    records = [it._replace(stamp=it.stamp - newest) for it in download.records]
    return age_s, records, download.battery, download.whole


@pytest.mark.parametrize("name", HANDLES)
def test_a_link_replays_to_what_it_gave(name, tmp_path):
    text, real = record(HANDLES[name], MOMENTS[0], MINE)
    (trace := tmp_path / "trace.jsonl").write_text(text)
    brushings, [(_, replayed)] = decode_trace(trace)
    assert essence(replayed) == essence(real)
    assert len(brushings) == len(essence(real)[1]) > 0
    assert str(replayed.problem) == ("the link dropped" if "dropped" in name else "None")


@pytest.mark.parametrize("name", HANDLES)
def test_a_trace_depends_on_neither_the_date_nor_the_address(name):
    first, second = map(partial(record, HANDLES[name]), MOMENTS, (MINE, NEIGHBOURS))
    assert first[0] == second[0]
    assert first[1].downloads[0][1].clock != second[1].downloads[0][1].clock


def test_a_stamp_from_before_a_restart_does_not_give_the_date_away():
    clocks = [int(moment.timestamp()) for moment in MOMENTS]
    first, second = ([*map(StandInDates().move, (now, now - 60, 5, 9))] for now in clocks)
    assert first == second
    assert (first[0] - first[1], first[3] - first[2]) == (60, 4)
    assert first[3] < first[1]


@given(st.binary(min_size=6, max_size=6), st.booleans(), st.sampled_from([0x3071, 0x3079]))
def test_a_xiaomis_frame_loses_the_address_inside_it(address, finished, control):
    usual = xiaomi_event(7, finished, control=control)
    payload, anonymous = usual[:5] + address + usual[11:], BRANDS["xiaomi"].anonymous_payload
    assert anonymous(payload) == anonymous(usual)
    assert xiaomi.decode(anonymous(payload)) == xiaomi.decode(payload)


def test_a_failure_is_replayed_without_the_address(tmp_path, cli):
    recording = Recording(b"")
    error = BondError(f"{MINE} at /org/bluez/hci0/dev_{MINE.replace(':', '_')} is not paired")
    recording.failed(0, Op.CONNECT, None, b"", error)
    with (trace := tmp_path / "trace.jsonl").open("w") as out:
        TraceWriter(out).add_link(MINE, BRANDS["sonicare"], recording, 0)
    [(_, replayed)] = decode_trace(trace).links
    assert repr(replayed.problem) == "BondError('... at /org/bluez/hci0/dev_... is not paired')"
    assert "brought 0 records, then: ..." in cli._invoke(["decode", trace]).stderr


@pytest.mark.parametrize("name", ["oral-b 7", "sonicare", "oclean X"])
def test_a_trace_that_is_cut_short_or_damaged_gives_no_traceback(name, tmp_path, cli):
    lines = record(HANDLES[name], MOMENTS[0], MINE)[0].splitlines()
    trace = tmp_path / "trace.jsonl"
    trace.write_text("\n".join(lines[:6]))
    assert "the trace ends here" in cli._invoke(["decode", trace]).stderr
    trace.write_text("\n".join(lines[2:]))
    assert "must follow its link" in cli.refused("decode", trace)
    for at in range(1, len(lines), 3):
        for damage in ("", "00" * 21, "fe" * 4):
            damaged = json.dumps(json.loads(lines[at]) | {"hex": damage})
            trace.write_text("\n".join([*lines[:at], damaged, *lines[at + 1 :]]))
            assert cli._invoke(["decode", trace]).exit_code in (0, 1)
