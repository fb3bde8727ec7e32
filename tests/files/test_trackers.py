"""Tables in the layouts that trackers write. The rows are made up."""

import tracemalloc
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.errors import InputError
from edge_agent.files.events import read_cohort
from edge_agent.files.imports import examine, read_import

PARIS, NOW = ZoneInfo("Europe/Paris"), datetime(2026, 1, 1, tzinfo=UTC)
A, B, OTHER = "2025-06-13 07:30", "2025-06-13 22:05", "2025-06-13 12:10"
TIMED, UNTIMED = [(A, 120), (B, 150)], [(A, None), (B, None)]


@pytest.fixture
def write(tmp_path):
    def write(lines):
        (path := tmp_path / "table.csv").write_text(lines.replace(" // ", "\n"), "utf-8")
        return path

    return write


@pytest.fixture
def read(write):
    def read(lines, **options):
        found = [it.brushing for it in read_import(write(lines), PARIS, NOW, **options)]
        return [(f"{it.start.astimezone(PARIS):%Y-%m-%d %H:%M}", it.duration_s) for it in found]

    return read


@pytest.mark.parametrize(
    "lines",
    [
        # Times
        "Start date,Start time,Duration // 13/06/2025,07:30,2:00 // 13/06/2025,22:05,2:30",
        "Day,Time,Seconds // 2025-06-13 00:00:00,7:30 AM,120 // 2025-06-13,10:05 PM,150",
        f"startDate,endDate // {A},2025-06-13 07:32 // {B},2025-06-13 22:07:30",
        "Date,From,To // 2025-06-13,07:30,07:32 // 2025-06-13,22:05,22:07:30",
        "Time (UTC),duration_ms // 2025-06-13 05:30,120000 // 2025-06-13 20:05,150000",
        "date_utc,time_utc,seconds // 2025-06-13,05:30,120 // 2025-06-13,20:05,150",
        f"utc_time,local_time,seconds // 2025-06-13 05:30,{A},120 // 2025-06-13 20:05,{B},150",
        "time,timezone,seconds // 2025-06-13 06:30,Europe/London,120 // 2025-06-13 20:05,UTC,150",
        f"From,2025-06-01 // timestamp,duration_s // {A},120 // {B},150",
        # Durations
        f"timestamp,Duration (min) // {A},2 // {B},2.5",
        f"timestamp,DurationInSeconds,minutes // {A},120,2 // {B},150,2",
        f"timestamp,duration // {A},2 min // {B},2m 30s",
        f"start,end,duration // {A},2025-06-13 07:32,120 // {B},2025-06-13 22:07,150",
        f"timestamp,duration_s // {A},120 // {OTHER},0 // {B},150",
        # Our own layout, whatever else it has
        f"timestamp,duration_s,wobble,note // {A},120,3,new toothbrush // {B},150,4,after work",
        f"timestamp,duration_s,type,name // {A},120,manual,Sam // {B},150,Electric,Sam",
        f"timestamp,duration_s,status,brush // {A},120,0,Oral-B // {B},150,0,travel toothbrush",
        f"timestamp,duration_s,status // {A},120,synced // {B},150,new",
        f"timestamp,duration_s,description // {A},120,quick // {B},150,",
        f"timestamp,duration_s,note,brush_type // {A},120,morning brush,a // {B},150,tired,b",
        f"timestamp,duration_s,brushing_time,end // {A},120,morning,heard // {B},150,evening,",
        f"timestamp,duration_s,status,project // {A},120,completed,SMILE // {B},150,aborted,SMILE",
        f"timestamp,duration_s,type // {A},120,brushing // {B},150,manual",
        f"timestamp,Brushing time,Hour // {A},2:00,7 // {B},2:30,22",
        f"Session start,Brushing duration (s),Zones,Streak // {A},120,6,1 // {B},150,6,2",
        # Several activities
        f"activity name,time started,time ended,categories,duration,duration minutes"
        f" // Teeth,{A}:00,2025-06-13 07:32:00,Teeth,0:2:0,2"
        f" // Floss,{OTHER}:00,2025-06-13 12:12:00,Teeth,0:2:0,2"
        f" // Teeth,{B}:00,2025-06-13 22:07:30,Teeth,0:2:30,2",
        "User,Project,Task,Description,Start date,Start time,End date,End time,Duration"
        " // Jo,Health,,Brush teeth,2025-06-13,07:30:00,2025-06-13,07:32:00,00:02:00"
        " // Jo,Shop,,,2025-06-13,09:00:00,2025-06-13,17:00:00,08:00:00"
        " // Jo,Health,,brushing my teeth,2025-06-13,22:05:00,2025-06-13,22:07:30,00:02:30",
        f"Activity type,Duration,From,To // Teeth,00:02,{A},2025-06-13 07:32"
        f" // Sleep,08:00,soon,later // Teeth,00:02,{B},2025-06-13 22:07:30"
        " //  // Activity type,Duration,% // Teeth,00:04,0.8",
        f"type,startDate,endDate // HKCategoryTypeIdentifierToothbrushingEvent,{A},2025-06-13 07:32"
        f" // HKCategoryTypeIdentifierToothbrushingEvent,{B},2025-06-13 22:07:30",
        # A column for each measure
        f"Date/Time,Step Count (count),Toothbrushing (s),Handwashing (s) // {A},3,120,"
        f" // {OTHER},90,,20 // 2025-06-13 13:01,4,0, // {B},,150,",
    ],
)
def test_a_layout_with_durations_is_read(read, lines):
    assert read(lines) == TIMED


