"""What a released version stored opens whole. See `fixtures/released/README.md`."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from edge_agent import Agent, Companion, DaySeries, Recommender
from edge_agent.decide.decision import Result
from edge_agent.errors import StoreError
from edge_agent.forecast.bundle import load_bundle
from edge_agent.routine.windows import locate
from edge_agent.store.deliveries import Status
from tests.helpers import ROOT, config
from tests.rig.samples import walker
from tests.rig.study import as_released, in_format_1, rows_of
from tests.rig.trial_life import TRIALS, treatment

RELEASED = ROOT / "tests" / "fixtures" / "released"
EXPECTED = json.loads((RELEASED / "expected.json").read_text())
NOW = datetime.fromisoformat(EXPECTED["now"])


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "released")


def assert_holds(agent, expected):
    agent.check_database()
    held = {
        "identifier": agent.identifier(),
        "brushes": agent.brushes(),
        "brushings": [[it.start.isoformat(), it.duration_s] for it in agent.brushings()],
        "windows": [
            pytest.approx([it.window, it.outcome, it.first_hour, it.reminder_hour])
            for it in agent.windows()
        ],
        "decisions": [
            [it.window, it.hour, it.probability, it.result, it.follow_up_result]
            for it in agent.decisions()
        ],
        "summaries": in_format_1(agent.summaries(NOW)),
    }
    assert held == {name: expected[name] for name in held}
    assert agent.audit() == []


@pytest.mark.parametrize(
    ("folder", "person"), [("household", "Alex"), ("household", "Sam"), ("phone", None)]
)
def test_a_home_opens_whole_and_carries_on(stored, folder, person):
    for _ in range(2):
        with Agent.open(stored / folder, person) as agent:
            assert_holds(agent, EXPECTED[person or folder])
    with Agent.open(stored / folder, person) as agent:
        assert agent.add_brushing(NOW)
        assert agent.upcoming(NOW).reminder.at > NOW


@pytest.mark.parametrize("one_was_deleted", [False, True])
def test_a_double_becomes_one_brushing_even_if_its_copy_was_deleted(stored, one_was_deleted):
    start, edit = int(NOW.timestamp()) - 10**8, "[true, null, null]" if one_was_deleted else None
    with closing(sqlite3.connect(stored / "household/agent.db")) as db, db:
        for at, own_edit in ((start, None), (start + 9, edit)):
            db.execute(
                """insert into reports (key, earliest, latest, rank, edit, start, brush,
                utc_offset_s) values (?1, ?1, ?1, 0, ?2, ?1, '', 0)""",
                [at, own_edit],
            )
            db.execute(
                """insert into brushings (found_at, window_id, hour, start, brush, utc_offset_s)
                select ?1, ?2, ?3, ?1, '', 0 where ?4 is null""",
                [at, *locate(datetime.fromtimestamp(at, UTC)), own_edit],
            )
    with Agent.open(stored / "household") as agent:
        first, *rest = agent.brushings()
    assert (first.start.timestamp(), len(rest)) == (start, len(EXPECTED["Alex"]["brushings"]))


def test_a_backup_restores_whole(stored, cli):
    (stored / "household/people/sam/agent.db").write_bytes(b"damaged" * 1000)
    cli("--home", stored / "household", "restore", "--person", "Sam")
    with Agent.open(stored / "household", "Sam") as agent:
        assert_holds(agent, EXPECTED["Sam"])


def test_a_phones_standing_alarms_are_logged_as_they_were_handed_out(stored):
    with Companion(stored / "phone") as companion:
        for id, _ in EXPECTED["alarms"]:
            with companion.agent() as agent:
                agent.report_alarm(id, Status.DELIVERED, NOW)
        companion.schedule(NOW)
        with companion.agent() as agent:
            sent = [2 * it.window for it in agent.decisions() if it.result is Result.SENT]
            assert agent.audit() == []
    assert sent[1:5] == [id for id, _ in EXPECTED["alarms"]]


def test_fates_that_were_recorded_wrongly_are_put_right(stored):
    with Agent.open(stored / "late-reports") as agent:
        assert agent.windows()[-1].reminder_hour == pytest.approx(5)
    with Agent.open(stored / "dropped") as agent:
        assert agent.decisions()[-2].result is Result.FAILED
        assert agent.windows()[-1].reminder_hour is None


def test_a_bundle_loads_and_stays_installed(stored):
    with Agent.open(stored / "household", "Alex") as agent:
        versions = {load_bundle(stored / "bundle").version, agent.models().bundle_version}
    assert versions == {EXPECTED["Alex"]["bundle"]}


def test_a_recommender_gives_the_same_advice(stored):
    advice = Recommender.load(stored / "recommender").recommend(DaySeries.of_steps(*walker(10, 99)))
    assert advice.arm == EXPECTED["advice"]["arm"]
    for arm, prediction in EXPECTED["advice"]["predictions"].items():
        assert advice.predictions[arm].improvement == pytest.approx(
            prediction["improvement"], abs=1e-4
        )


@pytest.mark.parametrize("source", ["receiver.db", "summaries.jsonl"])
def test_a_receivers_database_and_a_summaries_file_give_the_same_table(stored, cli, source):
    pytest.importorskip("sqlalchemy")
    database = stored / ("receiver.db" if source == "receiver.db" else "new.db")
    if source == "summaries.jsonl":
        cli("collect", "import", stored / source, "--database", database)
    else:
        assert "P001" in cli("collect", "tokens", "--database", database)
    cli("export", "--format", "trial", "--out", stored / "now.csv", "--database", database)
    now, then = (rows_of((stored / name).read_text()) for name in ("now.csv", "trial.csv"))
    assert as_released(now, then[0]) == then


def schema(path):
    with closing(sqlite3.connect(path)) as db:
        names = db.execute("select type, name from sqlite_master").fetchall()
        return {name: db.execute(f"pragma {kind}_info({name})").fetchall() for kind, name in names}


def test_a_new_log_has_the_schema_of_a_migrated_one(stored):
    Agent.open(stored / "phone").close()
    Agent(config(), stored / "new.db").close()
    assert schema(stored / "new.db") == schema(stored / "phone/agent.db")


def test_a_log_from_a_newer_version_is_refused(stored):
    Agent.open(stored / "phone").close()
    with closing(sqlite3.connect(stored / "phone/agent.db")) as db, db:
        db.execute("insert into _sqlite_migrations values (null, 'edge_agent', 'later', '')")
    with pytest.raises(StoreError, match="newer"):
        Agent.open(stored / "phone")


@pytest.mark.parametrize("trial", TRIALS)
def test_a_trials_treatment_is_what_it_was(trial):
    assert treatment(trial) == json.loads((RELEASED / "treatments.json").read_text())[trial]
