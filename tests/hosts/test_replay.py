import csv
from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_agent.files.events import read_cohort
from edge_agent.hosts.replay import replay
from edge_agent.routine.coverage import percent_of, scored_windows
from edge_agent.routine.windows import locate
from models.common.cohort import Cohort
from tests.helpers import planner_with, real_data, routine, write_events


def test_the_plan_has_every_window_and_bears_out_the_coverage(cli, tmp_path, home):
    people = {"a": routine(1), "=b": routine(2), "brief": routine(3, days=5)}
    events, plan = write_events(tmp_path / "events.csv", people), tmp_path / "plan.csv"
    summary = cli.json("replay", events, "--tolerance", 1.5, "--no-follow-up", "--out", plan)
    rows = list(csv.DictReader(plan.read_text().splitlines()))

    scores = []
    for name, times in [("a", people["a"]), ("'=b", people["=b"])]:
        hits = []
        for step, row in enumerate(row for row in rows if row["participant"] == name):
            start, planned = (
                datetime.fromisoformat(row[k]) for k in ("window_start", "planned_at")
            )
            assert start == times[0].replace(hour=4, minute=0) + timedelta(hours=12 * step)
            waits = [t - planned for t in times if start <= t < start + timedelta(hours=12)]
            assert row["sent"] == str(int(all(wait > timedelta() for wait in waits)))
            if waits and step >= 14:
                hits.append(any(timedelta() < wait <= timedelta(hours=1.5) for wait in waits))
        scores.append(100 * np.mean(hits))
    assert summary["coverage"] == pytest.approx(np.mean(scores))
    assert (summary["people"], summary["people_scored"], summary["windows"]) == (3, 2, len(rows))
    assert f"{summary['coverage']:.1f}%" in cli(
        "replay", events, "--tolerance", 1.5, "--no-follow-up"
    )
    assert not home.exists()


@settings(max_examples=20)
@given(st.integers(0, 1000), st.integers(1, 40), st.sampled_from(["usual", "mean-sigma"]))
def test_a_plan_never_depends_on_anything_after_its_window_starts(seed, step, timing):
    times = routine(seed)
    cut = locate(times[0])[0] + step
    other = [t for t in times if locate(t)[0] < cut]
    other += [t for t in routine(seed + 1) if locate(t)[0] >= cut]
    ours, theirs = replay(times, timing=timing), replay(other, timing=timing)
    through_cut = cut - ours.history.first_window + 1
    assert (
        ours.reminders.planned[:through_cut, 0].tolist()
        == theirs.reminders.planned[:through_cut, 0].tolist()
    )


def test_utc_times_need_a_zone(cli, tmp_path):
    events = tmp_path / "events.csv"
    events.write_text("participant,timestamp\na,2025-03-01T22:00:00Z")
    assert "--timezone" in cli.refused("replay", events)
    cli("replay", events, "--timezone", "Asia/Tokyo", "--out", tmp_path / "plan.csv")
    assert "a,2025-03-02T04:00:00," in (tmp_path / "plan.csv").read_text()


def test_mistakes_are_refused_before_any_work(cli, tmp_path):
    events = write_events(tmp_path / "events.csv", {"a": routine(1)})
    assert "tolerance" in cli.refused("replay", events, "--tolerance", -1)
    assert "mean-sigma" in cli.refused("replay", events, "--timing", "soon")
    assert "not the input" in cli.refused("replay", events, "--out", events)
    crowded = [datetime(2025, 3, 1, 8, minute) for minute in range(60)]
    assert "limit" in cli.refused("replay", write_events(events, {"a": crowded}))
    century = [datetime(2000, 1, 2), datetime(2099, 1, 1)]
    assert "limit" in cli.refused("replay", write_events(events, dict.fromkeys(range(30), century)))


def test_it_shows_closeness_and_lapses_and_lists_the_first_reminder_first(cli, tmp_path):
    days = [datetime(2025, 3, 3) + timedelta(day) for day in range(30)]
    times = [
        day + timedelta(hours=hour)
        for day in days
        for hour in (7.5, 22)
        if hour < 22 or day.day % 3
    ]
    events, plan = write_events(tmp_path / "events.csv", {"a": times}), tmp_path / "plan.csv"
    summary = cli.json("replay", events, "--out", plan)
    assert min(summary[key] for key in ("coverage", "within_30_min", "lapses_caught")) > 90
    assert cli.json("replay", events, "--closeness", 0)["within_30_min"] < 10
    assert "Lapses caught: 0.0%" in cli("replay", events, "--no-follow-up")
    rows = list(csv.DictReader(plan.read_text().splitlines()))
    assert len(rows) > 1.9 * summary["windows"]
    assert [row["planned_at"] for row in rows] == sorted(row["planned_at"] for row in rows)


def real_coverage(spans_h, **settings):
    """By the batch loop, which `test_backtest` shows to be the agent's equal, and far quicker."""
    scores = []
    for path in real_data("habits").glob("*.csv"):
        cohort = Cohort.recorded(read_cohort(path))
        reminders, scored = (
            cohort.backtest(planner_with(**settings)),
            scored_windows(cohort.brushings),
        )
        covered = (reminders.cover(cohort.brushings, it, sent_only=False) for it in spans_h)
        scores.append([np.nanmean(percent_of(each, scored)) for each in covered])
    return np.mean(scores, 0)


@pytest.mark.slow
def test_the_measure_reproduces_the_published_figure_for_the_usual_time():
    assert real_coverage([2], timing="usual") == pytest.approx([41.3], abs=0.05)


@pytest.mark.slow
def test_on_real_habits_the_defaults_are_closer_than_the_papers_rule():
    assert (real_coverage([0.5, 1, 2]) > [19, 43, 67]).all()


@pytest.mark.slow
def test_on_real_habits_closeness_0_keeps_the_flat_metrics_figures():
    for hours in range(1, 6):
        flat, before = (
            real_coverage([hours], tolerance_h=hours, **it)
            for it in ({"closeness": 0}, {"probability": 0.5})
        )
        assert flat > before - 0.5
