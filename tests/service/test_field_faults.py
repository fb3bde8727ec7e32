"""The ways that logging fails in real homes, through unmodified bleak on a fake BlueZ."""

import asyncio
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

import pytest

from edge_agent.brush import connect_policy as connect_policy
from edge_agent.brush import radio
from edge_agent.brush.brands import oclean, sonicare
from edge_agent.brush.radio import Radio
from edge_agent.clock.system import DeviceClock
from edge_agent.clock.trust import ClockReading, Source
from edge_agent.config.home import Home
from edge_agent.service import pairing as enrolment
from edge_agent.service.household import Household
from edge_agent.service.scanner import Scanner, ScanTimeouts
from tests.helpers import (
    CHARGER,
    IDLE,
    MENU,
    MINE,
    NEIGHBOURS,
    PAUSED,
    RUNNING,
    SUMMARY,
    frame,
    until,
)
from tests.rig.bluez import UNBONDED_READS
from tests.rig.handles import ORALB, SONICARE, Oclean, OralB, Sonicare, xiaomi_event
from tests.rig.kit import open_agent

HOUR = 3600
PATIENCE = ScanTimeouts(silence=60, retry=0.02, longest_retry=0.2)


class Clock(DeviceClock):
    """Real time, which a test can wind on or put wrong."""

    skipped_s = error_s = 0
    source = Source.NETWORK

    def true_time(self):
        return time.time() + self.skipped_s

    def uptime_s(self):
        return time.monotonic() + self.skipped_s

    def system(self):
        now = datetime.fromtimestamp(self.true_time() + self.error_s, UTC)
        return ClockReading(now, self.uptime_s(), "boot", self.source)


class Bathroom:
    def __init__(self, home, bluez):
        self.home, self.bluez, self.clock = Home(home), bluez, Clock(home / "clock.json")
        self.now, self.agent = self.clock.true_time, open_agent(home)

    def run(self, scenario, brand="oral-b", timeouts=PATIENCE, scans=True):
        async def main():
            self.household = Household(self.home, self.clock, open_agent)
            self.household.refresh()
            self.scanner = Scanner(self.household, Radio(deadline_s=1), timeouts)
            task = asyncio.create_task(self.scanner.run())
            try:
                await until(lambda: self.bluez.scanning or not scans)
                await scenario()
            finally:
                task.cancel()
                with suppress(asyncio.CancelledError):
                    await task
                self.household.close()

        self.agent.enrol(MINE, brand)
        asyncio.run(main())

    async def send(self, advertise):
        frames = self.scanner._frames
        advertise()
        await until(lambda: self.scanner._frames > frames)

    async def play(self, story):
        """Each line is (second, state, timer), and perhaps another payload and address."""
        began = self.now()
        for second, *line in story:
            self.clock.skipped_s += began + second - self.now()
            address, payload = line if isinstance(line[0], str) else (MINE, frame(*line))
            await self.send(lambda: self.bluez.advertise(address, payload))  # noqa: B023

    async def rest(self, handle, condition):
        """The handle lies there, advertising, until the condition holds and we have left it."""
        await until(lambda: condition() or self.bluez.show(handle))
        await until(lambda: not self.scanner._downloader.visiting)

    def brush(self):
        return self.agent.brush_states()[0]

    def durations(self):
        return [each.duration_s for each in self.agent.brushings()]

    def filled(self, handle, count):
        for number in range(count):
            handle.remember(self.now() - (count - number) * 12 * HOUR, 30 + number)
        return handle


@pytest.fixture
def bathroom(person, home, bluez, monkeypatch):
    for wait in ("_AFTER_WAKING_S", "_AFTER_BRUSHING_S", "_FIRST_WAIT_S"):
        monkeypatch.setattr(connect_policy, wait, 0.05)
    monkeypatch.setattr(connect_policy, "_LONGEST_WAIT_S", 1.5)
    monkeypatch.setattr(sonicare, "_LINGER_S", 0.05)
    monkeypatch.setattr(sonicare, "_TRANSFER_S", 0.5)
    monkeypatch.setattr(oclean, "_REPLY_S", 0.3)
    monkeypatch.setattr(enrolment, "SETTLE_S", 0.1)
    room = Bathroom(home, bluez)
    yield room
    room.agent.close()


