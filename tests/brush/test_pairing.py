import pytest

pytest.importorskip("bleak")

from bleak.backends.scanner import AdvertisementData

from edge_agent.brush.pairing import Pairing
from edge_agent.errors import RadioError
from tests.helpers import CHARGER, IDLE, MINE, NEIGHBOURS, RUNNING, frame


def choose(*frames):
    pairing = Pairing(began=0)
    for at, address, payload in frames:
        advertisement = AdvertisementData(None, {0xDC: payload}, {}, [], None, -60, ())
        pairing.hear(address, advertisement, at)
    return pairing.choose().address


@pytest.mark.parametrize("theirs", [frame(IDLE, 0), frame(RUNNING, 60), frame(RUNNING, 9), CHARGER])
def test_the_brush_switched_on_wins_over_what_was_there_before(theirs):
    assert choose((1, NEIGHBOURS, theirs), (3, MINE, frame(RUNNING, 1))) == MINE


def test_switching_off_and_on_works_although_the_timer_carries_on():
    assert choose((1, MINE, frame(IDLE, 60)), (3, MINE, frame(RUNNING, 61))) == MINE


def test_a_neighbour_in_mid_brushing_is_never_taken():
    with pytest.raises(RadioError, match="no brush was switched on"):
        choose((1, NEIGHBOURS, frame(RUNNING, 60)), (30, NEIGHBOURS, frame(RUNNING, 89)))


def test_two_at_once_are_refused():
    with pytest.raises(RadioError, match="several"):
        choose((2, NEIGHBOURS, frame(RUNNING, 1)), (3, MINE, frame(RUNNING, 1)))
