"""No kit overwrites another: real agents and a real receiver, with kits of both formats."""

import json
import shutil
from datetime import UTC, timedelta

import pytest

from edge_agent.clock.trust import ClockReading, Source
from edge_agent.collector.coordinator import Coordinator
from edge_agent.routine.windows import instant
from edge_agent.sync.protocol import PATH
from edge_agent.sync.upload import Uploader
from tests.helpers import MINE, RUNNING, frame
from tests.rig.servers import fetch
from tests.rig.study import FIRST, StudyKit, day, in_format_1, reading

OWN = ("window_start", "outcome", "available", "treatment", "timestamp", "duration_s", "conflict")
both_formats = pytest.mark.parametrize("format", [1, 2])


def gist(rows):
    return [[row[name] for name in OWN] for row in rows if row["decided"] == "1"]


def send(study, kit, format):
    """Format 1 knows nothing of whose its windows are, and sends them all."""
    if format == 2:
        return kit.sync()
    with kit.open() as agent:
        summaries, token = agent.summaries(kit.now), agent.config.upstream_token
    revision = {"revision": int(kit.now.timestamp())}
    upload = kit.uploads()[-1] | {"summaries": [it | revision for it in summaries]}
    status, reply = fetch(study.server.url + PATH, in_format_1(upload), token)
    assert status == 200, reply
    return json.loads(reply)["answers"]


def carry(study, kit, format):
    path = kit.file()
    if format == 1:
        lines = [json.dumps(in_format_1(json.loads(it))) for it in path.read_text().splitlines()]
        path.write_text("\n".join(lines))
    study.collect("import", path, "--participant", study.name)


def token_on(study, number):
    """As `collect token` would have issued it on that day."""
    then = instant(FIRST + 2 * number, 1, UTC).timestamp()
    return Coordinator(study.archive, "Ann", lambda: then).issue([study.name]).tokens[study.name]


def first_kit(study, days, format=2):
    kit = study.kit().connect(token_on(study, 0)).live(0, days - 1).live(days - 1, days, chance=1)
    send(study, kit, format)
    return kit


def take_over(kit, first, stop):
    return kit.live(first, first + 1, seed=50, chance=1).live(first + 1, stop, seed=50)


@both_formats
@pytest.mark.parametrize("cloned", [False, True])
def test_a_spare_from_the_bench_says_nothing_of_the_time_before_it(study, format, cloned, tmp_path):
    old = study.kit()
    if cloned:
        spare = StudyKit(shutil.copytree(old.home.folder, tmp_path / "clone"), old.url)
    else:
        spare = study.kit()
    send(study, old.connect(token_on(study, 0)).live(0, 6), format)
    spare.live(0, 1, seed=9, chance=1).idle(1, 6).connect(token_on(study, 6))
    send(study, take_over(spare, 6, 9), format)
    expected = gist(old.rows("P") + spare.rows("P", first=6))
    assert gist(study.rows()) == expected
    carry(study, old, format)
    assert gist(study.rows()) == expected


@both_formats
def test_a_new_kit_left_on_in_the_office_changes_nothing(study, format):
    old = first_kit(study, 4, format)
    new = study.kit().connect(token_on(study, 4)).idle(4, 6)
    send(study, new, format)
    assert gist(study.rows()) == gist(old.rows("P"))
    old.live(4, 5).live(5, 6, chance=1)  # its token has ended, but it is still in the bathroom
    send(study, take_over(new, 6, 8), format)
    carry(study, old, format)
    assert gist(study.rows()) == gist(old.rows("P") + new.rows("P", first=6))


@both_formats
def test_the_old_kits_file_takes_nothing_from_the_new_kit(study, format):
    old = first_kit(study, 4, format)
    new = take_over(study.kit().connect(token_on(study, 4)), 4, 8)
    send(study, new, format)
    carry(study, old.idle(4, 8), format)
    assert gist(study.rows()) == gist(old.rows("P", stop=4) + new.rows("P"))


@both_formats
def test_giving_the_new_kit_the_history_changes_nothing(study, format, cli, tmp_path):
    old, new = first_kit(study, 4, format), study.kit()
    cli("--home", old.home.folder, "export", "--format", "events", "--out", tmp_path / "all.csv")
    cli("--home", new.home.folder, "import", tmp_path / "all.csv")
    send(study, take_over(new.connect(token_on(study, 4)), 4, 6), format)
    assert gist(study.rows()) == gist(old.rows("P") + new.rows("P", first=4))


