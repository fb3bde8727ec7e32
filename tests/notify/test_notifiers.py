"""Each notifier against the real thing, or the nearest that can be had."""

import asyncio
import base64
import json
import os
import sys

import pytest
from dbus_fast import Message
from dbus_fast.aio import MessageBus

from edge_agent import Reminder
from edge_agent.errors import ConfigError, DeliveryError
from edge_agent.notify import base
from edge_agent.notify.notifiers import notifiers
from models.benchmark.bluez import private_bus
from tests.helpers import config, local, need_program, wait_until
from tests.rig.servers import fetch, free_port
from tests.rig.termux import Termux

AWKWARD = "$(touch pwned); `id` '\"{title} <b>歯</b> & #/+\nX-Priority: 5"
SILENT = Reminder(7, local("2025-03-04 23:30"), "--Zähne 🪥", AWKWARD, silent=True)
LOUD = Reminder(8, local("2025-03-05 07:30"), "Title", "Brush", silent=False)


def only(**settings):
    [notifier] = notifiers(config(**settings), "abc123").values()
    return notifier


async def send_both_and_withdraw_one(notifier):
    handle = await base.attempt(notifier.send(SILENT))
    await base.attempt(notifier.withdraw(handle))
    await base.attempt(notifier.send(LOUD))


def test_text_reaches_the_command_as_text(capfd):
    script = (
        "import json, os, sys;print(json.dumps([*sys.argv[1:], os.environ['EDGE_AGENT_MESSAGE']]))"
    )
    command = [sys.executable, "-c", script, "{title}", "{message}", "{silent}", "{}"]
    asyncio.run(only(notify_command=command).send(SILENT))
    assert json.loads(capfd.readouterr().out) == [SILENT.title, AWKWARD, "1", "{}", AWKWARD]


def test_a_placeholder_inside_a_script_is_refused():
    with pytest.raises(ConfigError, match="whole word"):
        config(notify_command=["sh", "-c", "echo {message}"])


@pytest.mark.parametrize(
    ("command", "cause"),
    [(["no-such-program"], "cannot run"), (["false"], "status 1"), (["sleep", "60"], "stopped")],
)
def test_a_failed_command_says_why(command, cause, monkeypatch):
    monkeypatch.setattr(base, "DEADLINE_S", 0.1 if cause == "stopped" else 30)
    with pytest.raises(DeliveryError, match=cause):
        asyncio.run(base.attempt(only(notify_command=command).send(SILENT)))


def test_ntfy(ntfy):
    asyncio.run(send_both_and_withdraw_one(only(ntfy_url=f"{ntfy}/my-topic")))
    silent, deleted, loud = map(json.loads, fetch(f"{ntfy}/my-topic/json?poll=1")[1].splitlines())
    assert (silent["title"], silent["message"], silent["priority"]) == (SILENT.title, AWKWARD, 2)
    assert (deleted["event"], deleted["sequence_id"]) == ("message_delete", silent["sequence_id"])
    assert loud.get("priority", 3) == 3


def test_mqtt(mosquitto):
    with mosquitto.running(), mosquitto.subscriber() as client:
        asyncio.run(send_both_and_withdraw_one(only(mqtt_url=mosquitto.url, name="A/#+$")))
        wait_until(lambda: len(client.seen.get("edge-agent/abc123/reminder", [])) == 2)
    silent, loud = map(json.loads, client.seen.pop("edge-agent/abc123/reminder"))
    assert (silent["message"], silent["name"], silent["silent"], loud["silent"]) == (
        AWKWARD,
        "A/#+$",
        True,
        False,
    )
    assert client.seen == {"edge-agent/abc123/withdrawn": ['{"window": 7}']}


