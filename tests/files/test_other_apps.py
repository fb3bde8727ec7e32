"""Importing from Apple Health and Home Assistant, and adding by hand. The files are made up."""

import tracemalloc
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from edge_agent.files.imports import read_import
from tests.rig.samples import BRUSHING, EXPORT, STATE, WALK, history, zipped

pytestmark = pytest.mark.usefixtures("person")
NOW = datetime(2026, 1, 1, tzinfo=UTC)


def logged(cli):
    return [(row["start"], row["duration_s"]) for row in cli.json("log")]


def test_apple_health_zipped_or_not_lands_on_the_persons_own_clock(cli, tmp_path):
    (tmp_path / "export.xml").write_text(EXPORT, "utf-8")
    assert cli.json("import", zipped(tmp_path / "Export.ZIP", EXPORT))["added"] == 2
    again = cli.json("import", tmp_path / "export.xml")
    assert (again["added"], again["changed"], again["already_logged"]) == (0, 0, 2)
    assert logged(cli) == [("2025-06-01T22:00:00+01:00", 125), ("2025-06-02T07:30:00+01:00", None)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (EXPORT[:-30], "cut short"),
        (EXPORT.replace(BRUSHING, "Other"), "no toothbrushing"),
        (EXPORT.replace("2025-06-02 02:30", "2095-06-02 02:30"), "in the future"),
        (EXPORT.replace("2025-06-02 02:30:00 -0400", "soon"), "time 'soon'"),
        (EXPORT.removesuffix("</HealthData>\n"), "cut short"),
        ("<gpx/>", "no Apple Health export"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_export_adds_nothing(text, cause, cli, tmp_path):
    assert cause in cli.refused("import", zipped(tmp_path / "export.zip", text))
    assert logged(cli) == []


@pytest.mark.parametrize(
    "flaw",
    [
        '<Record type="Water"><MetadataEntry key="Note" value="a\vb & <c> &d;"/></Record>',
        '<WorkoutStatistics startDate="2025-06-01" startDate="2025-06-02"/>',
        '<Record type="Water" sourceName="the "best" app">',
        WALK.replace("12", BRUSHING),
        f"<!-- {WALK.replace('HKQuantityTypeIdentifierStepCount', BRUSHING)} -->",
    ],
)
def test_a_flaw_in_another_record_neither_loses_nor_adds_a_brushing(flaw, tmp_path):
    (path := tmp_path / "export.xml").write_text(EXPORT.replace(WALK, flaw), "utf-8")
    assert [it.brushing.duration_s for it in read_import(path, UTC, NOW)] == [125, None]


def test_no_brushing_is_lost_or_doubled_where_the_stream_is_cut_into_chunks(tmp_path):
    brushing = WALK.replace("HKQuantityTypeIdentifierStepCount", BRUSHING)
    (path := tmp_path / "export.xml").write_text(EXPORT.replace(WALK, brushing * 25_000), "utf-8")
    durations = Counter(it.brushing.duration_s for it in read_import(path, UTC, NOW))
    assert durations == {60: 25_000, 125: 1, None: 1}


def test_a_large_export_is_streamed(tmp_path):
    path = zipped(tmp_path / "export.zip", EXPORT.replace(WALK, WALK * 200_000))
    tracemalloc.start()
    brushings = read_import(path, UTC, datetime.now(UTC))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(brushings) == 2
    assert peak < len(WALK) * 200_000 / 3


STATE += [(5000, "running"), (5002, "idle"), (34200, "running"), (40000, "unavailable")]
TIMER = [(-900, 0), *((second, second) for second in range(3, 121, 9)), (150, 0), (200, "unknown")]
BATTERY = [(0, 50), (60, 51), (120, 52), (900, 60)]
FIRST = "2025-06-01T22:00:00+01:00", 120


def test_home_assistant_is_read_by_its_state_or_else_its_timer(cli, tmp_path):
    path = history(
        tmp_path / "history.csv", dauer=TIMER, akku=BATTERY, licht=[(0, "on"), (50, "off")]
    )
    cli("import", path)
    assert logged(cli) == [FIRST]
    assert cli.json("import", history(path, zustand=STATE, dauer=TIMER))["added"] == 1
    assert logged(cli) == [FIRST, ("2025-06-02T07:30:00+01:00", None)]


def test_home_assistant_never_guesses_between_brushes(cli, tmp_path):
    path = history(tmp_path / "history.csv", mine=STATE, yours=STATE[:2], akku=BATTERY)
    assert "sensor.mine, sensor.yours" in cli.refused("import", path)
    assert "no brushing" in cli.refused("import", path, "--entity", "sensor.akku")
    assert "no entity" in cli.refused("import", path, "--entity", "sensor.hers")
    assert cli.json("import", path, "--entity", "Sensor.Mine")["added"] == 2


def test_home_assistants_hourly_statistics_do_not_hide_a_brushing(cli, tmp_path):
    means = [(-3600 * hour, 100 + hour % 3 * 7.5) for hour in range(1, 60)]
    cli("import", history(tmp_path / "history.csv", dauer=means + TIMER[1:]))
    assert logged(cli) == [FIRST]


def test_in_home_assistant_a_light_or_a_washing_machine_is_no_brush(cli, tmp_path):
    path, on = tmp_path / "history.csv", [(0, "on"), (120, "off")]
    assert "--entity" in cli.refused(
        "import", history(path, washer=[(0, "running"), (4000, "off")])
    )
    assert "--entity" in cli.refused("import", history(path, hair_brush=on))
    assert "--entity" in cli.refused("import", history(path, light=on))
    assert cli.json("import", path, "--entity", "sensor.light")["added"] == 1
    assert cli.json("import", history(path, light=on, toothbrush=on))["already_logged"] == 1


def test_adding_by_hand(cli):
    cli("add", "--duration", "2:00")
    [(start, duration_s)] = logged(cli)
    now = datetime.fromisoformat(start) + timedelta(seconds=duration_s)
    assert abs(now - datetime.now(UTC)) < timedelta(minutes=1)
    cli("add", clock := f"{now + timedelta(hours=3):%H:%M}")  # so it was yesterday
    assert logged(cli)[0][0][11:16] == clock
    assert "Already" in cli("add", clock)
    assert "future" in cli.refused("add", "2095-01-01", "08:00")
    assert "duration" in cli.refused("add", "--duration", "long")
