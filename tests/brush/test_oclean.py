import struct
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from edge_agent import Agent
from edge_agent.brush.brands import BRANDS
from edge_agent.brush.brands.oclean_records import parse_date, parse_record
from edge_agent.brush.recording import Findings
from tests.helpers import MINE, config
from tests.rig.fast import Air, run_fast
from tests.rig.handles import Oclean

LONDON = ZoneInfo("Europe/London")
NOW = datetime(2026, 1, 2, 9, tzinfo=UTC)
STARTS = [NOW - timedelta(hours=hours) for hours in (59, 35, 11, 1)]  # across the New Year


@pytest.mark.parametrize(
    ("programme_s", "brushed_s", "duration_s"),
    [(120, 120, 120), (180, 31, 31), (150, 8, 8), (120, 0, None), (120, 0xFFFF, None)],
)
def test_a_brushing_lasts_as_long_as_the_motor_ran(programme_s, brushed_s, duration_s):
    record = bytes([25, 3, 4, 7, 30, 0, 2]) + struct.pack(">HH", programme_s, brushed_s)
    assert parse_record(record).duration_s == duration_s


def test_the_clock_that_a_real_brush_gave():
    """From an X Pro Digital, in ha-oclean-integration's issue 89."""
    read = datetime.fromtimestamp(parse_date(bytes.fromhex("1a04100b070b")), UTC)
    assert f"{read:%F %T}" == "2026-04-16 11:07:11"


def fetch(handle, agent, at):
    handle.now = at.timestamp

    async def visit():
        findings = Findings(b"", lambda: 0)
        async with Air().connected(handle) as link:
            await BRANDS["oclean"].visit(link, findings)
        return findings.downloads[0][1]

    agent.add_history(MINE, run_fast(visit()), at)
    return [(it.start, it.duration_s, it.time_uncertain) for it in agent.brushings()]


@pytest.fixture
def agent():
    with Agent(config()) as agent:
        agent.enrol(MINE, "oclean")
        yield agent


@pytest.mark.parametrize("model", ["X", "X Pro Elite", "X Pro 20", "Z1"])
@pytest.mark.parametrize("clock_error_s", [None, 0, -3600, 1500, -200 * 86400])
def test_each_model_is_dated_by_its_own_clock_or_else_as_local_time(agent, model, clock_error_s):
    handle = Oclean(NOW.timestamp, model=model, zone=LONDON)
    handle.clock_offset = clock_error_s or 0
    handle.news = [bytes.fromhex("5a00ffffffffffff1a0101")]
    for start in STARTS:
        handle.remember(start.timestamp(), 100)
    handle.zone = None if clock_error_s is None else LONDON
    for at in (NOW, NOW + timedelta(hours=1)):  # the second time, it repeats its latest
        assert fetch(handle, agent, at) == [(start, 100, False) for start in STARTS]
    assert agent.brush_states()[0].battery == 80


def test_an_x_pro_20s_repeated_record_has_an_unknown_duration(agent):
    handle = Oclean(NOW.timestamp, model="X Pro 20", zone=LONDON)
    handle.remember(STARTS[-1].timestamp(), 31)
    handle.unsent = 0  # its app has had it
    assert fetch(handle, agent, NOW) == [(STARTS[-1], None, False)]
