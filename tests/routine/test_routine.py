from datetime import date, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.routine.coverage import is_covered
from edge_agent.routine.features import FEATURES, RecentWeeks, Slot
from edge_agent.routine.windows import is_evening, is_weekend, locate, wall_time, weekday

NONE = np.nan


@pytest.mark.parametrize(
    ("clock", "start", "evening"),
    [
        ("2025-03-04 04:00", "2025-03-04 04:00", False),
        ("2025-03-04 15:59", "2025-03-04 04:00", False),
        ("2025-03-04 16:00", "2025-03-04 16:00", True),
        ("2025-03-05 03:59", "2025-03-04 16:00", True),
    ],
)
def test_windows_turn_at_four_and_sixteen(clock, start, evening):
    window, _ = locate(datetime.fromisoformat(clock))
    assert (wall_time(window), is_evening(window)) == (datetime.fromisoformat(start), evening)


@given(st.datetimes(datetime(2000, 1, 1), datetime(2099, 1, 1)))
def test_a_window_and_an_hour_name_one_time(moment):
    moment = moment.replace(microsecond=0)
    window, hour = locate(moment)
    assert wall_time(window, hour) == moment
    assert weekday(window) == date.weekday(wall_time(window))


def test_the_weekend_runs_from_friday_evening_to_sunday_morning():
    friday = locate(datetime(2025, 3, 7, 8))[0]
    assert is_weekend(friday + np.arange(7)).tolist() == [0, 1, 1, 1, 1, 0, 0]


def features_after(hours, missed=()):
    """Evenings as given, and a morning at hour 2 after each, in which the app is opened."""
    past = RecentWeeks.empty(())
    for day, hour in enumerate(hours):
        past = past.after(np.array(hour), np.array(day in missed), np.array(False))
        past = past.after(np.array(2.0), np.array(False), np.array(True))
    saturday_evening = np.array(locate(datetime(2025, 3, 8, 22))[0])
    return dict(zip(FEATURES, past.features(Slot(saturday_evening, 6.5, len(hours))), strict=True))


def test_the_features_of_a_week():
    row = features_after([1.0, 4.0, NONE, NONE, NONE, 8.0, 6.0, NONE], missed={2, 7})
    weights = [0.9**6, 0.9**2, 0.9]
    assert row == pytest.approx(
        {
            "evening": 1,
            "weekend": 1,
            "recent": 6,
            "earliest": 4,
            "latest": 8,
            "average": np.average([4, 8, 6], weights=weights),
            "variation": np.std([4, 8, 6]) / 6,
            "missed": 2,
            "usual": 6.5,
            "other_earliest": 2,
            "other_latest": 2,
            "other_average": 2,
            "other_variation": 0,
            "other_missed": 0,
            "day": 8,
            "weekday": 5,
            "app_opened": 1,
        }
    )


@pytest.mark.parametrize(("hours", "fallback"), [([], 6.5), ([3.0, *[NONE] * 9], 3), ([0.0], 0)])
def test_an_empty_week_falls_back_to_the_last_time_and_then_the_usual(hours, fallback):
    row = features_after(hours)
    times = [row[name] for name in ("recent", "earliest", "latest", "average")]
    assert times == pytest.approx([fallback] * 4)
    assert row["variation"] == pytest.approx(0)


def test_coverage_is_open_at_the_reminder_and_closed_at_the_tolerance():
    brushings = np.array([[5, NONE], [7, NONE], [7.01, NONE], [4, 6], [NONE, NONE]])
    assert is_covered(brushings, np.full(5, 5.0), 2).tolist() == [False, True, False, True, False]
