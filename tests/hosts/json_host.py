"""A host as docs/embedding.md describes one. It imports only `call`, and knows no brand."""

import asyncio
import json
import time
from functools import cache
from importlib.resources import files

import pytest

from edge_agent.bridge import call

USUAL = {"timezone": "Europe/London", "morning": "07:30", "evening": "22:00"}
SCHEMA = json.loads(files("edge_agent.bridge").joinpath("schema.json").read_text())


@cache
def _validator(name):
    jsonschema = pytest.importorskip("jsonschema")
    return jsonschema.Draft202012Validator({"$ref": f"#/$defs/{name}", "$defs": SCHEMA["$defs"]})


def ask(folder, name, /, **arguments):
    request = {"call": name, **arguments}
    answer = json.loads(call(str(folder), json.dumps(request)))
    _validator(f"{name}.answer").validate(answer)
    if "result" in answer:
        _validator(f"{name}.request").validate({k: v for k, v in request.items() if v is not None})
    else:
        assert answer["error"]["kind"] != "InternalError", answer
    return answer


def result(folder, name, /, **arguments):
    answer = ask(folder, name, **arguments)
    assert "result" in answer, answer
    return answer["result"]


class JsonHost:
    """`bluetooth` is the phone's own stack, which raises `OSError`."""

    def __init__(self, folder, bluetooth, clock=time.time):
        self._folder, self._bluetooth, self._clock = folder, bluetooth, clock
        self.alarms, self.tasks = {}, []

    def call(self, name, /, **arguments):
        return result(self._folder, name, now=round(1000 * self._clock()), **arguments)

    def scanned(self, **advertisement):
        self.tasks.append(
            asyncio.create_task(self.follow(self.call("advertised", **advertisement)))
        )

    async def follow(self, progress):
        while True:
            if schedule := progress["schedule"]:
                self.alarms = {it["id"]: it for it in schedule["alarms"]}
            if not (step := progress["step"]):
                return progress
            try:
                outcome = await self._carry_out(**step)
            except OSError as error:
                outcome = {"error": str(error)}
            progress = self.call("step_done", id=step["id"], **outcome or {})

    async def _carry_out(self, action, seconds, address, uuid, value, **_):
        bluetooth = self._bluetooth
        match action:
            case "sleep":
                await asyncio.sleep(seconds)
            case "connect":
                return {"characteristics": await bluetooth.connect(address)}
            case "read":
                return {"value": (await bluetooth.read(uuid)).hex()}
            case "write":
                await bluetooth.write(uuid, bytes.fromhex(value))
            case "subscribe":
                await bluetooth.subscribe(uuid)
            case "listen":
                if notified := await bluetooth.next_notification(seconds):
                    return {"uuid": notified[0], "value": notified[1].hex()}
            case "bond":
                await bluetooth.bond(address)
            case "disconnect":
                await bluetooth.disconnect()
        return None
