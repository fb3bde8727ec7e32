"""A host that rings its own alarms, calls from any thread, and is killed between calls."""

import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_agent import Agent, Companion
from edge_agent.config.checks import BEST
from edge_agent.decide.decision import Result
from edge_agent.errors import BundleError, ConfigError, InputError
from edge_agent.forecast.bundle import DEFAULT_FOLDER
from edge_agent.forecast.runtime import no_runtime
from edge_agent.routine.windows import instant
from edge_agent.store.deliveries import Status
from tests.helpers import IDLE, MINE, NEIGHBOURS, RUNNING, config, frame, local, run_until
from tests.rig.study import FIRST

USUAL = {"timezone": "Europe/London", "morning": "07:30", "evening": "22:00"}
FIXED = USUAL | {"timing": "usual-offset", "offset_h": 1}
START = instant(FIRST, 0, UTC)


class Phone:
    """With `killed`, each call is made by a new companion, and the last is never closed."""

    def __init__(self, folder, *, killed=False, days=3):
        self._start = lambda: Companion(folder, days, runtime=no_runtime)
        self.companion, self._killed = self._start(), killed
        self.alarms, self.rung = {}, []

    def call(self, name, *arguments, now):
        self.wait_until(now)
        if self._killed:
            self.companion = self._start()
        if schedule := getattr(self.companion, name)(*arguments, now=now):
            assert not {alarm.id for alarm in schedule.alarms} & set(schedule.cancel)
            self.alarms = {id: it for id, it in self.alarms.items() if id not in schedule.cancel}
            self.alarms |= {alarm.id: alarm for alarm in schedule.alarms}
            assert sorted(self.alarms) == [alarm.id for alarm in schedule.alarms]
        return schedule

    def wait_until(self, now):
        """It confirms each alarm, but asks for no more until its next call."""
        rung = [self.alarms.pop(id) for id, it in sorted(self.alarms.items()) if it.at <= now]
        self.rung += rung
        for alarm in rung:
            with self.companion.agent() as agent:
                agent.report_alarm(alarm.id, Status.DELIVERED, alarm.at)

    def decisions(self):
        with self.companion.agent() as agent:
            assert agent.audit() == []
            return agent.decisions()


def sent_ids(decisions):
    return [
        2 * decision.window + step
        for decision in decisions
        for step, result in enumerate((decision.result, decision.follow_up_result))
        if result is Result.SENT
    ]


def test_it_plans_days_ahead_and_cancels_what_a_brushing_answers(home):
    phone = Phone(home)
    first = phone.call("configure", FIXED, now=local("2026-03-02 12:00")).alarms
    assert [f"{alarm.at:%d %H:%M}" for alarm in first[:3]] == ["02 21:00", "03 06:30", "03 21:00"]
    assert (len(first), first[0].silent, first[1].silent) == (6, False, True)
    early, late = local("2026-03-02 20:00"), local("2026-03-03 07:00")
    assert phone.call("brushed", early, 120, now=early).cancel == [first[0].id]
    assert phone.call("schedule", now=late).cancel == [first[0].id]
    assert phone.call("brushed", late, 120, now=late).cancel == [first[0].id, first[1].id]
    assert phone.rung == [first[1]]
    pause = {"pause_from": "2026-03-03", "pause_until": "2026-03-04"}
    assert f"{phone.call('configure', pause, now=late).alarms[0].at:%d %H:%M}" == "05 06:30"


def test_delivery_taps_and_failures_are_logged_once(home):
    phone = Phone(home)
    phone.wait_until = lambda now: None
    evening, morning = phone.call("configure", FIXED, now=local("2026-03-02 12:00")).alarms[:2]
    phone.alarms = {}
    for name in ("delivered", "delivered", "tapped", "tapped", "delivered"):
        phone.call(name, evening.id, now=local("2026-03-02 21:06"))
    phone.alarms = {}
    phone.call("failed", morning.id, now=local("2026-03-03 09:00"))
    with pytest.raises(InputError, match="no reminder's id"):
        phone.call("tapped", 7, now=local("2026-03-03 09:00"))
    with phone.companion.agent() as agent:
        *_, tapped, failed = agent.summaries(local("2026-03-03 20:00"))
        assert agent.windows()[-2].reminder_hour == pytest.approx(5.1)
    assert (tapped["decision"]["deliveries"], tapped["app_opened"]) == ({"app": "tapped"}, True)
    assert failed["decision"]["result"] == "failed"


def test_a_host_that_calls_in_each_window_gets_the_daemons_reminders(home):
    phone, rng, ticked = Phone(home), random.Random(0), []
    phone.call("configure", USUAL, now=START)
    with Agent(config(), runtime=no_runtime) as agent:
        for window in range(FIRST, FIRST + 40):
            start, stop = (
                instant(window, 0, UTC),
                instant(window + 1, 0, UTC) - timedelta(seconds=1),
            )
            at = instant(window, rng.gauss(3 + 2 * (window % 2), 0.8), UTC)
            ticked += run_until(agent, start, at)
            agent.add_brushing(at, 100)
            ticked += run_until(agent, at, stop)
            phone.call("brushed", at, 100, now=at)
    assert phone.rung == [reminder for _, reminder in ticked]
    assert len(ticked) > 20


SETTINGS = [{}, {"probability": 0.5}, {"policy": "learned", **BEST}, BEST]
STEPS = st.tuples(
    st.floats(0, 40), st.sampled_from(["schedule", "brushed", "late", "zone", "context"])
)


