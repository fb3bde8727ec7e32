import re
from pathlib import Path

import pytest

from edge_agent.files.reading import MOST_BRUSHINGS

CLEAN = [("2025-03-04T07:30:00+00:00", 120), ("2025-06-14T22:05:00+01:00", 95.5)]


@pytest.fixture
def file(tmp_path, person):
    def write(text, encoding="utf-8"):
        path = tmp_path / "past.csv"
        path.write_bytes(text.encode(encoding))
        return path

    return write


def logged(cli):
    return [(each["start"], each["duration_s"]) for each in cli.json("log")]


@pytest.mark.parametrize(
    "text",
    [
        "timestamp,duration_s\n2025-03-04T07:30:00,120\n2025-06-14T22:05:00,95.5\n",
        "\ufeffTimestamp;Duration (s)\r\n04.03.2025 07:30;120\r\n14.06.2025 22:05;95,5\r\n;\r\n",
        "My timestamp log\n\nDURATION_S\tTIMESTAMP\n95.5\t6/14/25 10:05 PM\n\n2:00\t3/4/25 7:30 AM",
        "sep=|\nstart | seconds\n 2025-03-04T07:30Z | 120\n# a note\n2025-06-14T21:05Z | 95.5",
        'timestamp, duration_s\r"Mar 4, 2025 7:30am", 120\r"14 June 2025 23:05 GMT+2", 95.5',
        "Date,Time,Duration\n04/03/2025,7:30,120\nDate,Time,Duration\n14/06/2025,22:05,95.5",
        "timestamp,duration_s,note\n1741073400,120,a\n1749935100000,95.5\n1741073400,120,b",
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(cli, file, text):
    cli("import", file(text))
    assert logged(cli) == CLEAN


def test_importing_twice_is_harmless_and_can_fill_in_a_duration(cli, file):
    assert cli.json("import", file("timestamp\n2025-03-04 07:30"))["added"] == 1
    assert cli.json("import", file("timestamp,duration_s\n2025-03-04 07:30,120"))["added"] == 0
    assert cli.json("import", file("timestamp,duration_s\n2025-03-04 07:30,NA"))["added"] == 0
    assert logged(cli) == CLEAN[:1]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("03/04/2025 07:30,120", "--date-order"),
        ("25-03-04 07:30,120", "four digits"),
        ("2025-03-04,120", "time of day"),
        ("2025-03-04 07.30,120", "time of day"),
        ("45720.3125,120", "day number"),
        ("07:30,120", "no full date"),
        ("2025-02-30 07:30,120", "not a date"),
        ("2025-03-04 07:30 CST,120", "zone CST"),
        ("2099-01-01 07:30,120", "future"),
        ("1925-01-01 07:30,120", "2000 to 2099"),
        ("2025-03-04 07:30,-3", "seconds"),
        ("2025-03-04 07:30,120000", "duration"),
        ("2025-03-04 07:30,95,5", "more cells"),
        (",120", "is empty"),
    ],
)
def test_one_bad_row_is_named_and_nothing_is_added(cli, file, row, cause):
    message = cli.refused("import", file(f"timestamp,duration_s\n2025-01-01 08:00,60\n\n{row}\n"))
    assert "line 4" in message
    assert cause in message
    assert logged(cli) == []


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        ("", "utf-8", "header"),
        ("when\n2025-03-04 07:30", "utf-8", "header"),
        ("timestamp\n", "utf-8", "no rows"),
        ("timestamp\n2025-03-04 07:30", "utf-16", "UTF-8"),
        ('timestamp,note\n2025-03-04 07:30,"a\n2025-03-05 07:30,b', "utf-8", "quotes"),
        ("timestamp,Timestamp\n2025-03-04 07:30,2025-03-05 07:30", "utf-8", "two columns"),
    ],
)
def test_a_file_that_is_no_table_says_why(cli, file, text, encoding, cause):
    assert cause in cli.refused("import", file(text, encoding))


def test_the_option_settles_an_ambiguous_date(cli, file):
    cli("import", file("timestamp,duration_s\n03/04/2025 07:30,120"), "--date-order", "mdy")
    assert logged(cli) == CLEAN[:1]


def test_two_peoples_brushings_are_not_mixed(cli, file):
    path = file("participant,timestamp,duration_s\na,2025-03-04 07:30,120\nb,2025-03-04 09:00,5")
    assert "--participant" in cli.refused("import", path)
    cli("import", path, "--participant", "a")
    assert logged(cli) == CLEAN[:1]


def test_a_file_past_the_limit_is_refused(cli, file):
    rows = "2025-03-04 07:30\n" * (MOST_BRUSHINGS + 1)
    assert "limit" in cli.refused("import", file(f"timestamp\n{rows}"))


LIFE = "start,end,activity\n" + "".join(
    f"2025-03-0{day} 07:30,07:32,Brush teeth\n2025-03-0{day} 09:00,17:00,Work\n"
    for day in range(7, 0, -1)
)


def test_a_dry_run_says_how_it_read_the_file_and_saves_nothing(cli, file):
    assert cli("import", file(LIFE), "--dry-run").splitlines() == [
        "Read past.csv:",
        "  rows whose 'activity' is 'Brush teeth'",
        "  times from 'start'",
        "  durations from 'end'",
        "  no time zone for the times, so Europe/London is assumed",
        "  left out 7 rows of other activities ('Work')",
        "Found 7 brushings, from 2025-03-01 to 2025-03-07:",
        "  Sat 2025-03-01 07:30  2:00",
        "  Sun 2025-03-02 07:30  2:00",
        "  Mon 2025-03-03 07:30  2:00",
        "  Tue 2025-03-04 07:30  2:00",
        "  Wed 2025-03-05 07:30  2:00",
        "  and 2 more",
        "Would add 7 brushings; 0 already in the log.",
        "Nothing was saved, as this was a dry run.",
    ]
    assert logged(cli) == cli.json("import", "--list") == []


def test_an_import_by_mistake_is_listed_and_undone(cli, file):
    assert "import --undo 1" in cli("import", file(LIFE), "--activity", "work")
    assert cli("import", "--list").strip() == "1: past.csv, 7 rows, 2025-03-01 to 2025-03-07"
    assert "removed 7 brushings" in cli("import", "--undo", 1)
    assert logged(cli) == []


def test_the_manuals_example_prints_what_it_shows(cli, person, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "importing.md").read_text("utf-8")
    table, session = re.findall(r"```(?:csv|console)\n(.*?)```", page, re.DOTALL)
    (path := tmp_path / "life.csv").write_text(table)
    assert cli("import", path, "--dry-run").splitlines() == session.splitlines()[1:]
