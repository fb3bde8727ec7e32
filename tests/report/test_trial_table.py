"""The trial table cannot mislead."""

from datetime import UTC, timedelta

import pytest

from edge_agent import Agent, Brushing
from edge_agent.report.trial_table import EVENT_COLUMNS, TrialRow, dictionary, table
from edge_agent.routine.windows import instant
from tests.helpers import MINE, config, local
from tests.rig.study import FIRST, Day, live, rows_of

DICTIONARY = rows_of(dictionary())
NEXT_DAY = local("2025-03-04 05:00")


def rows_at(agent, now, kind="trial"):
    return rows_of(table(kind, [("P", agent.summaries(now))]))


def cells(row, *names):
    return [row[name] for name in names]


def test_the_dictionary_is_complete():
    listed = [(it["table"], it["column"]) for it in DICTIONARY]
    assert listed == [("trial", it) for it in TrialRow._fields] + [
        ("events", it) for it in EVENT_COLUMNS
    ]
    flags = {it["column"] for it in DICTIONARY if it["type"] == "flag"}
    assert {flag for it in DICTIONARY for flag in it["unknown_unless"].split()} <= flags
    assert all(it["meaning"].endswith(".") for it in DICTIONARY)


def test_with_a_run_in_every_row_suits_mrtanalysis_and_its_dictionary():
    with Agent(config(participant="P"), seed=0) as agent:
        live(agent, 5)
        agent.configure(config(participant="P", probability=0.3))
        now = live(agent, 10, first=FIRST + 10, off=[3, 4])
        agent.tick(now)
        agent.tick(agent.next_wake(now))  # a draw, with nothing listening
        rows = rows_at(agent, now + timedelta(hours=12))
    kinds = {it["column"]: it["type"] for it in DICTIONARY if it["table"] == "trial"}
    for row in rows:
        assert all(row[name] in ("0", "1") for name in row if kinds[name] == "flag")
        assert all(abs(float(row[name])) < 1e4 for name in row if kinds[name] == "number")
        assert 0 < float(row["probability"]) < 1
        assert row["available"] == min(row["eligible"], row["outcome_seen"])
        assert row["treatment"] == min(row["available"], row["drawn"])
    assert {(it["eligible"], it["probability_known"]) for it in rows[:10]} == {("0", "0")}
    assert "1" in {it["delivered"] for it in rows[:10]} & {it["treatment"] for it in rows[10:]}
    assert cells(rows[13], "decided", "forecast_known", "timing") == ["0", "0", "unknown"]
    assert cells(rows[14], "observed_last_window", "missed_last_window") == ["0", "0"]
    assert cells(rows[-1], "eligible", "outcome_seen", "probability") == ["1", "0", "0.3"]
    assert cells(rows[0], "timing", "tolerance_h") == ["mean-sigma", "2"]
    assert len(rows[0]["bundle"]) == 16


@pytest.mark.parametrize(
    ("details", "expected"),
    [
        ({}, ["0", "0", "added"]),
        ({"duration_s": 120, "brush": MINE, "stored": True}, ["1", "0", "stored"]),
        ({"duration_s": 120, "brush": MINE, "high_pressure_s": 0}, ["1", "1", "heard"]),
        (
            {"duration_s": 12, "brush": MINE, "high_pressure_s": 0, "end_seen": False},
            ["0", "0", "heard"],
        ),
    ],
)
def test_what_is_unknown_of_a_brushing_is_flagged(details, expected):
    with Agent(config(probability=0.5)) as agent:
        agent.tick(local("2025-03-03 17:00"))
        agent.add_brushings([Brushing(local("2025-03-03 22:00"), **details)])
        [row] = rows_at(agent, NEXT_DAY)
    assert cells(row, "duration_known", "pressure_known", "source") == expected


def test_an_unchecked_time_is_marked_and_still_imports_and_replays(cli, person, tmp_path):
    with Agent(config(probability=0.5)) as agent:
        now = live(agent, 12)
        unchecked = Brushing(instant(FIRST, 1, UTC), 100, MINE, clock_unchecked=True)
        agent.add_brushings([unchecked])
        summaries, count = agent.summaries(now), len(agent.brushings())
    first, second, *_ = rows_of(table("trial", [("P", summaries)]))
    assert cells(first, "brushed", "timestamp", "clock_unchecked") == [
        "1",
        "2026-03-02T05:00:00",
        "1",
    ]
    assert second["clock_unchecked"] == "0"
    (path := tmp_path / "events.csv").write_text("".join(table("events", [("P", summaries)])))
    assert [it["clock_unchecked"] for it in rows_of(path.read_text())] == ["1"] + ["0"] * (
        count - 1
    )
    cli("import", path)
    assert len(cli.json("log", "--last", 99)) == count
    cli("replay", path)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, ["0", "printed", "", "0", "0"]),
        ({"notify_command": ["false"]}, ["0", "failed", "", "0", "0"]),
        ({"notify_command": ["true"]}, ["1", "confirmed", "2025-03-03T07:30:00", "0", "1"]),
        (
            {"notify_command": ["true"], "notify_command_can_be_silent": True},
            ["1", "confirmed", "2025-03-03T06:30:00", "1", "1"],
        ),
    ],
)
def test_it_says_when_and_how_a_reminder_really_went_out(settings, expected):
    day = Day(probability=0.9999, **settings)
    day.at("03 06:30")
    day.at("03 07:30")
    row = rows_at(day.agent, NEXT_DAY)[0]
    assert cells(row, "delivered", "delivery", "sent_at", "silent", "silent_known") == expected
    assert cells(row, "drawn", "candidate_h") == ["1", "2.5"]


def test_a_dropout_is_coded_alike_whether_or_not_the_brush_broadcasts():
    tables = []
    for broadcasts in (True, False):
        with Agent(config(probability=0.5), seed=0) as agent:
            live(agent, 2, chance=1)
            if not broadcasts:
                agent.listened = lambda *_: None  # only its memory could show a miss
            now = live(agent, 15, first=FIRST + 4, chance=0)
            tables.append(rows_at(agent, now))
            if broadcasts:
                agent.add_brushing(now)
                back = rows_at(agent, now + timedelta(hours=12))
    # The kits learn differently from the silence, so their forecasts part.
    own = dict.fromkeys(["watched", "candidate_h", "forecast_mean_h", "forecast_sd_h", "sent_at"])
    heard, unheard = ([it | own for it in rows[:34]] for rows in tables)
    assert heard == unheard
    assert {(it["outcome"], it["unavailable_because"], it["eligible"]) for it in heard[4:]} == {
        ("unobserved", "dropped_out", "1")
    }
    assert {(it["outcome"], it["dropped_out"]) for it in back[4:34]} == {("missed", "0")}