def test_the_desktop(monkeypatch):
    calls = []

    def answer(call):
        calls.append(call)
        replies = {"GetCapabilities": ("as", [["body-markup"]]), "Notify": ("u", [41])}
        return Message.new_method_return(call, *replies.get(call.member, ()))

    async def scenario(address):
        bus = await MessageBus(address).connect()
        await bus.request_name("org.freedesktop.Notifications")
        bus.add_message_handler(
            lambda call: call.interface.endswith("Notifications") and answer(call)
        )
        await send_both_and_withdraw_one(only(desktop=True))
        bus.disconnect()

    need_program("dbus-daemon")
    with private_bus() as address:
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", address)
        asyncio.run(scenario(address))
    silent, closed, loud = (call.body for call in calls if call.member != "GetCapabilities")
    assert "&lt;b&gt;歯&lt;/b&gt; &amp;" in silent[4]
    assert [body[6]["suppress-sound"].value for body in (silent, loud)] == [True, False]
    assert closed == [41]


def test_termux_stays_loud_after_a_silent_reminder(tmp_path, monkeypatch):
    phone = Termux(tmp_path)
    monkeypatch.setenv("PATH", f"{phone.bin}:{os.environ['PATH']}")
    asyncio.run(send_both_and_withdraw_one(only(termux=True)))
    silent, removed, loud = phone.state()["shown"]
    assert silent.items() >= {"title": SILENT.title, "content": AWKWARD, "sounds": False}.items()
    assert (removed, loud["sounds"]) == ({"removed": silent["id"]}, True)
    assert phone.state()["channels"]["termux-notification"] == "high"  # other scripts share it


def test_a_webhook(stand_in):
    asyncio.run(only(webhook_url=f"{stand_in.url}/a?b=c", webhook_token="t0k").send(SILENT))
    asyncio.run(only(webhook_url=stand_in.url.replace("//", "//me:p%40ss@")).send(LOUD))
    first, second = stand_in.requests
    assert json.loads(first.body).items() >= {"message": AWKWARD, "silent": True}.items()
    assert (first.path, first.headers["Authorization"]) == ("/a?b=c", "Bearer t0k")
    assert base64.b64decode(second.headers["Authorization"].split()[1]) == b"me:p@ss"


def test_a_redirect_is_not_followed(stand_in):
    stand_in.answer = lambda _: (307, "", {"Location": f"{stand_in.url}/elsewhere"})
    with pytest.raises(DeliveryError, match="307"):
        asyncio.run(only(webhook_url=stand_in.url).send(LOUD))
    assert len(stand_in.requests) == 1


def test_apprise(stand_in):
    asyncio.run(only(apprise_urls=stand_in.url.replace("http", "json")).send(SILENT))
    assert json.loads(stand_in.requests[0].body)["title"] == SILENT.title


def test_the_notify_command_tries_each_and_no_secret_is_shown(
    person, cli, stand_in, mosquitto, caplog, capfd
):
    closed = f"127.0.0.1:{free_port()}"
    for key, *values in [
        ("webhook_url", stand_in.url),
        ("ntfy_url", f"http://me:SECRET@{closed}/SECRET"),
        ("ntfy-token", "SECRET"),
        ("mqtt_url", f"mqtt://kit:SECRET@127.0.0.1:{mosquitto.port}"),
        ("apprise_urls", f"json://SECRET@{closed}/SECRET", "SECRET://SECRET"),
        ("desktop", "yes"),
    ]:
        cli("set", key, *values)
    with mosquitto.running():
        loud, silent = (cli._invoke(["notify", "--json", *more]) for more in ([], ["--silent"]))
    outcomes = {name: text.split()[0] for name, text in json.loads(loud.stdout).items()}
    failures = dict.fromkeys(["apprise-1", "apprise-2", "desktop", "ntfy", "mqtt"], "failed:")
    assert (loud.exit_code, outcomes) == (1, failures | {"webhook": "delivered"})
    assert json.loads(silent.stdout)["apprise-1"].startswith("would wait")
    refusals = [cli.refused("set", key, "SECRET SECRET") for key in ("ntfy_url", "upstream_token")]
    shown = [
        loud.output,
        caplog.text,
        *capfd.readouterr(),
        *refusals,
        repr(config(ntfy_token="SECRET")),
    ]
    assert "secret" not in "".join(shown).lower()
