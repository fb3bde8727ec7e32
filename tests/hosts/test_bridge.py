"""A host that knows only JSON. `ask` checks every answer against the published schema."""

import json
import shutil
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_agent import Companion
from edge_agent.bridge import CALLS, call
from edge_agent.config import SECRETS
from edge_agent.errors import ConfigError, InputError
from tests.helpers import MINE, ROOT, RUNNING, frame, local
from tests.hosts.json_host import SCHEMA, USUAL, ask, result
from tests.rig.samples import walker

FIXED = USUAL | {"timing": "usual-offset", "offset_h": 1}
NOW = "2026-03-06T12:00:00Z"
DAYS = [
    {"start": f"2026-03-0{day}T{clock}:00Z", "duration_s": 120}
    for day in range(1, 6)
    for clock in ("07:30", "22:00")
]


@pytest.fixture
def logged(home):
    result(home, "configure", settings=USUAL, now=NOW)
    result(home, "add_brushings", brushings=DAYS[:2] + DAYS[3:], now=NOW)
    return home


def starts(home, **span):
    return [it["start"][8:16] for it in result(home, "brushings", **span)]


def test_the_shipped_schema_is_the_one_that_the_code_gives(home):
    remedy = "run: python -m edge_agent.bridge > edge_agent/bridge/schema.json"
    assert result(home, "schema") == SCHEMA, remedy


def test_json_in_and_json_out(home):
    noon = "2026-03-02T12:00:00Z"
    alarm = ask(home, "configure", settings=FIXED, now=noon)["result"]["alarms"][0]
    assert (alarm["at"], alarm["at_ms"]) == ("2026-03-02T21:00:00+00:00", 1772485200000)
    assert set(ask(home, "upcoming", now=noon)["result"]) == {
        "reminder",
        "provisional",
        "probability",
        "why",
    }
    assert ask(home, "enrol", address=MINE) == {"result": None}
    assert "alarms" in ask(home, "tapped", id=alarm["id"], now=alarm["at_ms"])["result"]
    heard = ask(
        home, "heard", address=MINE, payload=frame(RUNNING, 60).hex(), now=alarm["at_ms"] + 90_000
    )
    assert heard["result"]["cancel"] == [alarm["id"]]
    assert ask(home, "brushings")["result"][0]["start"] == "2026-03-02T21:00:30+00:00"
    assert "upstream" in ask(home, "sync")["error"]["message"]
    assert "time zone" in ask(home, "schedule", now="2026-03-02T22:00")["error"]["message"]


def test_a_history_screen_and_a_streak(logged):
    assert starts(logged, start="2026-03-02", stop="2026-03-04") == [
        "02T22:00",
        "03T07:30",
        "03T22:00",
    ]
    assert starts(logged, stop="2026-03-02T00:00:00Z", last=1) == ["01T22:00"]
    assert (len(result(logged, "windows")), len(result(logged, "summaries", now=NOW))) == (10, 9)
    day = result(logged, "windows", start="2026-03-03", stop="2026-03-04")
    assert [(it["day"], it["part"], it["outcome"]) for it in day] == [
        ("2026-03-03", part, "brushed") for part in ("morning", "evening")
    ]
    streak = result(logged, "streak", now=NOW)
    assert (streak["current"], streak["longest"], streak["stopped_by"]) == (3, 3, "unobserved")
    assert result(logged, "streak", now="2026-02-01T12:00Z")["current"] == 0
    assert result(logged, "models")["runtime"] in ("onnxruntime", "numpy")


def test_corrections_and_their_undoing(logged):
    first, moved = DAYS[0]["start"], "2026-03-01T08:00:00Z"
    result(logged, "correct", at=first, start=moved, duration_s=60, now=NOW)
    result(logged, "delete", at=DAYS[1]["start"], now=NOW)
    assert starts(logged)[:2] == ["01T08:00", "02T22:00"]
    for at in (moved, DAYS[1]["start"]):
        result(logged, "undo", at=at, now=NOW)
    assert starts(logged)[:2] == ["01T07:30", "01T22:00"]
    assert (
        "future"
        in ask(logged, "correct", at=first, start="2026-04-01T08:00Z", now=NOW)["error"]["message"]
    )


def test_many_brushings_are_logged_all_or_none(logged):
    bad = [DAYS[2], {"start": "2026-03-06T07:30Z", "duration_s": -1}]
    assert ask(logged, "add_brushings", brushings=bad, now=NOW)["error"]["kind"] == "InputError"
    assert len(starts(logged)) == 9


def test_a_brushing_keeps_its_offset_and_an_instant_takes_the_persons_zone(home):
    result(home, "configure", settings=USUAL | {"timezone": "Asia/Tokyo"}, now=NOW)
    for start in ("01T22:00+00:00", "02T22:00+01:00", "03T22:00Z"):
        result(home, "brushed", start=f"2026-03-{start}", now=NOW)
    assert starts(home) == ["01T22:00", "02T22:00", "04T07:00"]
    assert [it["part"] for it in result(home, "windows")][:3] == ["evening", "evening", "morning"]