def run(start, first, last, every=10):
    return [(start + s, RUNNING, s) for s in range(first, last + 1, every)]


STORIES = {
    "it vanishes while running": (
        [*run(0, 4, 44), (95, RUNNING, 95), (9000, NEIGHBOURS, b"")],
        [95],
    ),
    "a pause": ([*run(0, 0, 70), (71, PAUSED, 70), *run(17, 80, 120), (138, IDLE, 120)], [120]),
    "two close together": ([*run(0, 4, 74), *run(115, 0, 120), (236, IDLE, 120)], [74, 120]),
    "late frames": ([*run(0, 4, 64), (64.1, RUNNING, 42), *run(0, 70, 120)], [120]),
    "the total comes with the stop": ([*run(0, 3, 33), (44, IDLE, 42)], [42]),
    "a timer that lingers": ([*run(0, 3, 123), (150, IDLE, 0), (900, SUMMARY, 123)], [123]),
    "one frame in ten": ([*run(0, 27, 117, 30), (121, IDLE, 120)], [120]),
    "the menu": ([(second, MENU, 51) for second in range(0, 21, 5)], []),
    "unlisted codes": ([(9, MINE, frame(RUNNING, 9, mode=42, protocol=1)), (20, 77, 19)], [19]),
    "a neighbour and the charger": ([(9, NEIGHBOURS, frame(RUNNING, 9)), (10, MINE, CHARGER)], []),
}


@pytest.mark.parametrize("name", STORIES)
def test_following_a_brushing(bathroom, monkeypatch, name):
    story, durations = STORIES[name]
    monkeypatch.setattr(connect_policy, "_AFTER_WAKING_S", 600)
    bathroom.run(lambda: bathroom.play(story))
    assert bathroom.durations() == durations


@pytest.mark.parametrize("protocol", [1, 2, 3, 4, 6, 7, 8])
def test_each_protocols_whole_memory_is_read_and_nothing_harmful_is_written(bathroom, protocol):
    handle = OralB(bathroom.now, protocol)
    handle.set_clock(820_000_000)
    bathroom.filled(handle, handle.slots)
    bathroom.run(lambda: bathroom.rest(handle, lambda: bathroom.brush().synced_at))
    brushings = bathroom.agent.brushings()
    assert bathroom.durations() == list(range(30, 30 + handle.slots))
    assert brushings[-1].start.timestamp() == pytest.approx(time.time() - 12 * HOUR, abs=30)
    assert {(it.high_pressure_s, it.raw_mode, it.time_uncertain) for it in brushings} == {
        (3, 1, False)
    }
    allowed = {(ORALB("ff21"), bytes([2, slot])) for slot in range(handle.slots)}
    keep_alive, enable = (ORALB("ff21"), b"\x31\x1e"), (ORALB("ff10"), b"MGS")
    assert set(handle.writes) == allowed | set([keep_alive, enable][: max(protocol - 5, 0)])
    assert not bathroom.bluez.is_connected(handle)


def test_of_an_undescribed_protocol_only_the_battery_is_read(bathroom):
    handle = bathroom.filled(OralB(bathroom.now, 5), 3)
    bathroom.run(lambda: bathroom.rest(handle, lambda: bathroom.brush().battery))
    assert (handle.writes, bathroom.durations()) == ([], [])


def test_a_brushing_while_the_app_held_the_link_is_fetched_afterwards(bathroom):
    handle = bathroom.filled(OralB(bathroom.now), 1)

    async def scenario():
        await bathroom.rest(handle, lambda: bathroom.brush().synced_at)
        handle.refusal = "br-connection-refused"
        await bathroom.rest(handle, lambda: bathroom.brush().problem)
        assert "app or charger" in bathroom.brush().problem
        handle.remember(bathroom.now() - 200, 111)
        handle.refusal = None
        await bathroom.rest(handle, lambda: bathroom.durations() == [30, 111])
        assert bathroom.brush().problem is None

    bathroom.run(scenario)