@pytest.mark.parametrize(
    "lines",
    [
        f"timestamp,note,mode // {A},,daily // {B},tired,sensitive",
        f",timestamp,Weekday,Device ID,unused // 0,{A},Fri,a1, // 1,{B},Fri,a1,",
        f"BrushID,timestamp,signal // b,{A},-60 // b,{B},-71",
        f"Type,Start,End,Notes // Brush teeth,{A},, // Feed,{OTHER},,teeth // Brush teeth,{B},,",
        f"time,event // {A},🪥 // {OTHER},hair brushing // {OTHER},brush dog // {B},Teeth (PM)",
        f"time,habit,done // {A},teeth,yes // {OTHER},teeth,no // {OTHER},run,yes // {B},teeth,✓",
        f"time,habit,status // {A},teeth,Done // {OTHER},teeth,Skipped // {B},teeth,done",
        f"time,activity,Teeth // {A},wake,yes // {OTHER},work,no // {B},bed,yes",
        f"time,mode,score // {A},daily,90 // {B},daily,85",
        f"time,status // {A}, // {OTHER},missed // {B},",
        f"time,skipped // {A},FALSE // {OTHER},TRUE // {OTHER},skipped // {B},",
        f"start,tracker,value // {A},brush_teeth,1 // {OTHER},brush_teeth,0 // {B},brush_teeth,1",
        f"timestamp,Brushed teeth?,Flossed,Weight // {A},Y,N,70 // {OTHER},N,Y, // {B},x,,",
        f"time,outcome,brushed,duration_s // {A},brushed,1,0 // ,missed,0,0 // {B},brushed,1,0",
    ],
)
def test_a_layout_without_durations_is_read(read, lines):
    assert read(lines) == UNTIMED


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (f"start_time,activity // {A},work // {B},lunch", "'work', 'lunch'.*--activity"),
        (f"timestamp,duration_s,activity // {A},120,plank", "--activity"),
        (f"timestamp,duration_s,kind // {A},120,Hair brushing", "--activity"),
        (f"timestamp,event // {A},teeth whitening // {B},new toothbrush", "--activity"),
        (f"timestamp,task // {A},clean toothbrush // {B},Tooth", "--activity"),
        (f"timestamp,habit // {A},floss teeth // {B},clean brush", "--activity"),
        (f"timestamp,tracker // {A},🍺", "--activity"),
        (f"timestamp,duration_s,distance_km // {A},300,1.1", "--all-rows"),
        (f"timestamp,duration_s,name // {A},120,Sam // {B},120,Kim", "people"),
        (f"timestamp,child // {A},Sam // {B},Kim", "--participant"),
        (f"timestamp,score // {A},80", "--all-rows"),
        (f"timestamp,state // {A},on // {B},off", "--all-rows"),
        (f"timestamp,result // {A},5.4", "--all-rows"),
        (f"timestamp,Length (m) // {A},2", "--all-rows"),
        (f"Start,Type,Duration // {A},Brush teeth,00:02", "--unit h"),
        (f"timestamp,pressure // {A},1013", "--all-rows"),
        (f"activity,category,start // Floss,Teeth,{A}", "--activity"),
        (f"timestamp,weight_kg // {A},70.2", "'weight_kg'.*--all-rows"),
        (f"timestamp,Blood pressure // {A},120/80", "--all-rows"),
        (f"timestamp,Hair brushing (s) // {A},120", "--column"),
        (f"timestamp,Hair brushed // {A},yes", "--column"),
        (f"Date,Number,Duration // {A},5550100,95", "--all-rows"),
        (f"start,name // {A},Yoga // {B},Reading", "--all-rows"),
        (f"start,end,description // {A},2025-06-13 07:35,Standup", "--all-rows"),
        (f"Start,End,Sleep quality // {B},2025-06-14 06:30,80%", "--all-rows"),
        (f"time,minutes // {A},2 // {OTHER},30 // {B},3", "too long"),
        (f"start,end // {B},2025-06-14 06:30", "too long"),
        (f"timestamp,duration_s // {B},28800", "too long"),
        (f"activity,start,end // Teeth cleaning,{OTHER},2025-06-13 12:55", "too long"),
        (f"timestamp,note // {A},brushed teeth // {OTHER},lunch", "--activity 'brushed teeth'"),
        ("full_date,date,time,mood,activities // 2025-06-13,June 13,21:00,rad,teeth", "--all-rows"),
        ("Date,Brush teeth,Run // 2025-06-13,YES_MANUAL,NO", "time of day"),
        ("Date,Brush teeth,Run // 2025-06-13,2,0", "neither yes nor no"),
        ("Date/Time,Toothbrushing (s) // 2025-06-13 00:00:00,250", "daily totals"),
        ("timestamp,duration_s // 2025-06-12T22:00Z,250 // 2025-06-13T22:00Z,240", "daily totals"),
        ("time,Toothbrushing (s) // 2025-06-13 07:00,120 // 2025-06-13 08:00,", "hourly totals"),
        (f"time,Steps,Toothbrushing (s) // {A},12,", "no brushing"),
        (f"time,habit,done // {A},teeth,no", "no brushing"),
        (f"time,Brush AM,Brush PM // {A},1,1", "--column"),
        (f"time,habit,done // {A},teeth,perhaps", "line 2.*neither yes nor no"),
        (f"time,seconds,completed // {A},120,true // {B},40,false", "line 3.*--column"),
        (f"timestamp,duration // {A},2 // {B},3", "--unit min"),
    ],
)
def test_a_table_that_may_hold_no_brushing_is_refused_with_the_cause(read, lines, cause):
    with pytest.raises(InputError, match=cause):
        read(lines)


