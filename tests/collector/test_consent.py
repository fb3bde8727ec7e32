"""Nothing outside a participant's enrolment leaves their kit, is stored, or is randomised."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from edge_agent import Brushing, Companion
from edge_agent.errors import SyncError
from edge_agent.routine.windows import instant
from edge_agent.sync.protocol import PATH
from tests.helpers import ROOT
from tests.rig.servers import fetch
from tests.rig.study import FIRST, StudyKit, day, in_format_1, rows_of


def days_in(summaries):
    return sorted({(window - FIRST) // 2 for window in summaries})


def stored_days(study):
    return days_in(window for kit in study.held().kits for window in kit.summaries)


def filed_days(kit):
    uploads = map(json.loads, kit.file().read_text().splitlines())
    return days_in(it["window"] for upload in uploads for it in upload["summaries"])


def randomised_days(kit):
    with kit.open() as agent:
        assert agent.audit() == []
        return days_in(it.window for it in agent.decisions() if 0 < it.probability < 1)


def test_nothing_from_before_the_kit_joined_leaves_it(study, cli, tmp_path):
    kit = study.kit(probability=None).live(0, 2)
    with kit.open() as agent:  # as the brush's memory would give them
        start = instant(FIRST, 3, UTC)
        agent.add_brushings(Brushing(start - timedelta(hours=12 * n), 90) for n in range(1, 201))
    assert "study_start" in cli.refused("--home", kit.home.folder, "sync", "--out", tmp_path / "f")
    kit.set(probability=0.5).connect(study.token()).live(2, 4).sync()
    assert stored_days(study) == filed_days(kit) == [2, 3]
    cli("--home", kit.home.folder, "export", "--out", tmp_path / "own.csv")
    assert rows_of((tmp_path / "own.csv").read_text())[0]["window_start"].startswith(str(day(0)))
    kit.set(study_start=day(-1)).sync()
    assert stored_days(study) == filed_days(kit) == [-1, 0, 1, 2, 3]


def test_a_kit_from_the_shelf_sends_nothing_that_the_brush_held_from_that_time(study):
    kit = study.kit().idle(0, 1).connect(study.token())
    with kit.open() as agent:
        agent.add_brushings(Brushing(instant(FIRST + n, 3, UTC), 90) for n in range(4, 40))
    kit.live(20, 21).sync()
    assert stored_days(study) == [0, 1, 20]


def test_a_kit_learns_its_dates_before_it_sends_anything(study, stand_in):
    study.collect("enrol", study.name, "--consent", day(1), "--start", day(2), "--end", day(4))
    kit, token = study.kit().live(0, 4), study.token()
    stand_in.answer = lambda it: (*fetch(study.server.url + PATH, it.body, token), {})
    kit.set(upstream_url=stand_in.url, upstream_token=token).sync()
    kit.live(4, 7).sync()
    sent = (it["window"] for each in stand_in.requests for it in json.loads(each.body)["summaries"])
    assert days_in(sent) == stored_days(study) == filed_days(kit) == [2, 3, 4]
    assert randomised_days(kit) == [0, 1, 2, 3, 4]
    study.collect("enrol", study.name, "--clear", "start")
    kit.sync()
    assert stored_days(study) == [1, 2, 3, 4]


def test_a_kits_own_dates_need_no_network(study):
    kit = study.kit(study_start=day(1), study_end=day(2)).live(0, 4)
    assert randomised_days(kit) == filed_days(kit) == [1, 2]
    with kit.open() as agent:
        upcoming = agent.upcoming(kit.now)
        assert {it.result for it in agent.decisions()[6:]} == {"not_enrolled"}
    assert (upcoming.probability, "outside your time in the study" in upcoming.why) == (0, True)
    with kit.set(probability=None).open() as agent:
        assert agent.upcoming(kit.now + timedelta(days=1)).probability == 1


def test_the_receiver_stores_nothing_outside_the_dates_whatever_the_kit_sends(study):
    study.collect("enrol", study.name, "--start", day(1), "--end", day(2))
    kit = study.kit(participant=study.name).live(0, 4)
    assert "Took in 4 windows" in (said := study.collect("import", kit.file()))
    assert "Left out 4" in said
    fetch(study.server.url + PATH, in_format_1(kit.uploads()[-1]), study.token())
    assert stored_days(study) == [1, 2]


def test_a_withdrawal_stops_the_draws_even_of_a_window_under_way(study):
    kit = study.kit(probability=0.9999).connect(study.token()).live(0, 3)
    kit.sync()
    with kit.open() as agent:
        agent.tick(kit.now)
    study.collect("withdraw", study.name, "--on", day(2))
    assert f"withdrawn from {day(2)}" in study.collect("withdraw", study.name)
    kit.sync()
    with kit.open() as agent:
        assert agent.tick(agent.next_wake(kit.now)) == []
    kit.live(4, 5).sync()
    assert (len(study.rows()), stored_days(study)) == (4, [0, 1, 2])
    assert study.held().standing.status(day(2)) == "withdrawn"
    study.collect("withdraw", study.name, "--undo")
    kit.sync()
    assert randomised_days(kit.live(5, 6)) == [0, 1, 2, 3, 5]


def test_a_phone_cancels_its_alarms_once_it_has_learned(study, home):
    settings = {"timezone": "UTC", "morning": "07:30", "evening": "22:00", "probability": 0.9999}
    with Companion(home) as phone:
        upstream = {"upstream_url": study.server.url, "upstream_token": study.token()}
        alarms = phone.configure(settings | upstream).alarms
        phone.sync()
        assert study.held().standing.latest_health()["host"] == "phone"
        study.collect("withdraw", study.name, "--on", day(0))
        phone.sync()
        schedule = phone.schedule()
    assert schedule.alarms == []
    assert alarms[-1].id in schedule.cancel


def test_after_revoke_the_kit_stops_and_its_files_are_refused(study):
    kit = study.kit(participant=study.name).connect(study.token()).live(0, 1)
    study.collect("revoke", study.name)
    with pytest.raises(SyncError, match="revoked"):
        kit.sync()
    assert randomised_days(kit.live(1, 2)) == [0]
    assert "was revoked" in study.refused("import", kit.file())
    assert study.held().standing.status(day(2)) == "revoked"
    kit.connect(study.token()).live(2, 3).sync()
    assert (randomised_days(kit), stored_days(study)) == ([0, 2], [0, 1, 2])


def test_a_mistyped_token_stops_nothing(study):
    kit = study.kit().connect("mistyped").live(0, 1)
    with pytest.raises(SyncError, match="unknown"):
        kit.sync()
    assert randomised_days(kit.live(1, 2)) == [0, 1]


def test_windows_from_under_another_token_wait_for_a_word(study, cli):
    kit = study.kit().connect("another-receivers").live(0, 2).connect(study.token()).live(2, 3)
    assert "Kept back 4 windows" in cli._invoke(["--home", kit.home.folder, "sync"]).stderr
    assert stored_days(study)[0] == 2
    cli("--home", kit.home.folder, "sync", "--same-person")
    assert stored_days(study)[:3] == [0, 1, 2]


def test_an_erased_participant_cannot_be_found_or_put_back(study):
    study.name = "Zebedee-17"
    study.collect("enrol", study.name, "--consent", day(0))
    kit = study.kit(participant=study.name).connect(study.token()).live(0, 2)
    kit.sync()
    study.collect("missing", study.name, "--first", day(0), "--last", day(0), "--reason", "mumps")
    signs = ["Zebedee", "mumps", study.held().kits[0].log]
    unsigned = study.kit(participant=study.name).live(0, 1).file()
    file = shutil.copy(kit.file(), kit.home.folder / "kept")
    assert "--yes" in study.refused("erase", study.name)
    study.collect("erase", study.name, "--yes", "--by", "Ann")

    with pytest.raises(SyncError, match="erased"):
        kit.live(2, 3).sync()
    assert (filed_days(kit), randomised_days(kit.live(3, 4))) == ([], [0, 1, 2])
    for words in ([file], [file, "--participant", "Another"], [unsigned]):
        assert "erased" in study.refused("import", *words)
    assert "no participant" in study.refused("erase", study.name, "--yes")
    assert study.collect("log").endswith("Ann: erased a participant")
    on_disk = b"".join(it.read_bytes() for it in Path(study.server.database).parent.iterdir())
    assert [it for it in signs if it.encode() in on_disk] == []
    assert study.rows() == study.rows(kind="events") == []


def test_a_kit_is_wiped_only_once_the_study_has_everything(study, cli, tmp_path):
    for final in (["--final"], ["--final", "--out", tmp_path / "last.jsonl"]):
        kit = study.kit(study_start=day(0)).connect(study.token()).live(0, 1)
        home = "--home", kit.home.folder
        assert "sync --final" in cli.refused(*home, "wipe", "--yes")
        cli(*home, "sync")
        with kit.open() as agent:
            agent.add_brushing(datetime.now(UTC), 100)
        assert "1 window" in cli.refused(*home, "wipe", "--yes")
        cli(*home, "sync", *final)
        cli(*home, "wipe", "--yes")
        assert not kit.home.database_path.exists()


def test_a_kit_upgraded_in_mid_trial_goes_on_sending_its_trial(study, tmp_path):
    released = ROOT / "tests" / "fixtures" / "released"
    folder = shutil.copytree(released / "household" / "people" / "sam", tmp_path / "sam")
    with closing(sqlite3.connect(folder / "agent.db")) as db:
        decided = days_in(it for (it,) in db.execute("select window_id from decisions"))
    kit = StudyKit(folder, study.server.url)
    kit.now = datetime.now(UTC)
    kit.connect(study.token()).sync()
    assert stored_days(study)[: len(decided)] == decided
