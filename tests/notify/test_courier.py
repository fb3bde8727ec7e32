"""Waiting, withdrawing, wording and pausing."""

import asyncio
import json
import signal
from datetime import UTC, date, datetime, timedelta

import pytest

from edge_agent import Agent
from edge_agent.decide.decision import Result
from edge_agent.notify import base
from edge_agent.notify.courier import Courier
from edge_agent.routine.windows import locate
from tests.helpers import config, local, run_until, set_up_due, until, wait_until
from tests.rig.servers import fetch
from tests.rig.study import Day


def test_a_notifier_that_cannot_be_silent_waits_for_the_usual_time(stand_in):
    day = Day(notify_command=["true"], webhook_url=stand_in.url)
    assert (
        day.at("04 06:30") == day.at("04 07:29") == {"command": "waiting", "webhook": "delivered"}
    )
    assert (
        day.at("04 07:30") == day.at("04 07:31") == {"command": "delivered", "webhook": "delivered"}
    )
    assert len(stand_in.requests) == 1
    assert day.agent.windows()[0].reminder_hour == 2.5


def test_one_that_waited_is_learned_from_as_of_when_it_arrived():
    day = Day(notify_command=["true"])
    day.at("04 06:30"), day.at("04 07:30")
    assert day.agent.windows()[0].reminder_hour == 3.5


@pytest.mark.parametrize(
    "settings",
    [
        {"notify_command": ["true", "{silent}"]},
        {"notify_command": ["true"], "notify_command_can_be_silent": True},
    ],
)
def test_a_command_that_knows_of_silence_does_not_wait(settings):
    assert Day(**settings).at("04 06:30") == {"command": "delivered"}


@pytest.mark.parametrize("why", ["brushed", "late", "night"])
def test_a_reminder_that_waited_in_vain_is_dropped(why):
    day = Day(notify_command=["true"], evening="00:30", quiet_hours="usual")
    day.at("04 23:30" if why == "night" else "04 06:30")
    if why == "brushed":
        day.agent.add_brushing(local("2025-03-04 07:00"))
    later = {"brushed": "04 07:30", "late": "04 09:00", "night": "05 04:00"}[why]
    assert day.at(later) == {"command": "dropped"}
    assert day.agent.decisions()[0].result is Result.FAILED


def test_brushing_withdraws_it_once_where_that_can_be_done(ntfy, stand_in):
    day = Day(ntfy_url=f"{ntfy}/t", webhook_url=stand_in.url)
    day.at("04 21:00")
    day.agent.add_brushing(local("2025-03-04 21:30"))
    assert day.at("04 21:33") == day.at("04 21:34") == {"ntfy": "withdrawn", "webhook": "delivered"}
    events = [json.loads(line)["event"] for line in fetch(f"{ntfy}/t/json?poll=1")[1].splitlines()]
    assert events == ["message", "message_delete"]


def test_a_hung_notifier_delays_no_other_and_each_result_is_logged(stand_in, monkeypatch):
    async def scenario(agent):
        courier = Courier(agent, lambda: local("2025-03-04 22:00"))
        courier.post(*agent.tick(local("2025-03-04 22:00")))
        courier.advance()
        await until(lambda: [each.notifier for each in courier.under_way] == ["webhook"])
        await until(lambda: not courier.under_way)

    monkeypatch.setattr(base, "DEADLINE_S", 2)
    stand_in.answer = stand_in.hang
    with Agent(config(timing="usual", webhook_url=stand_in.url, notify_command=["true"])) as agent:
        asyncio.run(scenario(agent))
        *_, first, second = agent._log.connection.db["deliveries"].rows
        assert (first["status"], second["status"]) == ("delivered", "failed")
        assert "no answer" in second["detail"]
        assert agent.decisions()[0].result is Result.SENT


def test_the_daemon_reminds_and_stops_while_its_upstream_and_a_webhook_hang(
    home, start, stand_in, tmp_path
):
    stand_in.answer = stand_in.hang
    hung = {"upstream_url": stand_in.url, "upstream_token": "SECRET", "webhook_url": stand_in.url}
    set_up_due(home, notify_command=["touch", str(tmp_path / "reminded")], **hung)
    run = start("run")
    wait_until(lambda: len(stand_in.requests) == 2 and (tmp_path / "reminded").exists(), 20)
    run.send_signal(signal.SIGTERM)
    assert run.wait(15) == 0
    assert "SECRET" not in run.output()
    assert "Traceback" not in run.output()