@both_formats
@pytest.mark.parametrize("had_a_kit", [False, True])
def test_a_returned_kit_gives_its_next_person_nothing_of_the_last(study, format, had_a_kit):
    before, own = f"{study.name} before", []
    returned = study.kit().connect(study.token(before)).live(0, 4, seed=7)
    send(study, returned, format)
    theirs = study.rows(before)
    if had_a_kit:
        own = first_kit(study, 4, format).rows("P")
    send(study, take_over(returned.connect(token_on(study, 4)), 4, 6), format)
    assert gist(study.rows()) == gist(own + returned.rows("P", first=4))
    assert study.rows(before) == theirs
    assert min(study.held().kits[-1].summaries) == FIRST + 8  # none of theirs is even stored


@both_formats
def test_the_same_kit_with_a_new_token_sends_its_backlog_and_its_corrections(study, format):
    kit = first_kit(study, 3, format).live(3, 5)
    with kit.connect(token_on(study, 5)).open() as agent:
        agent.delete_brushing(agent.brushings()[0].start)
    send(study, kit.live(5, 6), format)
    assert gist(study.rows()) == gist(kit.rows("P"))
    assert len(study.held().kits) == 1


@both_formats
def test_corrections_deletions_and_their_undoing_hold(study, format):
    kit = first_kit(study, 4, format)
    with kit.open() as agent:
        first, second, third, *_ = (it.start for it in agent.brushings())
    for change in (
        lambda agent: agent.delete_brushing(first),
        lambda agent: agent.correct_brushing(second, duration_s=20),
        lambda agent: agent.correct_brushing(third, start=third + timedelta(hours=13)),
        lambda agent: agent.revert_brushing(first),
        lambda agent: agent.revert_brushing(second),
    ):
        before, kit.now = study.rows(), kit.now + timedelta(minutes=1)
        with kit.open() as agent:
            change(agent)
        send(study, kit, format)
        assert gist(before) != gist(study.rows()) == gist(kit.rows("P"))


@both_formats
@pytest.mark.parametrize("how", ["restore", "a copy of the card"])
def test_a_restore_in_mid_window_loses_nothing(study, format, how, cli, tmp_path):
    kit = study.kit(probability=0.9999).connect(study.token()).live(0, 2)
    start, log = instant(FIRST + 4, 0, UTC), kit.home.database_path
    with kit.open() as agent:
        agent.tick(start)
    cli("--home", kit.home.folder, "backup")
    shutil.copy(log, tmp_path / "copy")
    with kit.open() as agent:
        [reminder] = agent.tick(agent.next_wake(start))
        agent.add_brushing(reminder.at + timedelta(minutes=5), 120)
        agent.listened(start, start + timedelta(hours=12))
    kit.now = start + timedelta(hours=14)
    send(study, kit, format)
    before = study.rows()[4]
    assert [before[it] for it in ("treatment", "outcome", "available")] == ["1", "brushed", "1"]
    if how == "restore":
        cli("--home", kit.home.folder, "restore")
    else:
        shutil.copy(tmp_path / "copy", log)
    send(study, kit.live(3, 4), format)
    assert kit.rows("P")[4]["unavailable_because"] == "stale"
    assert study.rows()[4] == before


def test_a_swap_ends_the_old_kit_but_takes_its_backlog(study):
    old = first_kit(study, 2).live(2, 4)
    new = study.kit().idle(0, 4).connect(study.collect("swap", study.name, "--on", day(4)))
    new.idle(4, 5).live(5, 7).sync()  # real misses, which only a stated swap can vouch for
    old.idle(4, 6).sync()
    assert gist(study.rows()) == gist(old.rows("P", stop=4) + new.rows("P", first=4))
    assert old.idle(6, 7).rows("P", 6)[0]["unavailable_because"] == "not_enrolled"
    assert "to 2026-03-05 evening" in study.collect("kits", study.name)


def test_a_swap_made_twice_or_by_mistake_can_be_undone(study):
    kit = first_kit(study, 2)
    token = study.collect("swap", study.name, "--on", day(1))
    assert "--undo" in study.refused("swap", study.name)
    kit.sync()
    study.collect("swap", study.name, "--undo")
    assert "no swap" in study.refused("swap", study.name, "--undo")
    assert fetch(study.server.url + PATH, kit.uploads()[-1], token)[0] == 401
    kit.sync()
    kit.live(2, 4).sync()
    assert gist(study.rows()) == gist(kit.rows("P"))
    assert "not_enrolled" not in {it["unavailable_because"] for it in study.rows()}


