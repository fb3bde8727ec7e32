import asyncio
import json
import sys

import pytest

from edge_agent import Reminder
from edge_agent.errors import ConfigError, DeliveryError
from edge_agent.notify.command import CommandNotifier
from tests.helpers import config, local

AWKWARD = "$(touch pwned); `id` '\"{title} 歯"
REMINDER = Reminder(0, local("2025-03-04 23:30"), "Title", AWKWARD, silent=True)


def test_text_reaches_the_command_as_text(capfd):
    script = (
        "import json, os, sys;print(json.dumps([*sys.argv[1:], os.environ['EDGE_AGENT_MESSAGE']]))"
    )
    command = [sys.executable, "-c", script, "{title}", "{message}", "{silent}", "{}"]
    asyncio.run(CommandNotifier(command).send(REMINDER))
    assert json.loads(capfd.readouterr().out) == ["Title", AWKWARD, "1", "{}", AWKWARD]


def test_a_placeholder_inside_a_script_is_refused():
    with pytest.raises(ConfigError, match="whole word"):
        config(notify_command=["sh", "-c", "echo {message}"])


@pytest.mark.parametrize(
    ("command", "cause"),
    [(["no-such-program"], "cannot run"), (["false"], "status 1"), (["sleep", "60"], "stopped")],
)
def test_a_failed_command_says_why(command, cause):
    timeout_s = 0.1 if cause == "stopped" else 30
    with pytest.raises(DeliveryError, match=cause):
        asyncio.run(CommandNotifier(command, timeout_s).send(REMINDER))