def messages(**settings):
    with Agent(config(timing="usual", **settings)) as agent:
        return [
            it for _, it in run_until(agent, local("2025-03-04 04:00"), local("2025-03-07 03:00"))
        ]


def test_the_users_texts_take_turns():
    sent = messages(
        name="{battery}",
        title="歯磨き",
        messages=["صباح الخير {name}", "{0} {x.y} %s", "c"],
        evening_messages=["one", "two"],
    )
    assert {each.title for each in sent} == {"歯磨き"}
    assert {each.message for each in sent[::2]} == {"صباح الخير {battery}", "{0} {x.y} %s", "c"}
    assert [each.message for each in sent[1::2]] in (["one", "two", "one"], ["two", "one", "two"])


def test_a_pause_covers_whole_days():
    sent = messages(pause_from=date(2025, 3, 5), pause_until="2025-03-05")
    assert [f"{each.at:%d %H}" for each in sent] == ["04 07", "04 22", "06 07", "06 22"]


def test_pause_and_resume(person, cli, home):
    def days_to_wait():
        return (
            datetime.fromisoformat(cli.json("status")["next_reminder"]) - datetime.now(UTC)
        ) / timedelta(1)

    cli("pause", "--days", 10)
    assert 8.9 < days_to_wait() < 10.3
    assert "paused" in cli("status")
    cli("resume")
    assert days_to_wait() < 1
    assert "has passed" in cli.refused("pause", "--until", "2020-01-01")
    assert "not a date" in cli.refused("pause", "--until", "03/04/2099")
    assert "is before" in cli.refused("pause", "--from", "2099-02-01", "--until", "2099-01-01")


def test_set_checks_and_can_remove(person, cli, home):
    cli("set", "Alpha", "-0.5")
    cli("set", "messages", "One, two", "Three")
    assert "nearest is 'messages'" in cli.refused("set", "mesages", "x")
    assert "must use https" in cli.refused("set", "upstream_url", "http://study.example.org")
    assert "morning is not set" in cli.refused("set", "morning", "--default")
    with Agent.open(home) as agent:
        assert (agent.config.alpha, agent.config.messages) == (-0.5, ("One, two", "Three"))
    cli("set", "messages", "--default")
    assert "messages" not in (home / "config.toml").read_text()


def test_home_assistant_finds_the_sensors_and_follows_them(home, start, cli, mosquitto):
    set_up_due(home, mqtt_url=mosquitto.url, name="Zoë/#{{ 1 }}")
    with Agent.open(home) as agent:
        agent.add_brushing(brushed := datetime.now(UTC).replace(microsecond=0), 95)
        assert locate(brushed.astimezone(agent.config.zone))[0] % 2
        root, topic = (
            f"edge-agent/{agent.identifier()}",
            f"homeassistant/device/edge_agent_{agent.identifier()}/config",
        )
    run = start("run")  # before the broker is up
    wait_until(lambda: "Bluetooth" in run.output())
    with mosquitto.running(), mosquitto.subscriber() as client:
        wait_until(lambda: len(client.seen) == 3)
        device, state = (json.loads(client.seen[each][-1]) for each in (topic, f"{root}/state"))
        assert (device["state_topic"], device["origin"]["name"]) == (f"{root}/state", "edge-agent")
        assert device["device"]["name"] == "Zoë/#{{ 1 }}'s toothbrush"
        assert {it["value_template"] for it in device["components"].values()} == {
            f"{{{{ value_json.{key} }}}}" for key in state
        }
        assert (
            datetime.fromisoformat(state["last_brushing"])
            == brushed
            < datetime.fromisoformat(state["next_reminder"])
        )
        assert (state["brushed_this_morning"], state["brushed_this_evening"], state["battery"]) == (
            "OFF",
            "ON",
            None,
        )

        announced = len(client.seen[topic])
        client.publish("homeassistant/status", "online")
        wait_until(lambda: len(client.seen[topic]) > announced)
        assert client.seen[device["availability_topic"]][-1] == "online"
        run.kill()
        wait_until(lambda: client.seen[device["availability_topic"]][-1] == "offline")
        cli("erase", "--yes")
        wait_until(lambda: client.seen[topic][-1] == client.seen[f"{root}/state"][-1] == "")
