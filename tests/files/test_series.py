"""Steps and brushings as day series."""

import gzip
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_agent import Brushing, DaySeries
from edge_agent.errors import InputError
from edge_agent.files.series import read_series
from edge_agent.recommend.days import BoxCox
from edge_agent.routine.windows import locate
from tests.helpers import real_data

MONDAY = datetime(2016, 4, 4)
TIMES = [MONDAY + timedelta(minutes=minute) for minute in range(2 * 1440)]
STEPS = np.random.default_rng(0).poisson(0.5, len(TIMES)) * 20
CLEAN = ["participant,timestamp,steps"]
CLEAN += [f"ann,{time.isoformat()},{steps}" for time, steps in zip(TIMES, STEPS, strict=True)]


def american(time):
    return f"{time.month}/{time.day}/{time.year} {time.hour % 12 or 12}:{time:%M:%S %p}"


LAYOUTS = {
    "clean.csv": CLEAN,
    "packed.csv.gz": CLEAN,
    "untidy.csv": ["\ufeffBaseline", "", CLEAN[0].upper(), *CLEAN[:0:-1], ",,", *CLEAN[5:99]],
    "semicolons.csv": [line.replace(",", ";") + ",0" * (n > 0) for n, line in enumerate(CLEAN)],
    "sparse.csv": [line for line in CLEAN if not line.endswith(",0")],
    "narrow.csv": ["Id,ActivityMinute,Steps"]
    + [f"ann,{american(time)},{steps}" for time, steps in zip(TIMES, STEPS, strict=True)],
    "ann.csv": ["ActivityMinute,Steps"]
    + [f"{american(time)},{steps}" for time, steps in zip(TIMES, STEPS, strict=True)],
    "wide.csv": ["Id,ActivityHour," + ",".join(f"Steps{minute:02}" for minute in range(60))]
    + [
        f"ann,{american(time)},{','.join(map(str, hour))}"
        for time, hour in zip(TIMES[::60], STEPS.reshape(-1, 60), strict=True)
    ],
}


