"""The coordinator's commands, used rightly and by mistake."""

import getpass

import pytest

from edge_agent.report.trial_table import dictionary
from tests.rig.servers import fetch
from tests.rig.study import day

ROSTER = "participant,consent,start,end\nP001,2026-02-20,2026-03-02,2026-05-10\nZoë,2026-02-23,,\n"


def dates(cli):
    return [list(it.values()) for it in cli.json("collect", "participants")]


@pytest.mark.parametrize(
    "text",
    [
        ROSTER,
        "Our study\n\nStudy ID;Date of consent;Start date;END;Phone\n"
        "P001;20.02.2026;02.03.2026;10.05.2026;1\n\nZoë ;23.02.2026;NA;;2\n",
    ],
)
def test_a_roster_enrols_everyone_and_twice_changes_nothing(cli, tmp_path, text):
    (roster := tmp_path / "roster.csv").write_text(text)
    assert "Enrolled 2 participants" in cli("collect", "enrol", "--roster", roster)
    assert "0 changed and 2 unchanged" in cli("collect", "enrol", "--roster", roster)
    assert dates(cli) == [
        ["P001", "ended", "2026-02-20", "2026-03-02", "2026-05-10", None],
        ["Zoë", "active", "2026-02-23", None, None, None],
    ]
    assert [it["by"] for it in cli.json("collect", "log")] == [getpass.getuser()] * 2


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("P002,2026-03-02,2026-03-01,", "before consenting"),
        ("P002,,2026-03-02,2026-03-01", "before starting"),
        ("P002,01/02/2026,,", "--date-order"),
        ("Two people in all", "has no date"),
        ("P002,soon,,", "line 4"),
        (",2026-03-02,,", "line 4"),
        ("P001,2026-03-02,,", "keep one row"),
        ("p001,2026-03-02,,", "too like 'P001'"),
    ],
)
def test_a_roster_with_a_mistake_enrols_nobody(cli, tmp_path, row, cause):
    cli("collect", "token", "R", "--researcher")
    (roster := tmp_path / "roster.csv").write_text(ROSTER + row)
    assert cause in cli.refused("collect", "enrol", "--roster", roster)
    assert dates(cli) == []


def test_a_slip_of_the_hand_makes_nobody_new_and_ends_no_token_in_silence(cli):
    assert cli._invoke(["collect", "token", "P002", "P1-1", "P11"]).stderr == ""
    for slip in ("p002", "P2", "P-002", "P013,P014", "P013 P014", "P013; P014"):
        assert repr(slip) in cli.refused("collect", "token", "P020", slip)
    assert "did you mean 'P002'" in cli.refused("collect", "withdraw", "p002")
    assert len(cli.json("collect", "tokens")) == 3
    assert "Ended the earlier token of P002" in cli._invoke(["collect", "token", "P002"]).stderr


def test_a_file_cannot_be_given_to_another_participant(study):
    other, kit = f"{study.name} too", study.kit().connect(study.token()).live(0, 1)
    study.token(other)
    assert f"the kit of {study.name!r}" in study.refused(
        "import", kit.file(), "--participant", other
    )


def test_days_marked_missing_are_never_missed_and_can_be_trusted_again(study):
    study.kit().connect(study.token()).live(0, 1).idle(1, 3).live(3, 4, chance=1).sync()
    before, days = study.rows(), ["--first", day(1), "--last", day(2)]
    study.collect("missing", study.name, *days, "--reason", "The brush broke", "--by", "Ann")
    marked = study.rows()
    assert {(it["outcome"], it["unavailable_because"], it["eligible"]) for it in marked[2:6]} == {
        ("unobserved", "marked_missing", "1")
    }
    assert (marked[:2], marked[6]["missed_last_window"]) == (before[:2], "0")
    assert f"Ann: marked {study.name} as missing (The brush broke)" in study.collect("log")
    study.collect("missing", study.name, *days, "--undo")
    assert study.rows() == before


def test_the_dictionary_is_given_out(study):
    reader = study.collect("token", "Dr R", "--researcher")
    assert fetch(f"{study.server.url}/v1/dictionary.csv", token=reader) == (200, dictionary())
    assert study.collect("dictionary") == dictionary().strip()
