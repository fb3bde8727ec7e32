"""One person's decisions from making to settling. Call it inside a transaction, with UTC times."""

import hashlib
from collections.abc import Iterator
from datetime import datetime
from itertools import count

from edge_agent.agent.learner import Learner
from edge_agent.config import Config
from edge_agent.decide.decision import Decision, Reminder, Result
from edge_agent.decide.rules import due_at, reminder_for, result_at
from edge_agent.routine.windows import Outcome
from edge_agent.store.store import Store
from edge_agent.store.windows import WindowRow

STILL_PLANNED = (Result.SENT, Result.NOT_DRAWN, Result.WITHHELD)


class ReminderLifecycle:
    def __init__(self, store: Store, config: Config, learner: Learner, seed: str) -> None:
        self.store, self.config, self.learner, self._seed = store, config, learner, seed

    def decide(self, window: int, now: datetime) -> Decision:
        """The window's decision. Making it closes the one before, if we slept through its time."""
        for latest in self.store.decisions.all(until=window, last=1):
            if latest.window == window:
                return latest
            if not latest.is_settled:
                self.settle(latest, self.result(latest, now), now)
        known = self.learner.state_before(window)
        decision = self.learner.decide(window, now, known, self._salt())
        self.store.decisions.add(decision)
        return decision

    def planned(self, current: int, now: datetime) -> Iterator[Decision]:
        """Those whose time is still to come, in order and without end. It logs none of them.

        Each is made as if the reminders before it will go out, so that together they keep within
        the budget and the daily cap.
        """
        learner, salt = self.learner, self._salt()
        known, learned_until = learner.state_before(current), current
        for window in count(current):
            if self.config.is_paused(window):
                continue
            known, learned_until = learner.learn_log(known, learned_until, window), window
            decided = self.store.decisions.of(window)
            decision = (
                learner.reprice(decided, now)
                if decided
                else learner.decide(window, now, known, salt)
            )
            result = self.result(decision, max(now, self.due(decision)))
            if not decision.is_settled and result in STILL_PLANNED:
                yield decision
                known, learned_until = (
                    learner.learn(known, [_assumed(decision, result)]),
                    window + 1,
                )

    def due(self, decision: Decision) -> datetime:
        return due_at(decision, self.config, follow_up=decision.awaits_follow_up)

    def result(self, decision: Decision, now: datetime) -> Result:
        brushed = self.store.brushings.any_in(decision.window, self.config.zone)
        reminded = self.store.decisions.was_reminded(decision.window, self.config.zone)
        return result_at(now, decision, self.config, brushed=brushed, reminded=reminded)

    def settle(self, decision: Decision, result: Result, now: datetime) -> None:
        decisions = self.store.decisions
        add = decisions.add_follow_up_result if decision.awaits_follow_up else decisions.add_result
        add(decision.window, result, now, self.config.zone)
        if "weighing" in decision.inputs:
            decisions.add_weighing(decision)

    def reminder(self, decision: Decision, now: datetime) -> Reminder:
        low_battery = self.store.brushes.low_battery(now.timestamp())
        return reminder_for(
            decision, self.config, now, low_battery, follow_up=decision.awaits_follow_up
        )

    def _salt(self) -> str:
        """Kits cloned from one card share a seed, but not a brush, a study id or a token."""
        own = [brush.address for brush in self.store.brushes.all()]
        own += filter(None, (self.config.participant, self.config.upstream_token))
        return digest(self._seed, *own) if own else ""


def digest(seed: str, *words: str) -> str:
    return hashlib.sha256(repr((seed, words)).encode()).hexdigest()[:12]


def _assumed(decision: Decision, result: Result) -> WindowRow:
    return WindowRow(
        decision.window,
        Outcome.UNOBSERVED,
        reminder_hour=None if result is Result.NOT_DRAWN else decision.hour,
        withheld=result is Result.WITHHELD,
        reminders=1 + (result is Result.SENT and decision.follow_up_hour is not None),
    )
