import struct

import pytest

from edge_agent.brush.brands.oclean import parse_record


@pytest.mark.parametrize(
    ("programme_s", "brushed_s", "duration_s"),
    [(120, 120, 120), (180, 31, 31), (150, 8, 8), (120, 0, 120), (120, 0xFFFF, 120)],
)
def test_a_brushing_lasts_as_long_as_the_motor_ran(programme_s, brushed_s, duration_s):
    record = bytes([25, 3, 4, 7, 30, 0, 2]) + struct.pack(">HH", programme_s, brushed_s)
    assert parse_record(record).duration_s == duration_s