@pytest.mark.parametrize(
    ("lines", "options", "expected"),
    [
        (f"time,Was // {A},Zähne // {OTHER},Essen // {B},zähne", {"activity": ["ZÄHNE"]}, UNTIMED),
        (f"time,tags // {A},a | tb // {OTHER},a // {B},tb", {"activity": ["tb"]}, UNTIMED),
        (f"time,a,b // {A},,x // {B},x,", {"activity": ["x"], "column": "B"}, UNTIMED[:1]),
        (f"time,a // {A},x // {OTHER},y // {B},z", {"activity": ["x", "z"]}, UNTIMED),
        (f"time,Dents // {A},1 // {OTHER},0 // {B},1", {"column": "dents"}, UNTIMED),
        (f"time,Dents // {A},2 // {OTHER}, // {B},2.5", {"column": "dents", "unit": "min"}, TIMED),
        (f"time,Dents (s) // {A},120 // {OTHER}, // {B},150", {"column": "Dents (s)"}, TIMED),
        (f"timestamp,duration // {A},00:02", {"unit": "h"}, TIMED[:1]),
        (f"timestamp,duration // {A},2 // {B},2.5", {"unit": "min"}, TIMED),
        (f"time,mood,done // {A},ok,1 // {OTHER},ok,0 // {B},bad,1", {"all_rows": True}, UNTIMED),
        (f"time,brushed,x // {A},1,a // {OTHER},0,a // {B},1,a", {"all_rows": True}, UNTIMED),
        (f"time,seconds,completed // {A},120,1 // {B},150,0", {"all_rows": True}, TIMED),
        (f"time,seconds,completed // {A},120,1 // {B},9,0", {"column": "completed"}, TIMED[:1]),
    ],
)
def test_an_option_settles_it(read, lines, options, expected):
    assert read(lines, **options) == expected


