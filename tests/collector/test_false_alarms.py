"""How often people with sound kits are flagged. With `-s`, it prints the figures."""

import json
from collections import Counter
from contextlib import closing

import pytest

from edge_agent.collector.archive import Archive
from edge_agent.collector.overview import Assessed
from edge_agent.routine.windows import AWAY_WINDOWS, instant
from models.lives.lapses import read_lapses
from tests.collector.cohort import Kit
from tests.helpers import real_data
from tests.rig.study import FIRST, live


def each_morning(kit):
    """What the page said at 09:00, with the windows that had come by then."""
    whole = kit.assessed().recent.standing
    for stop in range(FIRST + 2, whole.windows.stop + 1, 2):
        heard_at = instant(stop, 2, kit.config.zone).timestamp()
        health = json.dumps(whole.latest_health() | {"at": heard_at})
        then = whole._replace(
            heard_at=heard_at, health=health, **whole.marks(FIRST, stop)._asdict()
        )
        yield (
            then.outcomes,
            [it.concern.code for it in Assessed.of(then, heard_at + 10800).findings],
        )


@pytest.mark.slow
def test_with_real_lapses_only_three_whole_days_of_them_are_flagged(tmp_path):
    patterns = read_lapses(real_data("brushing/robas2.csv"))
    days, people, mornings = Counter(), Counter(), 0
    with closing(Archive(str(tmp_path / "receiver.db"))) as archive:
        for number, lapses in enumerate(patterns):
            kit = Kit(archive, f"P{number}", timing="mean-sigma", offset_h=None)
            for place, missed in enumerate(lapses):
                seed = 1000 * number + place
                kit.now = live(kit.agent, 1, seed, FIRST + place, off=[1], chance=not missed)
            flagged = []
            for outcomes, codes in each_morning(kit.wait(hours=1).sync()):
                has_lapsed = outcomes[1:].endswith("m" * AWAY_WINDOWS)
                assert ("no recent brushing" in codes) == has_lapsed
                flagged, mornings = flagged + codes, mornings + 1
            days.update(flagged)
            people.update(set(flagged))
    print(f"\nOf {mornings} mornings: {dict(days)}. Of {len(patterns)} people: {dict(people)}.")
    assert set(days) == {"no recent brushing"}
