import pytest

from tests.rig.trial import FAULTS, run_trial

MORE = [pytest.param(it, marks=pytest.mark.experiment) for it in (1, 3, 14, 27, 28, 256, 30438)]


@pytest.mark.parametrize("seed", [4, 264, 474, 870, *MORE])
def test_in_135_days_no_brushing_is_lost_or_counted_twice(seed):
    tally = run_trial(seed)
    assert {name: tally[name] for name in FAULTS} == dict.fromkeys(FAULTS, 0)
    assert min(tally["still held by the brush"], tally["reminders"]) > 150