def test_what_a_kit_dates_afresh_when_its_clock_is_set_holds(study):
    kit = study.kit().connect(study.token())
    with kit.open() as agent:
        start = instant(FIRST, 0, UTC)
        agent.check_clock(ClockReading(start, 0, "boot", Source.NONE))
        agent.enrol(MINE)
        agent.tick(start)
        for second in range(60):
            agent.hear(MINE, frame(RUNNING, second), start + timedelta(hours=3, seconds=second))
        agent.listened(start, start + timedelta(days=1))
        Uploader(agent, reading(start + timedelta(hours=26))).send()
        assert [it["outcome"] for it in study.rows()] == ["brushed", "missed"]
        kit.now = start + timedelta(hours=26 + 48)
        agent.check_clock(ClockReading(kit.now, 26 * 3600, "boot", Source.NETWORK))
    kit.sync()
    assert [it["outcome"] for it in study.rows()] == ["unobserved"] * 4 + ["brushed", "missed"]


def test_a_brushing_against_a_miss_is_kept_and_flagged(study):
    old = study.kit(probability=None).connect(token_on(study, 0)).live(0, 1, chance=1)
    new = study.kit(timing="usual-offset", offset_h=-2).connect(token_on(study, 1))
    new.live(1, 2, chance=1).sync()  # it plans so late that it never draws
    with old.live(1, 2, chance=1).open() as agent:
        agent.delete_brushing(agent.brushings()[2].start)
    study.collect("import", old.file())
    row = study.rows()[2]
    assert (row["outcome"], row["conflict"]) == ("brushed", "brushed_or_missed")


def test_a_swap_can_be_dated_afterwards_and_dated_again(study):
    old = first_kit(study, 3)
    new = study.kit().connect(token_on(study, 3)).idle(3, 5).live(5, 6, chance=1)
    new.sync()
    for first in (3, 4):
        study.collect("swap", study.name, "--kit", 2, "--on", day(first))
        assert gist(study.rows()) == gist(old.rows("P") + new.rows("P", first=first))
    assert "no kit 3" in study.refused("swap", study.name, "--kit", 3, "--on", day(3))


def test_a_mended_kit_can_come_back(study):
    first = first_kit(study, 2)
    second = study.kit().connect(study.collect("swap", study.name, "--on", day(2))).live(2, 4)
    second.sync()
    first.idle(2, 4).connect(study.collect("swap", study.name, "--on", day(4))).live(4, 6).sync()
    expected = first.rows("P", stop=2) + second.rows("P") + first.rows("P", first=4)
    assert gist(study.rows()) == gist(expected)


@both_formats
def test_kits_with_no_network_are_told_apart_too(study, format):
    old = study.kit(participant=study.name).live(0, 4, chance=1)
    spare = take_over(study.kit().idle(0, 4).set(participant=study.name), 4, 6)
    for kit in (spare, old.idle(4, 6)):
        carry(study, kit, format)
    assert gist(study.rows()) == gist(old.rows("P", stop=4) + spare.rows("P", first=4))


def test_two_kits_in_one_bathroom_conflict_until_it_is_settled(study):
    usual = {"timing": "usual-offset", "offset_h": 3}  # so that each draws before the brushing
    old = study.kit(**usual).connect(token_on(study, 0)).live(0, 2, chance=1)
    new = study.kit(**usual, probability=0.6).connect(token_on(study, 2))
    new.live(2, 3, chance=1).sync()
    carry(study, old.live(2, 3, chance=1), 2)
    both = study.rows()[4:6]
    assert [(it["conflict"], it["unavailable_because"]) for it in both] == [
        ("two_draws", "conflict")
    ] * 2
    assert [it["duration_s"] for it in both] == [it["duration_s"] for it in new.rows("P")[:2]]
    listed = [it for it in study.collect("conflicts").splitlines() if f"{study.name}," in it]
    assert len(listed) == study.held().standing.open_conflicts == 2
    assert "kit 2 says brushed, reminder" in listed[0]

    assert study.collect("settle", study.name, "--kit", 2, "--by", "Ann") == "Settled 2 conflicts."
    assert [it[:-1] for it in gist(study.rows()[4:6])] == [it[:-1] for it in gist(new.rows("P"))]
    assert "no such conflict" in study.refused("settle", study.name, "--neither")
    study.collect("settle", study.name, "--neither", "--first", day(2))
    assert {(it["conflict"], it["available"]) for it in study.rows()[4:6]} == {("settled", "0")}
    assert "Ann: settled 2026-03-04 morning" in study.collect("log", study.name)


def test_a_summary_from_the_future_is_refused(study):
    kit = first_kit(study, 2)
    before, upload = study.rows(), kit.uploads()[-1]
    own = upload["summaries"][0]
    late = [{"start": "2098-01-01T07:00:00+00:00"}]
    upload["summaries"] = [own | {"window": 93500}, own | {"brushings": late}]
    _, reply = fetch(study.server.url + PATH, upload, kit.home.config().upstream_token)
    assert ["future" in it for it in json.loads(reply)["answers"]] == [True, True]
    assert study.rows() == before
