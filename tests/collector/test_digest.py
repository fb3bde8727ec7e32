"""The daily digest, through real notifiers."""

import json
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from edge_agent.collector.archive import Archive
from edge_agent.collector.digest import send_digest
from tests.collector.cohort import Kit, days_ago
from tests.rig.servers import fetch

TEXT = "1 participant to phone today. 1 to look into this week. 3 in the study now."


@pytest.fixture
def digest(tmp_path):
    """The command's words, for a study of three."""
    with closing(Archive(database := str(tmp_path / "receiver.db"))) as archive:
        Kit(archive, "Ada Quiet", days_ago(6)).live(0, 1).sync()
        Kit(archive, "low", days_ago(1)).live(0, 1).battery(9).sync()
        Kit(archive, "run-in", days_ago(1), probability=None).live(0, 1).sync()
    return "collect", "--database", database, "digest"


def test_it_reaches_ntfy_once_and_holds_only_counts(cli, digest, ntfy):
    send = partial(cli, *digest, "--ntfy-url", f"{ntfy}/calls", "--link", ntfy)
    assert send() == f"Sent by ntfy: {TEXT} {ntfy}\n"
    assert "already gone" in send()
    [message] = map(json.loads, fetch(f"{ntfy}/calls/json?poll=1")[1].splitlines())
    assert (message["title"], message["message"]) == ("Toothbrush study", f"{TEXT} {ntfy}")
    assert "Sent by ntfy" in send("--again")


def test_a_failure_exits_non_zero_and_only_that_notifier_is_tried_again(
    cli, digest, stand_in, tmp_path
):
    works, settings = tmp_path / "works", tmp_path / "digest.toml"
    settings.write_text(f'Webhook-URL = "{stand_in.url}"\nnotify_command = "test -e {works}"\n')
    assert "not delivered by command" in cli.refused(*digest, "--settings", settings)
    works.touch()
    assert "Sent by command" in cli(*digest, "--settings", settings)
    assert [json.loads(it.body)["message"] for it in stand_in.requests] == [TEXT]


def test_a_new_day_or_another_recipient_gets_their_own(database):
    with closing(Archive(database)) as archive:

        def delivered(command, days):
            now = datetime(2026, 3, 2, 8, tzinfo=UTC) + timedelta(days)
            return bool(send_digest(archive, {"notify_command": command}, "Hi", now).delivered)

        runs = [("true", 0), ("true", 0.5), ("true 2", 0), ("true", 1), ("true", 1)]
        assert [delivered(*it) for it in runs] == [True, False, True, True, False]


def test_the_run_in_can_be_given_in_any_of_three_places(cli, digest, monkeypatch):
    assert cli(*digest, "--dry-run") == f"{TEXT}\n"
    two = cli(*digest, "--dry-run", "--run-in", 0)
    assert two.startswith("2 participants to phone")
    assert cli(*digest[:3], "--run-in", 0, "digest", "--dry-run") == two
    monkeypatch.setenv("EDGE_AGENT_RUN_IN", "0")
    assert cli(*digest, "--dry-run") == two


def test_mistakes_get_one_line(cli, digest, tmp_path):
    path = tmp_path / "digest.toml"
    assert "no notifier is set" in cli.refused(*digest)
    assert "must be a URL" in cli.refused(*digest, "--ntfy-url", "calls")
    assert "digest.toml" in cli.refused(*digest, "--settings", path)
    path.write_text('ntfy = "x"')
    assert "the nearest is 'ntfy_url'" in cli.refused(*digest, "--settings", path)
    assert "no receiver's database" in cli.refused("collect", "digest", "--dry-run")
