"""Getting the outbox to the receiver, by HTTP or in a file. Sending anything twice is harmless."""

import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

from edge_agent.agent import Agent
from edge_agent.agent.study import Ended, Terms
from edge_agent.agent.summary import FORMAT, Summary
from edge_agent.clock.trust import ClockReading
from edge_agent.config import Config
from edge_agent.errors import ConfigError, SyncError
from edge_agent.store.outbox import SyncStatus
from edge_agent.sync.health import condition, health
from edge_agent.sync.protocol import NOT_ENROLLED, PATH, SOMEBODY_ELSES
from edge_agent.system.text import replace_text

BATCH = 100
WHOLE_SYNC_S: float = 60  # what is not sent by then goes with the next
_SETTLING = timedelta(hours=1)  # by then a window's listening is saved, so it is sent only once
_ADVICE = {
    401: "the token is unknown or revoked; ask the study for a new upstream_token",
    403: "this is not a device's token; check upstream_token",
    404: "there is no receiver at this address; check upstream_url",
    409: "another log uses this token; ask the study for one of this person's own",
    422: "it does not understand this version; upgrade the receiver",
}
_ERASED = "the study has erased this participant, so nothing more is sent"
_NOT_A_REPLY = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class Sent(NamedTuple):
    stored: int
    refused: dict[int, str]  # why, by window