def write(path, lines):
    data = "\r\n".join(lines).encode()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_days(name, tmp_path):
    series = read_series(write(tmp_path / name, LAYOUTS[name]))["ann"]
    assert series.days.astype("datetime64[D]").tolist() == [date(2016, 4, 4), date(2016, 4, 5)]
    np.testing.assert_array_equal(series.binned(10).ravel(), STEPS.reshape(-1, 10).sum(1))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (["a,2016-04-04 10:00,-3"], "line 2: steps '-3'"),
        (["a,2016-04-04 10:00,1.086"], "thousands point"),
        (["a,2016-04-04 10:00,many"], "not a number"),
        (["a,2016-04-04 00:00,9000", "a,2016-04-05 00:00,8000"], "by the minute"),
        (["a,04/05/2016 10:00,3"], "--date-order"),
        (["a,2016-04-04T10:00Z,3"], "--timezone"),
        ([",2016-04-04 10:00,3"], "participant is empty"),
        ([], "no rows"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(rows, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read_series(write(tmp_path / "steps.csv", [CLEAN[0], *rows]))


def test_a_packed_file_is_measured_unpacked_and_must_be_whole(tmp_path, monkeypatch):
    path = write(tmp_path / "steps.csv.gz", CLEAN * 20)
    monkeypatch.setattr("edge_agent.files.series.LARGEST_MB", 1)
    with pytest.raises(InputError, match="limit of 1 MB"):
        read_series(path)
    path.write_bytes(path.read_bytes()[:999])
    with pytest.raises(InputError, match="not a whole gzip"):
        read_series(path)


def test_the_hour_that_comes_twice_is_added_up(tmp_path):
    rows = [
        "a,2016-10-30T01:30+01:00,5",
        "a,2016-10-30T01:30+00:00,7",
        "a,2016-10-30T01:31+00:00,1",
    ]
    assert read_series(write(tmp_path / "steps.csv", [CLEAN[0], *rows]))["a"].minutes[0, 90] == 12


def test_of_two_counts_for_one_time_the_larger_is_kept(tmp_path):
    rows = ["08:00,20", "08:01,5", "08:01:00,12", "08:01,", "08:02:10,1", "08:02:40,2"]
    path = write(tmp_path / "a.csv", ["timestamp,steps", *(f"2025-03-04 {it}" for it in rows)])
    assert read_series(path)["a"].minutes[0, 480:483].tolist() == [20, 12, 3]


def test_a_watch_and_a_phone_do_not_double_the_steps(tmp_path):
    rows = ["08:00:00Z,50,Watch", "08:01:00Z,60,watch", "08:02:13Z,100,Phone", "12:00:07Z,30,Phone"]
    rows = ["timestamp,steps,data source", *(f"2025-03-04T{it}" for it in rows)]
    minutes = read_series(write(tmp_path / "a.csv", rows), zone=UTC)["a"].minutes[0]
    assert {at: minutes[at] for at in np.flatnonzero(minutes)} == {480: 50, 481: 60, 720: 30}


FIT = [
    "Start time,End time,Distance (m),Step count",
    "06:00:00.000-05:00,06:15:00.000-05:00,90.5,150",
    "06:15:00.000-05:00,06:30:00.000-05:00,,",
    "18:00:00.000-05:00,18:15:00.000-05:00,400,600",
]


def test_a_google_fit_day_is_dated_by_its_name(tmp_path):
    [day] = read_series(write(tmp_path / "2025-03-04.csv", FIT)).values()
    assert day.days.astype("datetime64[D]").tolist() == [date(2025, 3, 4)]
    assert (day.daily_mean(), day.resolution_min, day.binned(15)[0, 72]) == (750, 15, 600)
    with pytest.raises(InputError, match="no full date"):
        read_series(write(tmp_path / "fit.csv", FIT))


def test_days_with_no_steps_or_few_records_are_not_valid():
    quarters = np.arange(5 * 96)
    recorded = (quarters < 4 * 96 + 30) & (quarters // 96 != 3)
    steps = 30 * (quarters % 2) * (quarters // 96 != 1)
    series = DaySeries.of_steps(15 * quarters[recorded], steps[recorded])
    assert (series.days.tolist(), series.resolution_min) == ([0, 2], 15)
    assert series.binned(10)[0, :3].tolist() == [0, 10, 20]


@given(st.sets(st.integers(0, 60), min_size=7), st.integers(0, 99))
def test_a_missing_day_is_filled_from_the_same_weekday(days, seed):
    days = np.array(sorted(days | set(range(20, 27))))
    weeks = DaySeries("steps", days, np.ones((len(days), 1440))).weeks(np.random.RandomState(seed))
    dates = days[weeks].astype("datetime64[D]").tolist()
    assert all([day.weekday() for day in week] == list(range(7)) for week in dates)
    whole = {
        (days[-1] - day) // 7
        for day in days
        if np.sum((days[-1] - days) // 7 == (days[-1] - day) // 7) >= 4
    }
    assert len(weeks) == len(whole)
    assert {day for day in days if (days[-1] - day) // 7 in whole} <= set(days[weeks].flat)


def test_box_cox_is_scipys_on_one_more_than_the_count():
    boxcox1p = pytest.importorskip("scipy.special").boxcox1p
    counts = np.array([0.0, 1, 40, 900])
    for power in (0, 0.3, 1):
        np.testing.assert_allclose(BoxCox(power, 2)(counts), boxcox1p(counts, power) / 2)


def test_a_day_of_brushing_runs_from_four_and_an_empty_one_counts_if_watched():
    times = [MONDAY + timedelta(hours=hours) for hours in (7, 24.5, 79)]
    brushings = [Brushing(time.replace(tzinfo=UTC), 90) for time in times]
    series = DaySeries.of_brushings(brushings, unobserved=[locate(times[0])[0] + 5])
    assert (series.days - series.days[0]).tolist() == [0, 1, 3]
    assert np.argwhere(series.minutes).tolist() == [[0, 180], [0, 1230], [2, 180]]
    assert series.daily_mean() == 90


def test_the_real_files_are_read_whole():
    for name, people, width in (("fitabase_1min", 33, 1), ("t1duom_15min", 17, 15)):
        series = read_series(real_data(f"steps/{name}.csv.gz")).values()
        assert [own.resolution_min for own in series] == [width] * people
        assert 5000 < np.median([own.daily_mean() for own in series]) < 10_000
