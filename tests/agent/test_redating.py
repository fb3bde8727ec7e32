"""A device with no clock battery. On a fast clock, which starts at midnight."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from edge_agent.clock import system
from edge_agent.clock.trust import Source
from edge_agent.routine.brushing import LATEST
from tests.rig.fast import EPOCH, true_time
from tests.rig.handles import OralB
from tests.rig.kit import DAY, HOUR, on_a_kit, until


async def brush(kit, handle):
    start, handle.running = true_time(), True
    for timer_s in range(10, 121, 10):
        await asyncio.sleep(10)
        kit.air.advertise(handle, handle.payload(timer_s))
    handle.running = False
    handle.remember(start)
    kit.beat()
    await asyncio.sleep(1)
    return pytest.approx(start, abs=3)


def logged(kit):
    with kit.agent() as agent:
        return [(each.start.timestamp(), each.time_uncertain) for each in agent.brushings()]


def sent(kit):
    """Truly when, in hours since the start."""
    return [round((each.at.timestamp() - EPOCH) / HOUR, 1) for each in kit.sent]


def begin(kit, *, network=True):
    kit.clock.synchronised = network
    handle = kit.add_person("Al", OralB(true_time), timing="usual", follow_up=False)
    kit.start()
    return handle


async def network_returns(kit):
    kit.clock.synchronise()
    kit.beat()
    await asyncio.sleep(1)


@on_a_kit
async def test_a_clock_that_boots_in_the_past_sends_nothing_and_is_put_right(kit, caplog):
    handle = begin(kit)
    await until(EPOCH + DAY)
    await kit.cut_power(HOUR, behind_s=10 * DAY)
    await until(EPOCH + DAY + 21 * HOUR)
    start = await brush(kit, handle)
    await until(EPOCH + 3 * DAY)
    assert sent(kit) == [7.5, 22]
    assert [uncertain for _, uncertain in logged(kit)] == [True]
    assert "reminders are held" in caplog.text
    await network_returns(kit)
    assert logged(kit) == [(start, False)]
    await until(EPOCH + 3 * DAY + 8 * HOUR)
    assert sent(kit) == [7.5, 22, 79.5]
    with kit.agent() as agent:
        assert agent.windows()[0].window >= kit.sent[0].reminder.window - 1


@on_a_kit
async def test_after_a_power_cut_a_plausible_time_is_not_trusted_for_a_day(kit):
    begin(kit)
    await until(EPOCH + 9 * HOUR)
    await kit.cut_power(5 * HOUR, behind_s=5 * HOUR)
    await until(EPOCH + 2 * DAY + 4 * HOUR)
    assert sent(kit) == [7.5, 51]  # with nothing to go by, it does in the end carry on


@pytest.mark.parametrize("lost_s", [0, 5 * HOUR, 5.9 * HOUR, 3 * DAY])
@on_a_kit
async def test_with_no_network_the_brushs_clock_bridges_a_power_cut(kit, lost_s):
    handle = begin(kit, network=False)
    await until(EPOCH + 8 * HOUR)
    first = await brush(kit, handle)
    await kit.show(handle)
    await kit.cut_power(5 * HOUR, behind_s=lost_s)
    await asyncio.sleep(HOUR)
    second = await brush(kit, handle)
    await kit.show(handle)
    await until(EPOCH + 33 * HOUR)
    assert logged(kit) == [(first, False), (second, False)]
    assert sent(kit) == [7.5, 22, 31.5]


@pytest.mark.parametrize("error_s", [-13 * HOUR, 13 * HOUR, 400 * DAY])
@on_a_kit
async def test_a_late_correction_moves_everything_and_doubles_no_reminder(kit, error_s):
    await until(EPOCH + DAY)
    kit.clock.error_s = error_s
    handle = begin(kit, network=False)
    await until(EPOCH + 2 * DAY + 7 * HOUR + 40 * 60)
    start = await brush(kit, handle)
    await kit.show(handle)
    await until(EPOCH + 2 * DAY + 21 * HOUR)
    await network_returns(kit)
    reminded_this_evening = any(hour >= 64 for hour in sent(kit))
    await until(EPOCH + 4 * DAY)
    assert logged(kit) == [(start, False)]
    assert [hour for hour in sent(kit) if hour > 69] == [70, 79.5, 94][reminded_this_evening:]
    await kit.stop()
    with kit.agent() as agent:
        [span] = agent._log.connection.db["listening"].rows
        assert span["start"] == pytest.approx(EPOCH + DAY, abs=3)
        assert all(EPOCH <= it.decided_at.timestamp() <= true_time() for it in agent.decisions())


@on_a_kit
async def test_a_synchronised_clock_that_is_then_put_wrong_moves_nothing(kit):
    handle = begin(kit)
    first = await brush(kit, handle)
    kit.clock.synchronised, kit.clock.error_s = False, 3 * DAY
    await until(EPOCH + 20 * HOUR)
    second = await brush(kit, handle)
    assert (sent(kit), logged(kit)[0]) == ([], (first, False))
    await network_returns(kit)
    assert logged(kit) == [(first, False), (second, False)]


@on_a_kit
async def test_a_step_while_the_daemon_was_stopped_is_noticed(kit):
    await until(EPOCH + DAY)
    kit.clock.error_s = -7 * HOUR
    start = await brush(kit, begin(kit, network=False))
    await kit.stop()
    kit.clock.synchronise()
    kit.start()
    await asyncio.sleep(1)
    assert logged(kit) == [(start, False)]


@pytest.mark.parametrize("behind_s", [2 * HOUR, 90 * DAY])
@on_a_kit
async def test_a_brushing_under_a_clock_that_was_never_put_right_is_mended_by_its_record(
    kit, behind_s
):
    handle = begin(kit)
    await kit.show(handle)
    await kit.cut_power(2 * HOUR, behind_s)
    await asyncio.sleep(HOUR)
    start = await brush(kit, handle)
    await kit.cut_power(HOUR, HOUR)
    await asyncio.sleep(20)
    await network_returns(kit)
    await kit.show(handle)
    assert logged(kit) == [(start, False)]


@on_a_kit
async def test_records_fetched_under_a_wrong_clock_are_kept_and_dated_later(kit):
    handle = begin(kit)
    await until(EPOCH + HOUR)
    start = true_time() - 600
    handle.remember(start)
    await kit.cut_power(HOUR, 90 * DAY)
    await kit.show(handle)
    assert [uncertain for _, uncertain in logged(kit)] == [True]
    await network_returns(kit)
    await kit.show(handle, 3 * HOUR)
    assert logged(kit) == [(pytest.approx(start, abs=3), False)]


@on_a_kit
async def test_time_asleep_is_not_listening(kit):
    begin(kit)
    await asyncio.sleep(HOUR)
    kit.clock._booted_at -= 2 * DAY  # uptime and the wall clock both leap
    kit.clock.error_s += 2 * DAY
    await asyncio.sleep(HOUR)
    await kit.stop()
    with kit.agent() as agent:
        assert "missed" not in [row.outcome for row in agent.windows()]


def test_an_ordinary_user_can_set_the_agents_time(person, cli, monkeypatch):
    reading = system.system_reading
    monkeypatch.setattr(system, "system_reading", lambda: reading()._replace(source=Source.NONE))
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    cli("clock", "--set", tomorrow.isoformat())
    shown = cli.json("clock")
    assert shown["set_by"] == "user"
    assert abs(datetime.fromisoformat(shown["now"]) - tomorrow) < timedelta(seconds=30)
    assert datetime.fromisoformat(cli.json("status")["next_reminder"]) > tomorrow - timedelta(
        hours=1
    )
    assert "not a date" in cli.refused("clock", "--set", "noon")

    monkeypatch.setattr(system, "system_reading", lambda: reading()._replace(source=Source.NETWORK))
    assert datetime.fromisoformat(cli.json("clock")["now"]) < tomorrow - timedelta(hours=23)
    assert "network sets" in cli.refused("clock", "--set", "2030-01-01 10:00")


def marks(kit):
    """Of each brushing, and then of each window that has one."""
    with kit.agent() as agent:
        windows = [it for it in agent.summaries(LATEST - timedelta(1)) if "brushings" in it]
        assert all(it["outcome"] == "brushed" for it in windows)
        brushings = [it.time_uncertain and it.clock_unchecked for it in agent.brushings()]
        assert brushings == ["clock_unchecked" in it for it in windows]
        return brushings


async def owner_sets_the_time(kit):
    kit.clock.set(datetime.fromtimestamp(true_time(), UTC), Source.USER)
    kit.beat()
    await asyncio.sleep(1)


@on_a_kit
async def test_with_nothing_to_vouch_for_the_clock_times_are_marked_until_it_is_set(kit):
    handle = begin(kit, network=False)
    await until(EPOCH + 8 * HOUR)
    first = await brush(kit, handle)
    await until(EPOCH + 17 * HOUR)
    await kit.cut_power(2 * HOUR, behind_s=2 * HOUR)
    await until(EPOCH + 2 * DAY + 10 * HOUR)
    second = await brush(kit, handle)
    await kit.show(handle)
    assert marks(kit) == [False, True]
    assert 57.5 in sent(kit)  # 07:30 by its own clock
    await owner_sets_the_time(kit)
    assert logged(kit) == [(first, False), (second, False)]
    assert marks(kit) == [False, False]


@on_a_kit
async def test_a_brush_that_was_read_by_an_unchecked_clock_cannot_vouch_for_the_next(kit):
    handle = begin(kit, network=False)
    for day in (0, 2):
        await until(EPOCH + day * DAY + 12 * HOUR)
        await kit.cut_power(2 * HOUR, behind_s=2 * HOUR)
        await until(EPOCH + (day + 1) * DAY + 22 * HOUR)
        await brush(kit, handle)
        await kit.show(handle)
    assert kit.clock.read().source is Source.BRUSH
    assert marks(kit) == [True, True]


@pytest.mark.parametrize(("unread_days", "marked"), [(2, False), (40, True)])
@on_a_kit
async def test_a_brush_vouches_only_if_its_app_had_little_time_to_set_it(kit, unread_days, marked):
    handle = begin(kit, network=False)
    await kit.show(handle)
    await until(EPOCH + unread_days * DAY)
    await kit.cut_power(HOUR, behind_s=HOUR)
    await until(EPOCH + unread_days * DAY + 8 * HOUR)
    start = await brush(kit, handle)
    await kit.show(handle)
    assert logged(kit) == [(start, marked)]


@on_a_kit
async def test_a_step_that_nothing_vouches_for_marks_what_it_moves(kit):
    handle = begin(kit, network=False)
    await until(EPOCH + 8 * HOUR)
    start = await brush(kit, handle)
    await until(EPOCH + 30 * DAY)
    kit.clock.error_s = HOUR
    kit.beat()
    await asyncio.sleep(1)
    assert marks(kit) == [True]
    await owner_sets_the_time(kit)
    assert logged(kit) == [(start, False)]


def test_a_kit_that_is_set_up_and_then_shipped_marks_what_is_typed(cli, monkeypatch):
    reading, boot = system.system_reading, "office"
    offline = lambda: reading()._replace(source=Source.NONE, boot=boot)  # noqa: E731
    monkeypatch.setattr(system, "system_reading", offline)
    assert "clock --set" in cli("init", "--timezone=UTC", "--morning=7:30", "--evening=22:00")
    assert not cli.json("clock")["unchecked"]
    boot = "home"
    assert "time uncertain" in cli("add")
    assert "nothing vouches" in cli("clock")


@pytest.mark.parametrize("set_forward_s", [0, HOUR])
@on_a_kit
async def test_two_brushes_that_disagree_vouch_for_nothing(kit, set_forward_s):
    other = kit.add_person("Bea", OralB(true_time, address="AA:BB:CC:00:00:09"))
    handle = kit.add_person("Al", OralB(true_time))
    kit.clock.synchronised = False
    kit.start()
    for each in (handle, other):
        await kit.show(each)
    await until(EPOCH + 4 * HOUR)
    handle.set_clock(handle.clock() + set_forward_s)
    await kit.cut_power(HOUR, behind_s=HOUR)
    await until(EPOCH + 8 * HOUR)
    await brush(kit, handle)
    for each in (handle, other):
        await kit.show(each)
    await asyncio.sleep(1)
    with kit.agent("Al") as agent:
        assert [it.time_uncertain for it in agent.brushings()] == [bool(set_forward_s)]