def test_we_never_connect_to_a_running_brush_and_leave_one_that_starts(bathroom):
    handle = bathroom.filled(OralB(bathroom.now), 3)
    handle.running = True

    async def scenario():
        for timer_s in range(6):
            await bathroom.send(lambda: bathroom.bluez.show(handle, handle.payload(timer_s)))  # noqa: B023
            await asyncio.sleep(0.06)
        assert handle.connections == 0
        bathroom.bluez.show(handle, frame(IDLE, 5))  # and it is switched on again as we connect
        await until(lambda: handle.connections and not bathroom.scanner._downloader.visiting)

    bathroom.run(scenario)
    assert (handle.writes, bathroom.brush().problem) == ([], None)
    assert not bathroom.bluez.is_connected(handle)


@pytest.mark.parametrize(
    ("refusal", "advice"), [("hang", "closer"), ("le-connection-abort-by-local", "Ethernet")]
)
def test_a_connect_that_never_works_keeps_the_live_record_and_the_scan(
    bathroom, cli, refusal, advice
):
    handle = OralB(bathroom.now)
    handle.refusal = refusal

    async def scenario():
        await bathroom.play(run(0, 10, 120))
        await bathroom.rest(handle, lambda: bathroom.brush().problem)
        handle.running = True
        await bathroom.play([*run(HOUR, 10, 60), (HOUR + 61, IDLE, 60)])

    bathroom.run(scenario)
    assert bathroom.durations() == [120, 60]
    assert advice in cli("status")


def test_a_read_that_is_never_answered_has_a_deadline(bathroom):
    handle = OralB(bathroom.now)
    handle.mute = True
    bathroom.run(lambda: bathroom.rest(handle, lambda: bathroom.brush().problem))
    assert "a read failed" in bathroom.brush().problem
    assert not bathroom.bluez.is_connected(handle)


def test_a_sweep_resumes_after_each_dropped_link(bathroom):
    handle = bathroom.filled(OralB(bathroom.now), 100)
    handle.drops_after = 70

    async def scenario():
        await bathroom.rest(handle, bathroom.durations)
        assert len(bathroom.durations()) < 100
        assert bathroom.brush().cursor.mark is None
        handle.remember(bathroom.now() - 300, 222)  # every slot shifts
        await bathroom.rest(handle, lambda: bathroom.brush().synced_at)

    bathroom.run(scenario)
    assert bathroom.durations() == [*range(30, 130), 222]


def test_stale_and_garbled_replies_are_read_again(bathroom):
    handle = bathroom.filled(OralB(bathroom.now), 9)
    old, metadata = handle.record(handle.memory[8]), b"\xff\2" + bytes(18)
    handle.bad_replies = {0: [old], 2: [bytes(21), metadata], 4: [metadata] * 3, 6: [old]}
    bathroom.run(lambda: bathroom.rest(handle, lambda: bathroom.brush().synced_at))
    assert bathroom.durations() == list(range(30, 39))
    assert not any(each.time_uncertain for each in bathroom.agent.brushings())


def test_a_brushing_heard_and_then_fetched_again_and_again_is_one(bathroom):
    handle = OralB(bathroom.now)

    async def scenario():
        handle.remember(bathroom.now() + 2, 125)
        await bathroom.play(run(0, 10, 100))
        bathroom.clock.skipped_s += 60
        await bathroom.rest(handle, lambda: bathroom.brush().synced_at)
        handle.clock_offset += 7
        await bathroom.rest(handle, lambda: handle.connections >= 3)

    bathroom.run(scenario)
    [brushing] = bathroom.agent.brushings()
    assert (brushing.duration_s, brushing.high_pressure_s, brushing.stored) == (125, 3, True)


