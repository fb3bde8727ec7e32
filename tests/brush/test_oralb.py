import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.brush.brands.oralb import decode
from tests.helpers import CHARGER, RUNNING, frame, real_data


@pytest.mark.parametrize("protocol", range(1, 10))
def test_every_protocol_gives_minutes_and_seconds(protocol):
    reading = decode(frame(RUNNING, 135, protocol=protocol))
    assert (reading.running, reading.timer_s) == (True, 135)


def test_a_mode_code_means_another_mode_on_an_io():
    assert decode(frame(RUNNING, 1, mode=2, protocol=4)).mode == "sensitive"
    assert decode(frame(RUNNING, 1, mode=2, protocol=6)).mode == "gum care"


def test_unlisted_codes_are_kept_raw():
    reading = decode(frame(77, 9, mode=42))
    assert (reading.stopped, reading.raw_mode, reading.mode) == (True, 42, "unknown")


@pytest.mark.parametrize(("flags", "high"), [(0x80, True), (0xFE, True), (0x7F, False)])
def test_only_the_top_bit_is_pressure(flags, high):
    assert decode(frame(RUNNING, 1, flags=flags)).high_pressure is high


def test_the_charger_is_not_a_brush():
    assert decode(CHARGER) is None


@given(st.binary(max_size=20))
def test_any_bytes_are_decoded_or_declined(payload):
    assert (decode(payload) is not None) == (len(payload) in (9, 11))


def test_every_captured_advertisement_decodes_as_its_source_says():
    spelling = {"daily clean": "daily", "whiten": "whitening", "tongue cleaning": "tongue"}
    records = map(json.loads, real_data("ble/captures.jsonl").read_text().splitlines())
    captures = [r for r in records if (r["brand"], r["kind"]) == ("oral-b", "advertisement")]
    assert captures
    for capture in captures:
        reading, expected = decode(bytes.fromhex(capture["hex"])), capture["expected"]
        if expected.get("not_a_brush"):
            assert reading is None
            continue
        assert reading.timer_s == expected["time"]
        assert reading.running == (expected["toothbrush_state"] == "running")
        assert reading.high_pressure == (expected["pressure"] == "high")
        assert reading.mode == spelling.get(expected["mode"], expected["mode"])
