"""`capture` and then `decode`, through unmodified bleak on a fake BlueZ."""

import json
import signal
import threading
import time
from datetime import UTC
from functools import partial

import pytest

from edge_agent import Agent
from edge_agent.brush import connect_policy
from edge_agent.brush.brands import sonicare, xiaomi
from edge_agent.config.home import Home
from edge_agent.service.household import sole_daemon
from tests.helpers import MINE, wait_until
from tests.rig.handles import SONICARE, Oclean, OralB, Sonicare, xiaomi_event


@pytest.fixture
def capture(bluez, cli, tmp_path, monkeypatch):
    """Records while `act` runs, which gets the trace's text so far. Returns what it decodes to."""
    monkeypatch.setattr(connect_policy, "_AFTER_WAKING_S", 0)
    monkeypatch.setattr(sonicare, "_LINGER_S", 0.05)
    trace = tmp_path / "trace.jsonl"

    def capture(act, *options):
        def act_and_stop():
            wait_until(trace.exists)
            try:
                act(trace.read_text)
            finally:
                signal.raise_signal(signal.SIGINT)

        (thread := threading.Thread(target=act_and_stop)).start()
        cli("capture", "--out", trace, "--seconds", 60, *options)
        thread.join()
        text = trace.read_text().lower()
        assert not any(
            it in text for it in (MINE.lower(), "aa_bb", "aabbcc", "philips", "oclean x")
        )
        return cli.json("decode", trace)

    return capture


def visited(bluez, handle):
    return lambda text: wait_until(lambda: bluez.show(handle) or '"link"' in text())


@pytest.mark.parametrize("kind", [OralB, Sonicare, partial(Oclean, zone=UTC)])
def test_stored_brushings_make_the_round_trip(kind, bluez, capture, person, home, cli):
    handle = kind(time.time)
    for hours in (30, 20, 6):
        handle.remember(time.time() - hours * 3600, 100 + hours)
    with Agent.open(home) as agent:
        agent.enrol(MINE, handle.brand)
    decoded = capture(visited(bluez, handle))
    assert [(it["local_time"][:7], it["duration_s"]) for it in decoded] == [
        ("2050-06", 130),
        ("2050-06", 120),
        ("2050-07", 106),
    ]
    assert not bluez.is_connected(handle)
    if handle.brand == "oclean":  # which will not give them again
        assert [it["duration_s"] for it in cli.json("log")] == [130, 120, 106]


def test_an_unpaired_sonicares_live_brushing_is_kept_though_it_is_cut_short(bluez, capture, home):
    handle = Sonicare(time.time)
    handle.running, read = True, handle.read

    def count_once_asked(uuid):
        if uuid == SONICARE("4010") and handle.writes:
            for timer_s in range(12):
                handle.count(timer_s)
            counted.set()
        return read(uuid)

    handle.read, counted = count_once_asked, threading.Event()

    def act(_):
        wait_until(lambda: bluez.show(handle) or counted.is_set())
        time.sleep(0.5)

    [live] = capture(act, "--brand", "sonicare")
    assert (live["duration_s"], live["stored"]) == (11, False)
    assert not home.exists()


def test_a_xiaomi(bluez, capture, tmp_path):
    def act(text):
        bluez.advertise_service(MINE, xiaomi.SERVICE, xiaomi_event(7))
        wait_until(lambda: "advertisement" in text())

    assert [it["end_seen"] for it in capture(act)] == [False]
    frame = json.loads((tmp_path / "trace.jsonl").read_text().splitlines()[1])
    assert bytes.fromhex(frame["hex"])[5:11] == bytes(6)


def test_it_leaves_a_running_daemons_link_alone_and_no_empty_file(bluez, person, home, cli):
    options = "capture", "--out", home / "trace.jsonl", "--seconds", 0.1
    with sole_daemon(Home(home)):
        assert "stop that first" in cli.refused(*options, "--brand", "sonicare")
        said = cli._invoke(options).stderr
    assert "stored brushings are left out" in said
    assert "no brush was heard" in said
    assert not (home / "trace.jsonl").exists()