def test_records_from_before_the_brushs_clock_restarted_are_kept_and_marked(bathroom, cli):
    handle = bathroom.filled(OralB(bathroom.now), 2)
    handle.set_clock(2 * HOUR)
    handle.remember(bathroom.now() - HOUR, 99)
    bathroom.run(lambda: bathroom.rest(handle, lambda: bathroom.brush().synced_at))
    marks = [(each["duration_s"], each["time_uncertain"]) for each in cli.json("log")]
    assert marks == [(30, True), (31, True), (99, False)]


@pytest.mark.parametrize("kids", [False, True])
def test_a_sonicare_is_followed_live_and_then_read(bathroom, kids):
    handle = bathroom.filled(Sonicare(bathroom.now, kids), 5)
    handle.running = True

    async def scenario():
        bathroom.bluez.show(handle)
        await until(lambda: len(bathroom.bluez._subscribed) >= (3 if kids else 6))
        await asyncio.sleep(0.2)
        start = bathroom.now()
        for timer_s in (0, 120, *range(1, 12), 0):  # with a stale total, and a wipe at the end
            handle.count(timer_s, too_hard=timer_s == 7)
        await until(bathroom.durations)
        assert bathroom.durations() == [5]
        handle.remember(start - 5, 11)
        handle.switch(False)
        await bathroom.rest(handle, lambda: bathroom.brush().synced_at)

    bathroom.run(scenario, "sonicare")
    assert bathroom.durations() == [30, 31, 32, 33, 34, 11]
    assert bathroom.agent.brushings()[-1].high_pressure_s == (0 if kids else 1)
    assert bathroom.brush().battery == 80
    assert {uuid[-4:] for uuid, _ in handle.writes} <= {"40e0", "40d5", "4110", "4120"}


def test_a_stalled_sonicare_transfer_is_cancelled(bathroom):
    handle = bathroom.filled(Sonicare(bathroom.now), 3)
    handle.stalls = 1
    bathroom.run(lambda: bathroom.rest(handle, lambda: bathroom.brush().synced_at), "sonicare")
    assert bathroom.durations() == [30, 31, 32]
    assert (SONICARE("4110"), b"\2") in handle.writes


def test_a_sonicare_transfer_is_cancelled_when_the_daemon_stops(bathroom):
    handle = bathroom.filled(Sonicare(bathroom.now), 3)
    handle.stalls = 99
    bathroom.run(
        lambda: until(lambda: handle.transfer_open or bathroom.bluez.show(handle)), "sonicare"
    )
    assert not handle.transfer_open
    assert not bathroom.bluez.is_connected(handle)


@pytest.mark.parametrize("lost_packet", [1, 2, 3, 5])
def test_an_oclean_stream_that_slips_gives_no_nonsense(bathroom, lost_packet):
    handle, now = (
        Oclean(bathroom.now),
        datetime.now(ZoneInfo("Europe/London")).replace(microsecond=0),
    )
    truth = {(now - timedelta(hours=hours), 100 + hours) for hours in (40, 30, 20, 10)}
    for start, duration_s in sorted(truth):
        handle.remember_local(start, duration_s)
    handle.loses_packet = lost_packet

    def logged():
        return {(each.start, each.duration_s) for each in bathroom.agent.brushings()}

    async def scenario():
        await bathroom.rest(handle, logged)
        assert logged() < truth
        handle.loses_packet = None
        await bathroom.rest(handle, lambda: bathroom.brush().synced_at)
        polls = handle.connections
        await bathroom.rest(handle, lambda: handle.connections > polls)  # it repeats its latest

    bathroom.run(scenario, "oclean")
    assert (logged(), len(bathroom.durations())) == (truth, 4)
    assert (bathroom.agent.brushings()[0].score, bathroom.brush().battery) == (91, 80)
    assert {value for _, value in handle.writes} == {b"\3\3", b"\3\2\1", b"\3\7"}


