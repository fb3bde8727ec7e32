"""Each concern, both ways, from real agents' uploads. Day 0 is Monday 2 March 2026."""

import re
from contextlib import closing
from datetime import timedelta
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.clock.trust import ClockReading, Source
from edge_agent.collector.archive import Archive
from edge_agent.collector.concerns import CONCERNS, Urgency
from edge_agent.collector.overview import Assessed
from edge_agent.collector.standing import Standing
from edge_agent.store.deliveries import Status
from tests.collector.cohort import Kit, add_conflict
from tests.helpers import MINE, ROOT
from tests.rig.study import FIRST, reading

SURELY = 1 - 1e-9  # randomised, but every draw says to send
both_formats = pytest.mark.parametrize("released", [False, True], ids=["format 2", "format 1"])


@pytest.fixture
def kit(tmp_path):
    with closing(Archive(str(tmp_path / "receiver.db"))) as archive:
        yield partial(Kit, archive)


@both_formats
@pytest.mark.parametrize("zone", ["Europe/London", "Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_a_sound_kit_raises_nothing_at_any_hour_in_any_zone(kit, zone, released):
    sound = kit(timezone=zone)
    assert sound.codes() == sound.sync(released=released).codes() == []
    for day in range(4):
        sound.live(day, day + 1, chance=0.8).sync(released=released)
        assert [sound.wait(hours=4).codes() for _ in range(5)] == [[]] * 5


def test_a_first_partial_window_is_no_gap(kit):
    new = kit()
    new.agent.tick(start := new.now + timedelta(hours=8))
    new.agent.listened(start, start + timedelta(hours=4))
    assert new.wait(hours=13.5).sync().codes() == []
    assert new.assessed().recent.standing.outcomes == "u"
    shown = new.live(0, 1, off=[0]).sync().assessed().to_json()
    assert (shown["observed"], shown["expected"], shown["concerns"]) == (1, 1, [])


def test_a_kit_that_was_never_heard_is_given_its_first_day(kit):
    unused = kit("A1")
    assert unused.wait(hours=23).codes() == []
    said = {"never heard from": "No kit has used the token issued on Mon 2 Mar."}
    assert unused.wait(hours=2).said() == said
    unused.coordinator.enrol({"A1": {"start": unused.day(10)}})
    assert unused.codes() == unused.wait(days=9).codes() == []
    assert "they began on Thu 12 Mar" in unused.wait(days=1.5).said()["never heard from"]


def test_a_quiet_kit_is_seen_after_a_day_and_that_is_all(kit):
    quiet = kit().live(0, 3).sync()
    assert quiet.wait(hours=23).codes() == []
    said = {"gone quiet": "Nothing from the kit for 25 hours, since Thu 5 Mar."}
    assert quiet.wait(hours=2).said() == said
    assert quiet.wait(days=20).codes() == ["gone quiet"]


def test_a_new_token_that_no_kit_uses_is_named_as_the_cause(kit):
    old = kit().live(0, 2).sync()
    old.wait(hours=1).coordinator.swap(old.name, old.day(9))
    assert old.live(2, 5).sync().codes() == []
    old.wait(hours=1).coordinator.issue([old.name])
    said = {"gone quiet": "No kit has used the new token issued on Sat 7 Mar."}
    assert old.wait(days=2).said() == said


@pytest.mark.parametrize("why", ["not_started", "ended", "withdrawn", "revoked"])
def test_nobody_outside_the_study_is_phoned(kit, why):
    gone = kit().live(0, 4, chance=0).sync().wait(days=5)
    assert gone.codes() == ["gone quiet", "no recent brushing"]
    dates = {"not_started": "start", "ended": "end", "withdrawn": "withdrawn"}
    if why == "revoked":
        gone.coordinator.revoke(gone.name)
    else:
        gone.coordinator.enrol({gone.name: {dates[why]: gone.day(5 + 9 * (why == "not_started"))}})
    assert (gone.assessed().recent.status, gone.codes()) == (why, [])


@both_formats
def test_a_run_of_misses_shows_until_they_brush(kit, released):
    lapsing = kit().live(0, 2).live(2, 4, chance=0)
    assert lapsing.sync(released=released).codes() == []
    said = {"no recent brushing": "6 brushings in a row missed, since Wed 4 Mar."}
    assert lapsing.live(4, 5, chance=0).sync(released=released).said() == said
    assert lapsing.live(5, 6).sync(released=released).codes() == []


def test_a_pause_is_no_lapse_even_if_the_kit_is_then_switched_off(kit):
    away = kit(pauses=["2026-03-04..2026-03-08"]).live(0, 2).live(2, 7, chance=0).sync()
    assert away.codes() == away.wait(days=10).codes() == []
    assert away.wait(days=5).codes() == ["gone quiet"]
    assert away.live(7, 8, chance=0).sync().codes() == []


def test_days_marked_missing_are_explained(kit):
    broken = kit().live(0, 2).live(2, 6, chance=0).sync()
    broken.coordinator.mark_missing(broken.name, broken.day(2), broken.day(5), "a broken brush")
    assert broken.codes() == broken.live(6, 7).sync().codes() == []


def test_a_flat_brush_stays_until_it_is_seen_charged(kit):
    flat = kit().live(0, 2)
    assert flat.battery(21).sync().codes() == []
    assert flat.wait(minutes=1).battery(4).sync().codes() == ["battery low"]
    assert flat.assessed().urgency is Urgency.THIS_WEEK
    assert flat.live(2, 3, chance=0).sync().codes() == ["brush flat"]
    assert flat.live(3, 8, chance=0).sync().said() == {
        "brush flat": "The brush was at 4% on Wed 4 Mar, and has not been seen charged. "
        "No brushing since Wed 4 Mar."
    }
    assert flat.live(8, 9).battery(95).sync().codes() == []


@both_formats
def test_a_flat_brush_stays_after_its_reading_has_aged(kit, released):
    flat = kit().live(0, 2).battery(4).sync(released=released)
    assert flat.live(2, 8, chance=0).sync(released=released).codes() == ["brush flat"]
    assert flat.live(8, 9).battery(95).sync(released=released).codes() == []


def test_a_dead_radio_is_not_blamed_on_the_person(kit):
    deaf = kit().live(0, 2)
    assert deaf.live(2, 3, chance=0, listens=False).sync().codes() == ["radio dead"]
    assert deaf.live(3, 8, chance=0, listens=False).sync().codes() == ["radio dead"]
    assert deaf.sync(released=True).codes() == ["brush not heard"]
    said = {"data incomplete": "12 of their latest 17 windows were not observed."}
    assert deaf.live(8, 9).sync().said() == said


def test_a_kit_that_was_unplugged_overnight_has_no_dead_radio(kit):
    unplugged = kit().live(0, 2).live(2, 3, listens=False).sync()
    assert (unplugged.assessed().recent.health["radio"], unplugged.codes()) == ("silent", [])


def test_a_brush_that_does_not_broadcast(kit):
    sonicare = kit(brand="sonicare").live(0, 2)
    sonicare.agent.unreachable(MINE, "it timed out")
    assert sonicare.sync().codes() == []
    assert sonicare.live(2, 3, chance=0, listens=False).sync().codes() == ["brush unreachable"]
    assert sonicare.battery(80).sync().codes() == []
    assert sonicare.live(3, 5, chance=0, listens=False).sync().codes() == ["brush not heard"]


def test_a_kit_needs_a_brush_and_a_notifier_but_a_phone_does_not(kit):
    bare = kit("A1", brand=None, notify_command=None)
    assert bare.sync().codes() == ["no brush paired", "no notifier"]
    phone = kit("A2", brand=None, notify_command=None)
    alarms = phone.agent.schedule(phone.now, 2).alarms
    assert phone.sync().codes() == []
    assert phone.live(0, 2).sync().codes() == ["reminders failing"]  # until the app confirms them
    for alarm in alarms:
        phone.agent.report_alarm(alarm.id, Status.DELIVERED, alarm.at)
    assert phone.sync().wait(hours=40).codes() == []
    assert phone.sync(released=True).codes() == []
    app = kit("A3", brand=None, notify_command=None, probability=SURELY)
    assert app.live(0, 2).sync().codes() == []


@both_formats
def test_reminders_that_reach_nobody(kit, released):
    def codes(name, command):
        one = kit(name, notify_command=command, probability=SURELY)
        return one.live(0, 1, carries=True, chance=0).sync(released=released).codes()

    assert codes("A1", ["true"]) == []
    assert codes("A2", ["false"]) == ["reminders failing"]
    assert codes("A3", None) == ["no notifier"]


def test_one_failed_reminder_among_good_ones_is_let_pass(kit, tmp_path):
    (works := tmp_path / "works").touch()
    patchy = kit(notify_command=["test", "-e", str(works)], probability=SURELY)
    patchy.live(0, 1, carries=True)
    works.unlink()
    assert patchy.live(1, 2, carries=True, chance=0, off=[1]).sync().codes() == []
    said = {"reminders failing": "3 reminders failed and none arrived, since Tue 3 Mar."}
    assert patchy.live(2, 3, carries=True, chance=0).sync().said() == said
    works.touch()
    assert patchy.live(3, 4, carries=True).sync().codes() == []


@both_formats
def test_a_run_in_is_allowed_but_not_for_ever(kit, released):
    always = kit(probability=None).live(0, 2).sync(released=released)
    assert (always.codes(), always.codes(run_in_days=0)) == ([], ["not randomised"])
    said = {"not randomised": "The kit has never randomised, though they began on Mon 2 Mar."}
    assert always.live(2, 8).sync(released=released).said() == said
    assert always.codes(run_in_days=14) == []


def test_a_kit_that_stops_randomising_is_seen_at_once(kit):
    early = kit(study_end="2026-03-03").live(0, 2).sync()
    assert early.said() == {"not randomised": "The kit has not randomised since Tue 3 Mar."}


@both_formats
def test_a_kit_with_no_usable_row_and_why(kit, released):
    off_at_night = kit("A1").live(0, 1, listens="partly").sync(released=released)
    assert off_at_night.codes() == []
    [said] = off_at_night.live(1, 4, listens="partly").sync(released=released).said().items()
    assert said == (
        "no usable row",
        "None of 7 windows since Mon 2 Mar can be analysed. "
        "Mostly, the kit watched only part of each.",
    )
    too_late = kit("A2", offset_h=-3).live(0, 4).sync(released=released)
    assert too_late.codes() == []
    [evidence] = too_late.live(4, 6).sync(released=released).said().values()
    assert evidence.endswith("Mostly, they brushed before the reminder was due.")


def test_a_wrong_clock_is_found_by_comparing_it_with_ours(kit):
    one = kit().live(0, 2)
    assert one.sync(clock=reading(one.now + timedelta(minutes=2))).codes() == []
    slow = one.wait(days=3).sync(clock=reading(one.now - timedelta(days=3)))
    assert slow.said() == {"clock wrong": "The kit's clock is 3 days slow."}


def test_a_kit_with_no_network_has_concerns_of_its_own(kit):
    def unvouched(it):
        return it.sync(clock=ClockReading(it.now, 0, "", Source.NONE))

    assert unvouched(kit("A1").live(0, 2)).codes() == []
    offline = kit("A2", token=False).live(0, 2)
    assert unvouched(offline).codes() == ["clock unchecked"]
    assert offline.sync().wait(days=6).codes() == []
    assert offline.wait(days=2).codes() == ["file due"]


def test_a_kit_that_reports_but_does_not_run(kit):
    stopped = kit().live(0, 2).sync().wait(days=2).sync()
    assert stopped.said() == {
        "not running": "The kit reports, but has sent no window since Wed 4 Mar."
    }
    stopped.agent.listened(stopped.now - timedelta(minutes=5), stopped.now)
    assert stopped.sync().codes() == []


def test_a_replacement_kit_that_does_not_count_until_its_swap_is_dated(kit):
    old = kit().live(0, 2).sync()
    new = kit(first=FIRST + 4).live(0, 2, chance=0).sync()
    said = {"kit ignored": "A kit reports, but none of its windows has counted since Tue 3 Mar."}
    assert new.said() == said
    new.coordinator.date_swap(new.name, 2, old.day(2))
    assert new.codes() == []


def test_a_conflict_stays_after_the_end_until_it_is_settled(kit):
    spare = add_conflict(kit().live(0, 4).sync(), 4)
    assert spare.codes() == ["conflict"]
    spare.coordinator.enrol({spare.name: {"end": spare.day(2)}})
    assert spare.wait(days=9).codes() == ["conflict"]
    spare.coordinator.settle(spare.name, None, 1)
    assert spare.codes() == []


def test_the_table_is_in_order_and_the_manual_follows_it():
    codes = [it.code for it in CONCERNS]
    assert sorted(CONCERNS, key=lambda it: it.urgency is not Urgency.TODAY) == list(CONCERNS)
    assert all(set(it.explains) <= set(codes[place:]) for place, it in enumerate(CONCERNS))
    manual = (ROOT / "docs/coordinator.md").read_text()
    parts = manual.split("### Phone today")[1].split("\n## ")[0].split("### Look into this week")
    rows = [
        (code, urgency, advice)
        for urgency, part in zip(Urgency, parts, strict=True)
        for code, advice in re.findall(r"^\| `(.*?)` \|.*\| (.*) \|$", part, re.MULTILINE)
    ]
    assert rows == [(it.code, it.urgency, it.advice) for it in CONCERNS]


@given(st.lists(st.tuples(*map(st.sampled_from, ["bmux.", "dpf?nazo-.", "aeirc-."]))), st.data())
def test_any_marks_give_whole_sentences_and_no_cause_with_its_consequence(windows, data):
    now = 1_772_424_000 + len(windows) * 43_200
    heard_at = now - data.draw(st.integers(0, 10**6))
    health = f'{{"at": {heard_at}, "clock": "confirmed", "brushes": 1, "unreachable": 0}}'
    marks = ["".join(it[part] for it in windows) for part in range(3)]
    standing = Standing("P", None, None, None, None, False, 1, heard_at, health, "", FIRST, *marks)
    assessed = Assessed.of(standing, now)
    codes = {it.concern.code for it in assessed.findings}
    for concern, evidence in assessed.findings:
        assert evidence.endswith(".")
        assert not (codes - {concern.code}) & set(concern.explains)
    assert 0 <= assessed.to_json()["observed"] <= assessed.to_json()["expected"] <= 28