@settings(max_examples=30)
@given(st.sampled_from(SETTINGS), st.lists(STEPS, min_size=4, max_size=14))
def test_what_rang_is_what_is_logged_however_the_host_calls(tmp_path_factory, extra, steps):
    phone, now = Phone(tmp_path_factory.mktemp("phone"), killed=True), START
    phone.call("configure", USUAL | extra, now=now)
    for number, (hours, step) in enumerate(steps):
        now += timedelta(minutes=round(hours * 60))
        name, *arguments = {
            "brushed": ("brushed", now, 120),
            "late": ("brushed", now - timedelta(hours=3), 120),
            "zone": ("configure", {"timezone": ["Asia/Tokyo", "America/Denver"][number % 2]}),
            "context": ("set_context", {"away": number % 2 == 0}),
        }.get(step, (step,))
        phone.call(name, *arguments, now=now)
    phone.call("schedule", now=now + timedelta(hours=1))
    phone.call("schedule", now=now + timedelta(hours=1))
    rung = [alarm.id for alarm in phone.rung]
    if "probability" in extra or "zone" not in dict(map(reversed, steps)):
        assert len(set(rung)) == len(rung)
        assert sorted(rung) == sent_ids(phone.decisions())
    else:  # a flight west brings windows round again, and sets their first decisions aside
        assert set(rung) >= set(sent_ids(phone.decisions()))


def test_a_week_unattended_logs_every_coin_and_keeps_to_the_budget(home):
    phone = Phone(home, days=7)
    phone.call("configure", USUAL | BEST | {"probability": 0.5}, now=START)
    for window in range(FIRST, FIRST + 6):  # early brushings save up for follow-ups
        phone.call("brushed", at := instant(window, 0.1, UTC), 120, now=at)
    phone.call("schedule", now=instant(FIRST + 20, 0, UTC))
    week = phone.decisions()[6:20]
    assert [decision.window for decision in week] == list(range(FIRST + 6, FIRST + 20))
    for decision in week:
        assert decision.result is (Result.SENT if decision.draw < 0.5 else Result.NOT_DRAWN)
    assert sum(decision.follow_up_result is Result.SENT for decision in week) <= 6


def test_a_brushing_heard_across_kills_is_one_brushing_and_cancels_its_alarm(home):
    phone, began = Phone(home, killed=True), local("2026-03-02 20:59")
    evening = phone.call("configure", FIXED, now=local("2026-03-02 12:00")).alarms[0]
    phone.companion.enrol(MINE)
    assert phone.call("heard", NEIGHBOURS, frame(RUNNING, 30), now=began) is None
    for second in range(1, 121):
        payload = frame(RUNNING if second < 120 else IDLE, second)
        phone.call("heard", MINE, payload, now=began + timedelta(seconds=second))
    [brushing] = phone.companion.brushings()
    assert (brushing.start, brushing.duration_s, brushing.end_seen) == (began, 120, True)
    assert (phone.rung, evening.id in phone.alarms) == ([], False)


def test_many_threads_lose_nothing(home):
    companion, now = Companion(home, days=1), START + timedelta(days=30)
    companion.configure(USUAL, now)

    def work(number):
        companion.brushed(START + timedelta(hours=9 * number), 100, now)
        if number % 10 == 0:
            companion.close()
        return companion.upcoming(now)

    with ThreadPoolExecutor(8) as pool:
        assert len(list(pool.map(work, range(60)))) == len(companion.brushings()) == 60


def test_bad_settings_change_nothing(home):
    companion = Companion(home)
    with pytest.raises(ConfigError, match="call configure"):
        companion.schedule()
    with pytest.raises(BundleError):
        companion.configure(USUAL | {"bundle": "absent"}, START)
    before = companion.configure(USUAL, START)
    for bad, error in (({"evening": "noon"}, ConfigError), ({"bundle": "absent"}, BundleError)):
        with pytest.raises(error):
            companion.configure(bad, START)
    assert Companion(home).schedule(START) == before


def test_a_bundle_that_has_gone_can_be_given_up(home, tmp_path):
    folder = shutil.copytree(DEFAULT_FOLDER, tmp_path / "bundle")
    Companion(home).configure(USUAL | {"bundle": folder}, START)
    shutil.rmtree(folder)
    assert Companion(home).configure({"bundle": None}, START).alarms


def test_an_alarm_that_rings_early_is_not_set_again_and_a_long_pause_ends_with_one(home):
    companion = Companion(home, days=1)
    evening = companion.configure(FIXED, local("2026-03-02 12:00")).alarms[0]
    early = evening.at - timedelta(seconds=20)
    assert evening not in companion.delivered(evening.id, early).alarms
    first = companion.configure({"pause_until": "2026-06-01"}, evening.at).alarms[0]
    assert first.at == local("2026-06-02 06:30")


def test_importing_it_opens_nothing_starts_nothing_and_sets_no_logging(tmp_path):
    script = """
import logging, os, sys, threading
events = []
def watch(event, arguments):
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if writes or event.startswith(("socket.", "sqlite3.connect", "subprocess.", "os.mkdir")):
        events.append((event, arguments))
sys.addaudithook(watch)
import edge_agent.bridge
edge_agent.Companion("folder")
assert not events, events
assert threading.active_count() == 1
assert not logging.root.handlers and not logging.getLogger("edge_agent").handlers
assert not {"bleak", "apscheduler", "onnxruntime"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-B", "-c", script], cwd=tmp_path, check=True)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("name", "value"),
    [("set_context", {"a": 10**400}), ("enrol", "\ud800"), ("tapped", 10**400)],
    ids=range(3),
)
def test_what_cannot_be_stored_is_an_input_error(home, name, value):
    (companion := Companion(home, days=1)).configure(USUAL)
    with pytest.raises(InputError, match="cannot be stored"):
        getattr(companion, name)(value)