def test_a_xiaomis_two_events_are_one_brushing(bathroom):
    async def scenario():
        for wait_s, event in [(0, (7,)), (1, (7,)), (119, (8, True, 88)), (900, (8, True, 88))]:
            bathroom.clock.skipped_s += wait_s
            advert = MINE, "0000fe95-0000-1000-8000-00805f9b34fb", xiaomi_event(*event)
            await bathroom.send(lambda: bathroom.bluez.advertise_service(*advert))  # noqa: B023

    bathroom.run(scenario, "xiaomi")
    [brushing] = bathroom.agent.brushings()
    assert (brushing.duration_s, brushing.score) == (pytest.approx(120, abs=3), 88)


def pair(bathroom, handle, *options, rssi=-60):
    """Runs `pair` while the handle advertises."""

    async def scenario():
        command = asyncio.create_task(asyncio.to_thread(*options))
        await until(lambda: command.done() or bathroom.bluez.show(handle, rssi=rssi))
        return command.result()

    return asyncio.run(scenario())


def test_a_sonicare_that_hides_its_services_is_bonded_under_its_lasting_address(bathroom, cli):
    handle = Sonicare(bathroom.now, address="5A:00:00:00:00:09")
    handle.needs_bond, handle.identity = True, MINE
    assert "--brand sonicare" in pair(bathroom, handle, cli.refused, "pair", "--timeout", 1)
    far = cli.refused, "pair", "--timeout", 1, "--brand", "sonicare"
    assert "right beside" in pair(bathroom, handle, *far, rssi=-90)
    assert handle.connections == 0
    pair(bathroom, handle, cli, "pair", "--brand", "Sonicare")
    assert handle.bonded
    assert (bathroom.brush().address, bathroom.brush().brand) == (MINE, "sonicare")


@pytest.mark.parametrize(
    ("refusal", "remedy"), [("AuthenticationRejected", "phone may own"), ("hang", "try another")]
)
def test_failed_bonding_names_its_remedy(bathroom, cli, monkeypatch, refusal, remedy):
    monkeypatch.setattr(radio, "Radio", partial(Radio, deadline_s=0.7))
    handle = Sonicare(bathroom.now)
    handle.needs_bond, handle.bond_refusal = True, refusal
    assert remedy in pair(bathroom, handle, cli.refused, "pair", "--brand", "sonicare")
    assert bathroom.agent.brushes() == []


@pytest.mark.parametrize("failure", [*UNBONDED_READS, "drops"])
def test_a_sonicare_gets_its_bond_however_bluez_fails(bathroom, cli, monkeypatch, failure):
    monkeypatch.setattr(radio, "Radio", partial(Radio, deadline_s=1))
    handle = Sonicare(bathroom.now)
    handle.unbonded_failure = failure
    pair(bathroom, handle, cli, "pair", "--address", MINE)
    assert handle.bonded


def test_a_sonicare_that_cannot_be_served_is_not_bonded(bathroom, cli):
    handle = Sonicare(bathroom.now)
    handle.characteristics = lambda: {sonicare.CONDOR_INBOX: ["write"]}
    assert "Condor" in pair(bathroom, handle, cli.refused, "pair", "--address", MINE)
    assert not handle.bonded


def test_the_chosen_adapter_scans_and_bonds_and_is_remembered(bathroom, cli, home):
    handle = Sonicare(bathroom.now)
    handle.needs_bond = True
    bathroom.bluez.plug_in("hci1", "F0:00:00:00:00:02")
    assert "hci0 (B8" in cli.refused("pair", "--adapter", "hci7")
    assert "such as hci1" in cli.refused("pair", "--adapter", "usb")
    assert not (home / "device.toml").exists()
    pair(bathroom, handle, cli, "pair", "--address", MINE, "--adapter", "HCI1")
    assert handle.bonded_on == "/org/bluez/hci1"
    assert (home / "device.toml").read_text() == 'adapter = "F0:00:00:00:00:02"\n'
    bathroom.bluez.power(False, "hci1")
    assert "hci1 is off" in cli.refused("pair")  # and the other does not stand in


