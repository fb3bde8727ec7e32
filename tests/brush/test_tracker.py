"""Each story is a list of (arrival second, state, timer)."""

import json
import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.brush.brands.oralb import decode
from edge_agent.brush.tracker import Tracker
from tests.helpers import IDLE, MENU, PAUSED, RUNNING, SUMMARY, frame, real_data

T0 = 1_750_000_000


def hear(story, tracker=None):
    tracker = tracker or Tracker()
    reports = []
    for t, state, timer_s, *options in story:
        reports += tracker.feed(decode(frame(state, timer_s, **dict(*options))), T0 + t)
    reports += tracker.flush(math.inf)
    return list({brushing.start: brushing for brushing in reports}.values())


def durations(story):
    return [brushing.duration_s for brushing in hear(story)]


def run(start, first, last, every=1):
    return [(start + s, RUNNING, s) for s in range(first, last + 1, every)]


def test_a_vanished_brush_keeps_its_last_timer_and_is_marked():
    [brushing] = hear(run(0, 0, 95))
    assert (brushing.duration_s, brushing.end_seen) == (95, False)


@pytest.mark.parametrize("gap", [51, 150])
def test_a_long_gap_in_reception_is_one_brushing(gap):
    assert durations([(10, RUNNING, 10), (10 + gap, RUNNING, 10 + gap)]) == [10 + gap]


@pytest.mark.parametrize("state", [IDLE, PAUSED])
@pytest.mark.parametrize(("stop", "pause"), [(70, 3), (70, 30), (70, 60), (8, 25), (2, 20)])
def test_a_rinse_pause_counts_once_and_adds_no_time(state, stop, pause):
    story = [*run(0, 0, stop), (stop + 1, state, stop), *run(pause, stop, 120), (200, IDLE, 120)]
    [brushing] = hear(story)
    assert (brushing.duration_s, brushing.start.timestamp(), brushing.end_seen) == (120, T0, True)


@pytest.mark.parametrize("stop_frame", [[(74, IDLE, 74)], []])
@pytest.mark.parametrize("every", [1, 11])
def test_two_brushings_close_together_are_two(stop_frame, every):
    story = [*run(0, 0, 74), *stop_frame, *run(115, 2, 123, every)]
    assert durations(story) == [74, 123]


def test_a_second_brushing_first_heard_above_the_first_ones_total_is_its_own():
    assert durations([*run(0, 0, 20), (21, IDLE, 20), *run(80, 30, 100, 10)]) == [20, 100]


@pytest.mark.parametrize("late", [[42], [0], [2, 3, 4], [3, 22], [62, 63, 64]])
def test_late_frames_do_not_restart_the_count(late):
    story = [*run(0, 0, 64), *((64.1, RUNNING, s) for s in late), *run(0, 65, 120)]
    assert durations(story) == [120]


def test_a_late_frame_in_the_first_seconds_does_not_split_it():
    assert durations([*run(0.9, 0, 8), (9, RUNNING, 3), *run(4, 9, 120)]) == [120]


def test_a_late_frame_of_the_last_brushing_does_not_lengthen_the_next():
    assert durations([*run(0, 0, 120), *run(130, 0, 9), (139, IDLE, 120), *run(130, 10, 30)]) == [
        120,
        30,
    ]


def test_the_final_timer_comes_with_the_stop():
    assert durations([*run(0, 3, 33, 10), (44, IDLE, 42)]) == [42]


def test_a_wiped_or_lingering_timer_changes_nothing():
    after = [(124, IDLE, 123), (150, IDLE, 0), (151, IDLE, 123), (300, SUMMARY, 123)]
    assert durations([*run(0, 0, 122), *after, (9000, SUMMARY, 123)]) == [123]


def test_a_cached_running_frame_is_not_a_new_brushing():
    assert durations([*run(0, 0, 95), (600, RUNNING, 95), (40000, RUNNING, 95)]) == [95]


def test_an_old_lingering_timer_does_not_swallow_the_next_brushing():
    story = [*run(0, 0, 10), (11, IDLE, 10), (40000, IDLE, 10), *run(40001, 12, 120, 12)]
    assert durations(story) == [10, 120]


def test_sparse_frames_date_the_start_and_say_how_little_was_seen():
    [brushing] = hear([(27, RUNNING, 27), (38, RUNNING, 38, {"flags": 0xF2}), (60, IDLE, 45)])
    assert brushing.start.timestamp() == T0
    assert (brushing.observed_s, brushing.high_pressure_s) == (3, 1)


@pytest.mark.parametrize(
    "story",
    [
        [(t, MENU, 0) for t in range(20)],
        [(t, MENU, 51) for t in range(20)],
        [(t, SUMMARY, 51) for t in range(20)],
        [(0, IDLE, 0), (1, RUNNING, 0), (2, RUNNING, 1), (3, 4, 1)],
        [(0, IDLE, 0), (1, IDLE, 120)],
    ],
)
def test_menus_knocks_and_still_timers_are_not_brushings(story):
    assert hear(story) == []


def test_an_old_knock_does_not_lend_its_start():
    [brushing] = hear([(0, RUNNING, 0), (1, IDLE, 0), (500, MENU, 0), *run(505, 0, 60)])
    assert brushing.start.timestamp() == T0 + 505


def test_the_menu_state_counts_when_its_timer_moves():
    assert durations([(t, MENU, t) for t in range(30)]) == [29]


def test_the_mode_is_the_one_used_longest_and_not_the_summary_screens():
    story = [(t, RUNNING, t, {"mode": 1 if t < 20 else 4}) for t in range(0, 61, 10)]
    [brushing] = hear([*story, (170, SUMMARY, 165, {"mode": 3})])
    assert (brushing.mode, brushing.raw_mode) == ("intense", 4)


def a_day_heard_badly(rng, loss):
    story, totals, t = [], [], 0
    for _ in range(rng.randint(1, 4)):
        total = rng.randint(40, 200)
        pause_at, pause = rng.randint(1, total - 1), rng.choice([0, 0, rng.randint(1, 25)])
        sure = {rng.randint(1, 20), rng.randint(30, total - 1)}
        for s in range(total):
            at = t + s + pause * (s > pause_at)
            if s in sure or rng.random() >= loss:
                story.append((at + rng.random(), RUNNING, s))
            if rng.random() < 0.01 and s < total - 25:
                story.append((at + rng.uniform(1, 22), RUNNING, s))
        t += total + pause
        story += [(t + 1, IDLE, total), (t + 5, IDLE, total), (t + 30, IDLE, 0)]
        totals.append(total)
        t += rng.choice([60, 600, 40000])
    return sorted(story), totals


@pytest.mark.parametrize("loss", [0, 0.5, 0.9])
def test_any_day_of_brushings_survives_loss_repeats_and_delay(loss):
    for seed in range(300):
        story, totals = a_day_heard_badly(random.Random(seed), loss)
        assert durations(story) == totals, seed


@given(st.lists(st.tuples(st.floats(-100, 500), st.binary(min_size=11, max_size=11)), max_size=30))
def test_nonsense_frames_never_crash_it(frames):
    tracker, at = Tracker(), T0
    for step, payload in frames:
        at += step
        assert all(each.duration_s >= 5 for each in tracker.feed(decode(payload), at))


def test_each_captured_trace_gives_its_expected_brushings(cli):
    traces = sorted(real_data("ble/traces").glob("oralb-*.jsonl"))
    assert traces
    for trace in traces:
        expected = json.loads(trace.read_text().splitlines()[0])["expected"]["durations_s"]
        assert [each["duration_s"] for each in cli.json("decode", trace)] == expected, trace.name