def test_settings_come_back_without_secrets_and_days_are_remembered(logged):
    result(logged, "configure", settings={"ntfy_url": "https://ntfy.invalid/hush"}, now=NOW)
    assert len(result(logged, "schedule", days=14, now=NOW)["alarms"]) == 28
    assert len(Companion(logged).schedule(local("2026-03-06 12:00")).alarms) == 28
    assert "error" in ask(logged, "schedule", days=31, now=NOW)
    shown = result(logged, "settings")
    assert shown.items() >= (USUAL | {"alarm_days": 14, "forecaster": "blr"}).items()
    assert not SECRETS & shown.keys()
    result(logged, "configure", settings=shown, now=NOW)
    assert result(logged, "settings") == shown


def test_pause_resume_and_erase(logged):
    paused = result(logged, "pause", until="2026-03-09", now=NOW)
    assert paused["alarms"][0]["at"].startswith("2026-03-10")
    assert "error" in ask(logged, "pause", until="2026-03-05", now=NOW)
    alarms = result(logged, "resume", now=NOW)["alarms"]
    assert alarms[0]["at"].startswith("2026-03-06")
    assert {it["id"] for it in alarms} <= set(result(logged, "erase", now=NOW)["cancel"])
    assert not list(logged.rglob("*.db"))
    assert ask(logged, "brushings")["error"]["kind"] == "ConfigError"
    assert result(logged, "erase")["cancel"] == []


def test_an_open_companion_follows_an_erasure_and_a_restore(logged, cli):
    companion, now = Companion(logged), local("2026-03-06 12:00")
    cli("backup")
    before = companion.schedule(now)
    for day in range(1, 6):
        companion.brushed(now - timedelta(days=day, hours=-6), 120, now)
    cli("restore")
    assert companion.schedule(now).alarms == before.alarms
    companion.brushed(now, 120, now)
    assert len(Companion(logged).brushings()) == 10
    cli("erase", "--yes")
    with pytest.raises(ConfigError):
        companion.brushings()
    companion.configure(USUAL, now)
    assert companion.brushings() == []


def test_a_recommendation_from_steps(logged):
    shutil.copytree(ROOT / "tests/fixtures/released/recommender", logged / "advice")
    expected = json.loads((ROOT / "tests/fixtures/released/expected.json").read_text())["advice"]
    times, counts = walker(10, 99)
    minutes = int((times[1] - times[0]).astype("timedelta64[m]").astype(int))
    steps = {"start": f"{times[0]}Z", "counts": counts.tolist(), "minutes": minutes}
    assert result(logged, "recommend", bundle="advice", steps=steps)["arm"] == expected["arm"]
    assert "no arm" in ask(logged, "accept", bundle="advice", arm="?")["error"]["message"]


@pytest.mark.parametrize("duration", ['"2:00"', '"\\ud800"', "9" * 400, "NaN", "1e999", "true"])
def test_a_bad_duration_is_an_input_error(logged, duration):
    request = f'{{"call": "brushed", "start": "{NOW}", "duration_s": {duration}}}'
    assert json.loads(call(str(logged), request))["error"]["kind"] == "InputError"
    with pytest.raises(InputError):
        Companion(logged).brushed(local("2026-03-01 12:00"), duration)


LIKELY = [NOW, 1772485200000, "2026-03-02", "9999-12-31", "0001-01-01T00:00+01:00", MINE, "0a0b"]
ODD = ["\ud800", "\0", 10**400, 2**31 - 1, 1e300, "x" * 5000]
KEYS = st.sampled_from(
    ["name", "alpha", "messages", "bundle", "routines", "start", "counts", "220"]
)
VALUES = st.recursive(
    st.sampled_from([*LIKELY, *ODD, None, True])
    | st.floats()
    | st.integers()
    | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=3,
)


@st.composite
def requests(draw):
    name = draw(st.sampled_from([it for it in CALLS if it != "erase"]))
    shape = SCHEMA["$defs"][f"{name}.request"]
    names = [it for it in shape["properties"] if it != "call"]
    chosen = draw(st.sets(st.sampled_from(names or ["other"]), max_size=2))
    values = st.sampled_from(LIKELY) | VALUES
    return name, {it: draw(values) for it in sorted({*chosen, *shape["required"]} - {"call"})}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    result(
        folder := tmp_path_factory.mktemp("bridge"), "configure", settings=USUAL | {"alarm_days": 1}
    )
    return folder


@settings(max_examples=250)
@given(requests())
def test_any_request_gets_an_answer(folder, asked):
    name, arguments = asked
    ask(folder, name, **arguments)
    for text in (json.dumps(arguments)[:-1], json.dumps({"call": arguments}), '{"call": "agent"}'):
        assert json.loads(call(str(folder), text))["error"]["kind"] == "InputError"