def test_an_end_after_midnight_or_a_timer_left_running(read):
    rows = "date,start,end,task // 2025-06-13,23:59,00:01,teeth // 2025-06-14,07:30,21:00,teeth"
    assert read(rows) == [("2025-06-13 23:59", 120), ("2025-06-14 07:30", None)]


def test_other_activities_show_whether_the_day_comes_first(read):
    rows = "date,time,habit // 04/06/2025,07:30,teeth // 13/06/2025,09:00,run"
    assert read(rows) == [("2025-06-04 07:30", None)]


def test_a_name_that_was_nearly_taken_is_the_first_to_be_reported(write):
    names = [*"aabbccdd", "Brush teeth with Sam", "teeth"]
    path = write(" // ".join(["time,habit", *(f"{A},{name}" for name in names)]))
    [reason] = examine(path, PARIS, NOW).left_out
    assert reason == "of other activities ('Brush teeth with Sam', 'a', 'b' and 2 more)"


def test_each_row_says_whether_its_zone_was_assumed(write):
    accounts = read_import(write(f"timestamp // {A} // {B}+02:00 // 1749935100"), PARIS, NOW)
    assert [it.zone_assumed for it in accounts] == [True, False, False]
    assert not read_import(write(f"timestamp_utc // {A}"), PARIS, NOW)[0].zone_assumed


NAMES = ["Brush teeth", "teeth", "Brush hair", "Work", "Floss", "Dentist", ""]


@given(st.lists(st.tuples(st.sampled_from(NAMES), st.booleans()), min_size=1, max_size=12))
def test_exactly_the_done_toothbrushings_are_taken_and_the_rest_counted(tmp_path_factory, entries):
    entries = [("Work", True), *entries]
    times = [datetime(2025, 6, 1, 7, 30, tzinfo=UTC) + timedelta(n) for n in range(len(entries))]
    rows = [f"{time},{name},{done}" for time, (name, done) in zip(times, entries, strict=True)]
    path = tmp_path_factory.getbasetemp() / "life.csv"
    path.write_text("\n".join(["time,habit,done", *rows]))
    truth = [at for at, it in zip(times, entries, strict=True) if it[0] in NAMES[:2] and it[1]]
    if truth:
        reading = examine(path, UTC, NOW)
        assert [it.brushing.start for it in reading.accounts] == truth
        assert sum(reading.left_out.values()) == len(rows) - len(truth)
    else:
        with pytest.raises(InputError):
            examine(path, UTC, NOW)


def test_a_cohort_is_read_in_the_same_layouts_and_may_be_of_another_habit(write):
    header, expected = "person,Start date,Start time (UTC),kind", [datetime(2025, 6, 13, 7, 30)]
    mixed = f"{header} // a,2025-06-13,05:30,teeth // a,2025-06-13,10:00,lunch"
    assert read_cohort(write(mixed), PARIS) == {"a": expected}
    assert read_cohort(write(f"{header} // a,2025-06-13,05:30,lunch"), PARIS) == {"a": expected}


@pytest.mark.parametrize("cell", ["x,", '"\n",'])
@pytest.mark.parametrize("above", ["", f"timestamp\n{A}\n"])
def test_a_very_wide_row_is_refused_in_little_memory(write, above, cell):
    path = write(above + cell * 5_000_000)
    tracemalloc.start()
    with pytest.raises(InputError, match=r"limit|header"):
        read_import(path, UTC, NOW)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 2
