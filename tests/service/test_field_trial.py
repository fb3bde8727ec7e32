import pytest

from tests.rig.trial import FAULTS, run_trial


@pytest.mark.parametrize("seed", [4, 14, 27, 28, 264, 474, 870, 30438])
def test_in_135_days_no_brushing_is_lost_or_counted_twice(seed):
    tally = run_trial(seed)
    assert {name: tally[name] for name in FAULTS} == dict.fromkeys(FAULTS, 0)
    assert min(tally["still held by the brush"], tally["reminders"]) > 150
