"""Several people on one device."""

import asyncio
from datetime import UTC, datetime

import pytest

from edge_agent import Agent
from edge_agent.brush.brands import BRANDS
from edge_agent.brush.pairing import Candidate
from edge_agent.config.home import Home
from edge_agent.errors import InputError
from edge_agent.service.owners import pair_brush
from tests.helpers import MINE, NEIGHBOURS, RUNNING, frame, local
from tests.helpers import until as until_true
from tests.rig.fast import EPOCH, true_time
from tests.rig.handles import OralB, Sonicare
from tests.rig.kit import HOUR, on_a_kit, until

TIMES = "--timezone", "UTC", "--morning", "07:00", "--evening", "21:00"


@pytest.mark.parametrize("name", ["Sam", "Zoë Ng", "../..", "小明", "a/b; $(x)", "." * 40])
def test_anyone_can_be_added_and_erased_without_touching_the_first(
    person, cli, home, tmp_path, name
):
    (tmp_path / "rows.csv").write_text("timestamp\n2025-03-04 21:00")
    before = set(tmp_path.rglob("*"))
    cli("init", "--person", name, *TIMES)
    cli("--person", name.upper(), "import", tmp_path / "rows.csv")
    cli("backup", "--person", name)
    assert [each["name"] for each in cli.json("people")] == [None, name]
    assert (len(cli.json("log", "--person", name)), cli.json("log")) == (1, [])
    assert "--yes" in cli.refused("erase", "--person", name)
    cli("erase", "--person", name, "--yes")
    assert set(tmp_path.rglob("*")) == before | {home / "people"}
    assert "nobody here is called" in cli.refused("log", "--person", name)


def test_erasing_the_first_person_leaves_the_others(cli, home):
    for name in ("Al", "Bea", "Cy"):
        cli("init", "--person", name, *TIMES)
    assert "called Bea already" in cli.refused("init", "--person", "Cy", "--name", "bea")
    assert "--person" in cli.refused("erase", "--yes")
    cli("erase", "--person", "al", "--yes")
    assert sorted(path.name for path in home.iterdir()) == ["edit.lock", "people"]
    assert "say who with --person: Bea, Cy" in cli.refused("status")
    cli("erase", "--person", "Cy", "--yes")
    assert "say who with --person: Bea" in cli.refused("status")
    assert cli.json("status", "--person", "Bea")["next_reminder"]


@on_a_kit
async def test_each_has_their_own_brush_routine_and_reminders(kit):
    als = kit.add_person("Al", OralB(true_time), timing="usual")
    kit.add_person("Bea", Sonicare(true_time, address=NEIGHBOURS), timing="usual", morning="09:00")
    kit.start()
    await until(EPOCH + 7 * HOUR)
    als.remember(true_time() - 300)
    await kit.show(als)
    await until(EPOCH + 12 * HOUR)
    [bea] = kit.sent
    assert (bea.at.hour, bea.reminder.message) == (
        9,
        "Bea, remember to brush your teeth this morning.",
    )
    with kit.agent("Al") as al, kit.agent("Bea") as other:
        assert (len(al.brushings()), other.brushings()) == (1, [])


@pytest.mark.parametrize(("earlier", "kept"), [(None, [60]), (True, [120, 60])])
@pytest.mark.parametrize("erased", [False, True])
@on_a_kit
async def test_a_brush_that_changes_hands_leaves_its_past_behind(kit, erased, earlier, kept):
    handle = OralB(true_time)
    found, now = Candidate(MINE, BRANDS["oral-b"]), lambda: datetime.fromtimestamp(true_time(), UTC)
    for name in ("Al", "Bea"):
        kit.add_person(name)
    al, bea = kit.home.everyone()
    assert pair_brush(kit.home, al, found, now(), None) is None
    with pytest.raises(InputError, match="Al's brush"):
        pair_brush(kit.home, bea, found, now(), None)
    handle.remember(true_time())
    if erased:
        al.erase()
    else:
        with kit.agent("Al") as agent:
            agent.forget(MINE)
    await asyncio.sleep(HOUR)
    pair_brush(kit.home, bea, found, now(), earlier)
    await asyncio.sleep(HOUR)
    handle.remember(true_time() - 300, 60)
    kit.start()
    await kit.show(handle)
    with kit.agent("Bea") as agent:
        assert [each.duration_s for each in agent.brushings()] == kept


def test_an_erased_persons_brushings_do_not_come_back_from_their_brush(person, cli, home):
    with Agent.open(home) as agent:
        agent.enrol(MINE)
    cli("erase", "--yes")
    assert MINE.encode() not in b"".join(path.read_bytes() for path in home.iterdir())
    cli("init", *TIMES)
    assert pair_brush(
        Home(home), Home(home), Candidate(MINE, BRANDS["oral-b"]), datetime.now(UTC), None
    )


def test_a_replaced_brush_keeps_its_persons_history(person, cli, home, bluez, monkeypatch):
    enrolment = pytest.importorskip("edge_agent.service.pairing")  # it needs bleak
    monkeypatch.setattr(enrolment, "SETTLE_S", 0)
    with Agent.open(home) as agent:
        agent.enrol(NEIGHBOURS)
        agent.hear(NEIGHBOURS, frame(RUNNING, 99), local("2025-03-04 21:00"))

    async def pair():
        command = asyncio.create_task(asyncio.to_thread(cli, "pair", "--replace"))
        await until_true(lambda: command.done() or bluez.advertise(MINE, frame(RUNNING, 0)))
        return command.result()

    assert f"Forgot {NEIGHBOURS}" in asyncio.run(pair())
    assert cli.json("status")["brushes"] == [MINE]
    assert [each["duration_s"] for each in cli.json("log")] == [99]
