"""Every brand's decoders, against captured bytes and against any bytes at all."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.brush.brands import BRANDS, oclean, oralb, sonicare, xiaomi
from edge_agent.brush.brands.base import Frame
from edge_agent.brush.history import Blank, Record
from tests.helpers import real_data
from tests.rig.handles import xiaomi_event

T0 = 1_800_000_000
# Each name that a source uses, read from our fields.
MEANINGS = {
    "timestamp": lambda it: it["stamp"],
    "session_id": lambda it: it["number"],
    "high_pressure_s": lambda it: it["high_pressure"] / 10,
    "low_pressure_s": lambda it: it["low_pressure"] / 10,
    "avg_pressure_mN": lambda it: it["mean_force_dn"] * 100,
    "max_pressure_mN": lambda it: it["peak_force_dn"] * 100,
    "not_a_session": lambda it: not it,
    "seconds_since_2000": lambda it: it["clock"],
    "date": lambda it: f"mid-{2000 + int(it['clock'] / 31_557_600)}",
    "state": lambda it: ["low", "normal", "high"][it["pressure_level"]],
    "seconds": lambda it: it["minutes"] * 60 + it["seconds"],
    "days_left": lambda it: it["head_days_left"],
    "seconds_left": lambda it: it["head_seconds_left"],
    "routine_id": lambda it: it["routine"],
    "value": lambda it: next(iter(it.values())),
    "local_time": lambda it: f"{datetime.fromtimestamp(it['stamp'], UTC):%FT%T}",
    "scheme": lambda it: it["raw_mode"],
    "brushing": lambda it: it["running"],
}
# For these two an Oclean's source gave the programme's length, which it has since corrected.
STOPPED_EARLY = {
    time: {"duration_s": 11} for time in ("2026-02-22T01:45:39", "2026-03-18T13:33:09")
}
# An X Pro 20's repeated record ends before the time brushed.
STOPPED_EARLY |= {
    time: {"duration_s": None}
    for time in ("2026-03-09T07:57:38", "2026-04-16T22:37:22", "2026-04-15T23:41:32")
}


def test_every_captured_record_decodes_as_its_source_says(cli):
    path = real_data("ble/captures.jsonl")
    captures = map(json.loads, path.read_text().splitlines())
    checked = 0
    for capture, frame in zip(captures, cli.json("decode", path, "--frames"), strict=True):
        if capture["uuid"]:  # Oral-B's advertisements have a test of their own
            said = capture.get("derived", {}) | capture["expected"]
            for name, value in (said | STOPPED_EARLY.get(said.get("local_time"), {})).items():
                fields = frame["fields"]
                assert (MEANINGS[name](fields) if name in MEANINGS else fields[name]) == value, (
                    capture
                )
            checked += 1
    assert checked >= 51


def test_every_captured_history_record_is_taken_as_a_brushing():
    captures = map(json.loads, real_data("ble/captures.jsonl").read_text().splitlines())
    for capture in (it for it in captures if it.get("history") and it["brand"] != "oclean"):
        data, said = bytes.fromhex(capture["hex"]), capture.get("derived", {}) | capture["expected"]
        if capture["brand"] == "oral-b":
            record = oralb.parse_record(data, capture["protocol"])
        else:
            record = sonicare.parse_record(data[capture["note"].startswith("notified") :])
        assert record[:3] == (said["timestamp"], said["session_id"], said["duration_s"])


def test_the_captured_sonicare_and_oclean_traces_decode(cli):
    [live] = cli.json("decode", real_data("ble/traces/sonicare-hx6340-complete.jsonl"))
    assert (live["duration_s"], live["end_seen"]) == (120, True)
    [stored] = cli.json("decode", real_data("ble/traces/oclean-history-transfer.jsonl"))
    expected = {"local_time": "2026-03-11T20:02:23", "duration_s": 120, "score": 91, "raw_mode": 0}
    assert stored.items() >= expected.items()


PREFIXES = [
    b"",
    oclean.HEADER + b"\0\0",
    oclean.HEADER + b"\0\2",
    xiaomi_event(1)[:5],
    xiaomi_event(1)[:14],
]
VALUES = st.builds(bytes.__add__, st.sampled_from(PREFIXES), st.binary(max_size=50))
UUIDS = [None, oralb.REPLY, sonicare.DATA, sonicare.MODE, oclean.HISTORY]
UUIDS += [uuid for brand in BRANDS.values() for uuid in brand.layouts]


@pytest.mark.parametrize("brand", BRANDS.values(), ids=BRANDS)
@given(st.lists(st.tuples(st.sampled_from(UUIDS), VALUES), max_size=20))
def test_no_bytes_crash_a_decoder(brand, lines):
    frames = [Frame("1", T0 + 9 * n, *line) for n, line in enumerate(lines)]
    assert all(isinstance(brand.fields(*line), dict) for line in lines)
    assert all(each.start.year < 2100 for each in brand.brushings_in(frames))


@given(st.binary(max_size=45) | st.binary(min_size=16, max_size=23), st.integers(0, 255))
def test_any_reply_is_a_believable_record_or_none(reply, protocol):
    for parsed in (
        oralb.parse_record(reply, protocol),
        sonicare.parse_record(reply),
        oclean.parse_record(reply),
    ):
        assert parsed in (None, *Blank) or (
            isinstance(parsed, Record) and (parsed.duration_s or 0) <= 3600
        )


def events(*story, last=None):
    follower, reports = BRANDS["xiaomi"].follower("x", last), []
    for t, *event in story:
        reports += follower.feed(xiaomi.decode(xiaomi_event(*event)), T0 + t)
    return list({each.start: each for each in reports + follower.flush(T0 + 9e4)}.values())


@pytest.mark.parametrize(
    ("story", "durations"),
    [
        ([(0, 1), (3, 1), (120, 2, True), (125, 1), (130, 3, True)], [120]),
        ([(0, 1)], [None]),
        ([(120, 2, True)], [None]),
        ([(0, 1), (2, 2, True)], []),
        ([(0, 1), (4e4, 3), (40100, 4, True)], [None, 100]),
    ],
)
def test_a_xiaomis_events_may_be_repeated_or_lost(story, durations):
    assert [each.duration_s for each in events(*story)] == durations


def test_a_xiaomi_event_repeated_after_a_restart_is_not_a_new_brushing():
    [last] = events((0, 1), (120, 2, True))
    assert events((5000, 2, True), last=last) == []


def test_an_encrypted_xiaomi_frame_is_declined():
    assert xiaomi.decode(xiaomi_event(1, control=0x3079)) is None
