"""What a brush's memory says about windows, and when it is asked. On a fast clock."""

import asyncio
from datetime import UTC, datetime
from itertools import pairwise

import pytest

from edge_agent import Agent
from edge_agent.forecast.runtime import no_runtime
from edge_agent.routine.windows import Outcome
from tests.helpers import NEIGHBOURS
from tests.rig.fast import EPOCH, true_time
from tests.rig.handles import OralB, Sonicare
from tests.rig.kit import DAY, HOUR, on_a_kit, until


def outcomes(kit):
    with kit.agent() as agent:
        return "".join(row.outcome[0] for row in agent.windows())


async def brush_unheard(handle, days, skip=()):
    """At 07:00 and 22:00, from the next midnight."""
    midnight = (true_time() // DAY + 1) * DAY
    for number in range(2 * days):
        await until(midnight + number // 2 * DAY + (22 if number % 2 else 7) * HOUR)
        if number not in skip:
            handle.remember(true_time())
    await asyncio.sleep(HOUR)


@pytest.mark.parametrize("make", [OralB, Sonicare])
@on_a_kit
async def test_days_with_the_device_off_become_brushed_or_missed_and_the_model_catches_up(
    kit, make
):
    handle = kit.add_person("Al", make(true_time))
    await brush_unheard(handle, 5, skip=[3, 4])
    kit.start()
    await kit.show(handle)
    assert outcomes(kit) == "bbbmmbbbbb"

    later = datetime.fromtimestamp(true_time() + 6 * HOUR, UTC)
    with kit.agent() as agent, Agent(agent.config, runtime=no_runtime) as informed:
        informed._log.seed = agent._log.seed
        informed.enrol(handle.address)
        informed.add_brushings(agent.brushings())
        informed.listened(agent.brushings()[0].start, later)
        assert agent.upcoming(later).decision.inputs == informed.upcoming(later).decision.inputs


@on_a_kit
async def test_windows_that_the_brush_has_overwritten_are_unobserved_not_missed(kit):
    handle = kit.add_person("Al", OralB(true_time, protocol=1))
    kit.start()
    await brush_unheard(handle, 1)
    await kit.show(handle)
    await brush_unheard(handle, 13)
    assert outcomes(kit).endswith("bb" + "u" * 26)  # days of silence may be a trip
    await kit.show(handle)
    assert outcomes(kit).endswith("bb" + "u" * 6 + "b" * 20)


@on_a_kit
async def test_with_two_brushes_a_window_is_missed_only_once_both_are_read(kit):
    first, second = kit.add_person("Al", OralB(true_time)), Sonicare(true_time, address=NEIGHBOURS)
    kit.add_person("Al", second).remember(true_time())
    await asyncio.gather(
        brush_unheard(first, 3, skip=[1, 2]), brush_unheard(second, 3, skip=[0, 1, 3, 4, 5])
    )
    kit.start()
    await kit.show(first)
    assert "m" not in outcomes(kit)
    await kit.show(second)
    assert outcomes(kit).endswith("bmbbbb")


@on_a_kit
async def test_a_scanner_alone_never_makes_a_sonicare_owner_miss(kit):
    kit.add_person("Al", Sonicare(true_time))
    kit.start()
    await asyncio.sleep(3 * DAY)
    assert set(outcomes(kit)) == {Outcome.UNOBSERVED[0]}


@on_a_kit
async def test_a_handle_that_ignores_the_index_gives_its_newest_and_vouches_for_nothing(kit):
    handle = kit.add_person("Al", OralB(true_time, protocol=8))
    handle.ignores_index = True
    await brush_unheard(handle, 2)
    kit.start()
    await kit.show(handle)
    assert outcomes(kit) == "b"
    handle.ignores_index = False
    await kit.show(handle, 3 * HOUR)
    assert outcomes(kit) == "bbbb"


@on_a_kit
async def test_a_spell_of_empty_replies_does_not_hide_older_records_for_ever(kit):
    handle = kit.add_person("Al", OralB(true_time))
    kit.start()
    await brush_unheard(handle, 1)
    await kit.show(handle)
    await brush_unheard(handle, 4)
    handle.bad_replies = {slot: [bytes(21)] * 3 for slot in (2, 3, 4)}
    await kit.show(handle)
    assert outcomes(kit).endswith("b" * 10)


@pytest.mark.parametrize("new_clock", [10, 900_000_000])
@on_a_kit
async def test_records_on_either_side_of_a_change_of_the_brushs_clock_are_dated(kit, new_clock):
    handle = kit.add_person("Al", OralB(true_time))
    kit.start()
    await kit.show(handle)
    await brush_unheard(handle, 2)
    handle.set_clock(new_clock)
    handle.next_number = 1  # as after a factory reset
    await brush_unheard(handle, 2)
    await kit.show(handle)
    with kit.agent() as agent:
        times = [(f"{it.start:%H:%M}", it.time_uncertain) for it in agent.brushings()]
    assert times == [("07:00", False), ("22:00", False)] * 4


@on_a_kit
async def test_a_resting_or_unreachable_brush_is_left_alone_more_and_more(kit):
    handle, times = kit.add_person("Al", OralB(true_time)), []
    kit.start()
    for refusal in (None, "too far"):
        handle.refusal, handle.connections = refusal, 0
        for _ in range(DAY // 20):
            connections = handle.connections
            await kit.show(handle, 20)
            times += [true_time()] * (handle.connections - connections)
        assert 10 <= handle.connections <= 17
    assert times[0] - EPOCH >= 10
    assert max(later - earlier for earlier, later in pairwise(times)) < 2.1 * HOUR


@on_a_kit
async def test_a_garbled_clock_dates_nothing(kit):
    handle = kit.add_person("Al", OralB(true_time))
    await brush_unheard(handle, 1)
    read, handle.read = handle.read, lambda uuid: b"" if "ff22" in uuid else read(uuid)
    kit.start()
    await kit.show(handle)
    handle.read = read
    await kit.show(handle, HOUR)
    assert outcomes(kit) == "bb"


@on_a_kit
async def test_a_pause_is_not_taken_for_the_end(kit):
    handle = kit.add_person("Al", OralB(true_time))
    kit.start()
    for running, seconds in [(True, 20), (False, 28)]:
        handle.running = running
        for second in range(seconds):
            kit.air.advertise(handle, handle.payload(second if running else 20))
            await asyncio.sleep(1)
    assert handle.connections == 0
    await asyncio.sleep(5)
    assert handle.connections == 1


@on_a_kit
async def test_a_slow_sweep_keeps_the_link_alive(kit):
    handle = kit.add_person("Al", OralB(true_time))
    for number in range(250):
        handle.remember(true_time() - (250 - number) * HOUR)
    kit.start()
    await kit.show(handle, 45)
    assert [value for _, value in handle.writes].count(b"\x31\x1e") >= 3  # 30 s of reading


@on_a_kit
async def test_a_low_battery_is_mentioned_in_the_reminder(kit, caplog):
    handle = kit.add_person("Al", OralB(true_time))
    handle.battery = 12
    kit.start()
    await kit.show(handle)
    await asyncio.sleep(8 * HOUR)
    assert kit.sent[-1].reminder.message.endswith("Your brush's battery is low (12%).")
    assert caplog.text.count("is low; charge it") == 1
    handle.battery = 100
    await kit.show(handle)
    await asyncio.sleep(DAY)
    assert "battery" not in kit.sent[-1].reminder.message