def test_a_stale_bond_is_reported_without_looping_and_pairing_again_mends_it(bathroom, cli):
    handle = Sonicare(bathroom.now)
    handle.needs_bond = True

    async def scenario():
        await bathroom.rest(handle, lambda: bathroom.brush().problem)
        for _ in range(10):
            await bathroom.send(lambda: bathroom.bluez.show(handle))
            await asyncio.sleep(0.02)
        assert handle.connections == 1

    bathroom.run(scenario, "sonicare")
    assert "pair --brand sonicare" in bathroom.brush().problem
    bathroom.bluez.set(handle, Paired=True)
    assert "stale" in pair(bathroom, handle, cli.refused, "pair", "--brand", "sonicare")
    pair(bathroom, handle, cli, "pair", "--brand", "sonicare")
    assert handle.bonded


def test_a_silent_scanner_is_rebuilt_ever_less_often(bathroom):
    starts = []

    async def scenario():
        for number in range(1, 6):
            await until(lambda: bathroom.bluez.scans_started >= number)  # noqa: B023
            starts.append(time.monotonic())
        await bathroom.play([(0, RUNNING, 60)])

    bathroom.run(scenario, timeouts=ScanTimeouts(silence=0.1, retry=0.01))
    assert starts[-1] - starts[-2] > 0.7
    assert bathroom.durations() == [60]


@pytest.mark.parametrize("outage", ["power cycle", "restart"])
def test_it_recovers_from_an_outage_which_does_not_count_as_listening(bathroom, outage):
    bluez, times = bathroom.bluez, []

    async def scenario():
        await bathroom.play([(0, RUNNING, 60)])
        bluez.power(False) if outage == "power cycle" else bluez.kill()
        await asyncio.sleep(0.3)
        times.append(bathroom.now())
        bluez.power(True) if outage == "power cycle" else bluez.start()
        await until(lambda: bluez.scanning)
        await bathroom.play([(9, RUNNING, 70)])

    bathroom.run(scenario)
    assert bathroom.durations() == [70]
    before, after = bathroom.agent._log.connection.db["listening"].rows
    assert before["start"] < before["stop"] < times[0] < after["start"] < after["stop"]


@pytest.mark.parametrize("error", ["InProgress", "hang"])
def test_a_jammed_adapter_is_reported_and_retried(bathroom, caplog, error):
    bluez = bathroom.bluez
    bluez.errors = {"StartDiscovery": error, "StopDiscovery": error}

    async def scenario():
        await until(lambda: "needs a power cycle" in caplog.text)
        del bluez.errors["StartDiscovery"]
        await until(lambda: bluez.scans_started >= 3)  # though every stop fails
        await bathroom.play([(0, RUNNING, 60)])

    bathroom.run(scenario, timeouts=ScanTimeouts(0.2, 60, 0.02, 0.2), scans=False)
    assert bathroom.durations() == [60]


def test_a_link_left_by_a_crash_is_released_and_a_strangers_is_not(bathroom):
    mine, theirs = OralB(bathroom.now), OralB(bathroom.now, address=NEIGHBOURS)
    bathroom.bluez.scanning = True
    for handle in (mine, theirs):
        bathroom.bluez.show(handle)
        bathroom.bluez.set(handle, Connected=True)
    bathroom.run(lambda: until(lambda: not bathroom.bluez.is_connected(mine)))
    assert bathroom.bluez.is_connected(theirs)


@pytest.mark.parametrize("error_s", [-5 * HOUR, -56 * 365 * 24 * HOUR, 3 * HOUR])
def test_a_clock_corrected_in_mid_brushing_leaves_one_brushing_at_the_true_time(bathroom, error_s):
    clock, began = bathroom.clock, bathroom.now()
    clock.error_s, clock.source = error_s, Source.NONE

    async def scenario():
        nonlocal began
        began = bathroom.now()
        await bathroom.play(run(0, 0, 50))
        clock.error_s, clock.source = 0, Source.NETWORK
        await bathroom.play([*run(-50, 60, 120), (71, IDLE, 120)])

    bathroom.run(scenario)
    [brushing] = bathroom.agent.brushings()
    assert (brushing.duration_s, brushing.time_uncertain) == (120, False)
    assert brushing.start.timestamp() == pytest.approx(began, abs=5)