class Uploader:
    """Its transactions are short, and none is open during a request.

    A window is summarised once it has settled or, for a kit's `final` sync, as it stands.
    """

    def __init__(
        self, agent: Agent, reading: ClockReading, timeout_s: float = 30, *, final: bool = False
    ) -> None:
        self._agent, self._reading, self._timeout_s = agent, reading, timeout_s
        self._now, self._upstream = reading.now, _fingerprint(agent.config)
        current = (window_at := agent.config.calendar.window_at)(self._now.timestamp())
        with agent.study() as study:
            study.note_sync(current)
        settled = window_at((self._now - _SETTLING).timestamp())
        agent.fill_outbox(current + 1 if final else settled, self._now)

    def sync_status(self) -> SyncStatus:
        with self._agent.study() as study:
            return study.outbox.sync_status(study.windows(), self._upstream)

    def has_news(self) -> bool:
        """Whether the kit's condition has changed since the last sync."""
        present = condition(health(self._agent, self._reading))
        with self._agent.study() as study:
            return study.outbox.condition() != present

    def held_back(self) -> int:
        """How many windows stay here because they may be somebody else's."""
        with self._agent.study() as study:
            return study.outbox.count(study.held_back())

    def unsent(self) -> int:
        """How many windows with a brushing or a draw the study would lose with this log."""
        with self._agent.study() as study:
            only_here = study.outbox.only_here(study.windows() + study.held_back())
        return sum(
            "brushings" in it or it.get("decision", {}).get("available", 0) for it in only_here
        )

    def resend(self, *, everything: bool = False) -> None:
        """Those that were refused, or all of them."""
        with self._agent.study() as study:
            study.outbox.resend(everything=everything)

    def uploads(
        self, *, everything: bool = False, refused: bool = False
    ) -> Iterator[dict[str, Any]]:
        """The bodies of the requests. There is always one, as it carries the device's health.

        Until the receiver has said which days it may have, the first holds no summary.
        """
        with self._agent.study() as study:
            terms = study.terms()
        must_ask = bool(self._agent.config.upstream_token) and (not terms or bool(terms.ended))
        if must_ask:
            yield self._envelope() | {"summaries": []}
        yield from self._batches("" if everything else self._upstream, refused, not must_ask)

    def write(self, path: Path) -> int:
        """Every summary so far, for `collect import`. Returns how many."""
        from edge_agent.system.http import encode

        uploads = list(self._batches("", refused=True, at_least_one=True))
        replace_text(path, "".join(f"{encode(upload).decode()}\n" for upload in uploads))
        summaries = [summary for upload in uploads for summary in upload["summaries"]]
        with self._agent.study() as study:
            study.outbox.filed(summaries)
        return len(summaries)

    def send(self) -> Sent:
        config, stored, refused = self._agent.config, 0, dict[int, str]()
        if not (config.upstream_url and config.upstream_token):
            raise ConfigError("set upstream_url and upstream_token first, or use `sync --out FILE`")
        self._deadline = time.monotonic() + WHOLE_SYNC_S
        try:
            for _ in range(2):  # again, for those that the receiver outranked or now asks for
                for upload in self.uploads():
                    told = condition(upload["health"])
                    sent = self._post(config.upstream_url.rstrip("/") + PATH, upload)
                    stored, refused = stored + sent.stored, refused | sent.refused
                if not self.sync_status().waiting:
                    break
        except SyncError as error:
            with self._agent.study() as study:
                study.outbox.failed(str(error))
            raise
        with self._agent.study() as study:
            study.outbox.save_condition(told)
        return Sent(stored, refused)

    def _batches(
        self, upstream: str, refused: bool, at_least_one: bool
    ) -> Iterator[dict[str, Any]]:
        after = 0
        while True:
            with self._agent.study() as study:
                batch = study.outbox.waiting(
                    study.windows(), upstream, after, BATCH, refused=refused
                )
            if batch or (at_least_one and not after):
                yield self._envelope() | {"summaries": batch}
            if len(batch) < BATCH:
                return
            after = batch[-1]["window"]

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
            return self._record(batch, ["it is too large"], None)
        if reply.status == 401 and self._learn_of_end(reply.body) is Ended.ERASED:
            raise SyncError(_ERASED)
        if reply.status != 200:
            advice = _ADVICE.get(reply.status, "it will be tried again")
            wait_s = int(reply.retry_after[:6]) if reply.retry_after.isdecimal() else 0
            raise SyncError(f"the receiver answered {reply.status}; {advice}", wait_s)
        return self._record(batch, *_read_reply(reply.body, len(batch)))

    def _learn_of_end(self, body: bytes) -> Ended | None:
        """A token that is only unknown may be mistyped, and must not stop a trial."""
        with suppress(*_NOT_A_REPLY):
            ended = Ended(json.loads(body)["enrolment"]["ended"])
            with self._agent.study() as study:
                study.learn((study.terms() or Terms())._replace(ended=ended))
            return ended
        return None

    def _record(self, batch: list[Summary], answers: list[int | str], terms: Terms | None) -> Sent:
        stored, refused = 0, {}
        with self._agent.study() as study:
            study.outbox.reached(self._now.timestamp())
            if terms is not None:
                study.learn(terms)
            for summary, answer in zip(batch, answers, strict=True):
                window, revision = summary["window"], summary["revision"]
                if answer == NOT_ENROLLED:
                    continue  # the terms keep it here, unless the dates change
                if isinstance(answer, int) and answer != revision:
                    study.outbox.outrank(window, answer)
                    continue
                if isinstance(answer, str) and answer != SOMEBODY_ELSES:
                    refused[window] = "".join(filter(str.isprintable, answer[:200]))
                stored += answer == revision
                study.outbox.answered(window, revision, self._upstream, refused.get(window))
        return Sent(stored, refused)

    def _envelope(self) -> dict[str, Any]:
        with self._agent.study() as study:
            kit = study.kit()
        log_id, participant = self._agent.identifier(), self._agent.config.participant
        sender = {"format": FORMAT, "log": log_id, "participant": participant, "kit": kit}
        return sender | {"health": health(self._agent, self._reading)}


def _fingerprint(config: Config) -> str:
    """A new address or token may mean a new receiver, which is sent everything."""
    return hashlib.sha256(f"{config.upstream_url} {config.upstream_token}".encode()).hexdigest()[:8]


def _read_reply(body: bytes, count: int) -> tuple[list[int | str], Terms]:
    """For each summary, the revision now held or why it was refused. A Wi-Fi portal has neither."""
    with suppress(*_NOT_A_REPLY):
        reply = json.loads(body)
        answers, terms = reply["answers"], Terms.from_json(reply.get("enrolment", {}))
        sound = (isinstance(it, str) or (isinstance(it, int) and 0 <= it < 2**62) for it in answers)
        if isinstance(answers, list) and len(answers) == count and all(sound):
            return answers, terms
    raise SyncError("what answered is not a receiver; check upstream_url and the network")
