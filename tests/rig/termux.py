"""Termux:API's notification programs. Run as one of them, it does what Android would."""

import json
import sys
from itertools import pairwise
from pathlib import Path

IMPORTANCE = ["min", "low", "default", "high"]
SHARED = "termux-notification"


class Termux:
    def __init__(self, prefix):
        self.bin, self._state = prefix / "bin", prefix / "android.json"
        self._state.write_text(json.dumps({"channels": {}, "shown": []}))
        for name in (
            "bin/termux-notification",
            "bin/termux-notification-remove",
            "libexec/termux-api",
        ):
            (program := prefix / name).parent.mkdir(exist_ok=True)
            command = f'"{sys.executable}" -IS "{__file__}" "{self._state}" {program.name}'
            program.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
            program.chmod(0o755)

    def state(self):
        return json.loads(self._state.read_text())


def main(path, program, *words):
    state = json.loads(Path(path).read_text())
    channels, after = state["channels"], dict(pairwise(words))

    def create(channel, importance):  # an existing channel's can only fall
        channels[channel] = min(importance, channels.get(channel, "high"), key=IMPORTANCE.index)

    if program == "termux-api":
        create(after["id"], after.get("priority", "default"))
    elif program == "termux-notification-remove":
        state["shown"].append({"removed": words[0]})
    else:
        create(SHARED, after.get("--priority", "default"))
        if importance := channels.get(after.get("--channel", SHARED)):
            shown = {name: after[f"--{name}"] for name in ("id", "title", "content")}
            state["shown"].append(shown | {"sounds": importance in IMPORTANCE[2:]})
    Path(path).write_text(json.dumps(state))


if __name__ == "__main__":
    main(*sys.argv[1:])
