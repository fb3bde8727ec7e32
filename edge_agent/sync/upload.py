"""Getting the outbox to the receiver, by HTTP or in a file. Sending anything twice is harmless."""

import hashlib
import json
import time
from collections.abc import Iterator
from datetime import timedelta
from importlib.metadata import version
from typing import Any, NamedTuple

from edge_agent.agent import Agent
from edge_agent.agent.summary import FORMAT, Summary
from edge_agent.brush.paired import lowest_battery
from edge_agent.clock.trust import ClockReading
from edge_agent.config import Config
from edge_agent.errors import ConfigError, SyncError
from edge_agent.store.outbox import SyncStatus

BATCH = 100
PATH = "/v1/summaries"
WHOLE_SYNC_S: float = 60  # what is not sent by then goes with the next
_SETTLING = timedelta(hours=1)  # by then a window's listening is saved, so it is sent only once
_ADVICE = {
    401: "the token is unknown or revoked; ask the study for a new upstream_token",
    403: "this is not a device's token; check upstream_token",
    404: "there is no receiver at this address; check upstream_url",
    409: "another log uses this token; ask the study for one of this person's own",
    422: "it does not understand this version; upgrade the receiver",
}


class Sent(NamedTuple):
    stored: int
    refused: dict[int, str]  # why, by window


class Uploader:
    """Its transactions are short, and none is open during a request."""

    def __init__(self, agent: Agent, reading: ClockReading, timeout_s: float = 30) -> None:
        self._agent, self._reading, self._timeout_s = agent, reading, timeout_s
        self._now, self._upstream = reading.now, _fingerprint(agent.config)
        settled = (self._now - _SETTLING).timestamp()
        agent.fill_outbox(agent.config.calendar.window_at(settled), self._now)

    def sync_status(self) -> SyncStatus:
        with self._agent.outbox() as outbox:
            return outbox.sync_status(self._upstream)

    def resend(self, *, everything: bool = False) -> None:
        """Those that were refused, or all of them."""
        with self._agent.outbox() as outbox:
            outbox.resend(everything=everything)

    def uploads(
        self, *, everything: bool = False, refused: bool = False
    ) -> Iterator[dict[str, Any]]:
        """The bodies of the requests. There is always one, as it carries the device's health."""
        upstream, after = "" if everything else self._upstream, 0
        while True:
            with self._agent.outbox() as outbox:
                batch = outbox.waiting(upstream, after, BATCH, refused=refused)
            if batch or not after:
                yield self._envelope() | {"summaries": batch}
            if len(batch) < BATCH:
                return
            after = batch[-1]["window"]

    def send(self) -> Sent:
        config, stored, refused = self._agent.config, 0, dict[int, str]()
        if not (config.upstream_url and config.upstream_token):
            raise ConfigError("set upstream_url and upstream_token first, or use `sync --out FILE`")
        self._deadline = time.monotonic() + WHOLE_SYNC_S
        try:
            for _ in range(2):  # the second time, for those that the receiver outranked
                for upload in self.uploads():
                    sent = self._post(config.upstream_url.rstrip("/") + PATH, upload)
                    stored, refused = stored + sent.stored, refused | sent.refused
                if not self.sync_status().waiting:
                    break
        except SyncError as error:
            with self._agent.outbox() as outbox:
                outbox.failed(str(error))
            raise
        return Sent(stored, refused)

    def _post(self, url: str, upload: dict[str, Any]) -> Sent:
        from edge_agent.system.http import request

        batch: list[Summary] = upload["summaries"]
        if (left_s := min(self._deadline - time.monotonic(), self._timeout_s)) <= 0:
            raise SyncError("the receiver is slow, so the rest goes with the next sync")
        try:
            reply = request("POST", url, upload, self._agent.config.upstream_token, left_s)
        except OSError as error:
            raise SyncError(str(error)) from None
        if reply.status == 413 and len(batch) > 1:  # a proxy may allow less than the receiver
            halves = batch[: len(batch) // 2], batch[len(batch) // 2 :]
            first, second = (self._post(url, upload | {"summaries": half}) for half in halves)
            return Sent(first.stored + second.stored, first.refused | second.refused)
        if reply.status == 413 and batch:
            return self._record(batch, ["it is too large"])
        if reply.status != 200:
            advice = _ADVICE.get(reply.status, "it will be tried again")
            wait_s = int(reply.retry_after[:6]) if reply.retry_after.isdecimal() else 0
            raise SyncError(f"the receiver answered {reply.status}; {advice}", wait_s)
        return self._record(batch, _answers(reply.body, len(batch)))

    def _record(self, batch: list[Summary], answers: list[int | str]) -> Sent:
        stored, refused = 0, {}
        with self._agent.outbox() as outbox:
            outbox.reached(self._now.timestamp())
            for summary, answer in zip(batch, answers, strict=True):
                window, revision = summary["window"], summary["revision"]
                if isinstance(answer, str):
                    refused[window] = "".join(filter(str.isprintable, answer[:200]))
                elif answer != revision:
                    outbox.outrank(window, answer)
                    continue
                else:
                    stored += 1
                outbox.answered(window, revision, self._upstream, refused.get(window))
        return Sent(stored, refused)

    def _envelope(self) -> dict[str, Any]:
        brushes = self._agent.brush_states()
        health = {
            "at": int(self._now.timestamp()),
            "version": version("toothbrush-edge-agent"),
            "clock": self._agent.judge_clock(self._reading).trust,
            "brushes": len(brushes),
            "unreachable": sum(bool(brush.problem) for brush in brushes),
            "battery": lowest_battery(brushes, self._now.timestamp()),
        }
        log_id, participant = self._agent.identifier(), self._agent.config.participant
        return {"format": FORMAT, "log": log_id, "participant": participant, "health": health}


def _fingerprint(config: Config) -> str:
    """A new address or token may mean a new receiver, which is sent everything."""
    return hashlib.sha256(f"{config.upstream_url} {config.upstream_token}".encode()).hexdigest()[:8]


def _answers(body: bytes, count: int) -> list[int | str]:
    """For each summary, the revision now held or why it was refused. A Wi-Fi portal has neither."""
    try:
        answers = json.loads(body)["answers"]
        sound = (isinstance(it, str) or (isinstance(it, int) and 0 <= it < 2**62) for it in answers)
        if isinstance(answers, list) and len(answers) == count and all(sound):
            return answers
    except (ValueError, LookupError, TypeError, RecursionError):
        pass
    raise SyncError("what answered is not a receiver; check upstream_url and the network")
