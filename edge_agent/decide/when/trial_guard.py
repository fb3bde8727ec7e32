"""The trial planner's guard against chasing, which must not change. See docs/methods.md."""

from typing import NamedTuple

import numpy as np

from edge_agent.arrays import Array, Batch, median, push_known
from edge_agent.decide.when.base import WindowFacts

ANSWER_H = 20 / 60  # a brushing this soon after a reminder may be an answer to it
ROOMY_H = 2  # the tolerance that the guards against chasing are set for
_CHANCE_SHARE, _CERTAIN_SHARE = 0.2, 0.4  # of reminders followed that closely
_WITHHOLD_SHARE = 0.6
_WITHHOLD_AFTER = 5  # answers in a row
_REST = 28  # further answers to wait for when a withheld reminder cost a brushing


class TrialGuard(NamedTuple):
    """For one kind of window. Times count from the usual time, which differs at weekends."""

    unanswered: Array  # recent brushings that were no quick answer to a reminder
    unreminded: Array  # recent brushings that no reminder preceded at all
    answer_share: Array
    answers_in_a_row: Array

    @classmethod
    def start(cls, batch: Batch) -> "TrialGuard":
        return cls(
            np.zeros((*batch, 15)), np.zeros((*batch, 5)), np.full(batch, 0.35), np.zeros(batch)
        )

    def withholds(self) -> Array:
        """Whether to leave out the follow-up, to see if their routine has moved later."""
        return (self.answers_in_a_row >= _WITHHOLD_AFTER) & (self.answer_share > _WITHHOLD_SHARE)

    def unreminded_hour(self, usual: Array) -> Array:
        """Where the person was last seen brushing with no reminder."""
        return usual + median(self.unreminded)

    def own_hour(self, facts: WindowFacts, usual: Array, tolerance_h: float) -> Array:
        """The hour to learn from: an answer is replaced by the person's own later time."""
        answered = _answered(facts)
        if not answered.any():
            return facts.hour
        # The long run, unless two of the last three were later or all three earlier. Erring late
        # mends itself, as the person then brushes before the reminder; erring early does not.
        last = np.sort(self.unanswered[..., -3:])
        own = usual + np.clip(median(self.unanswered), last[..., 1], last[..., 2])
        # A tighter tolerance puts reminders closer to the brushing, so more are followed by chance.
        closeness = np.clip(ROOMY_H / tolerance_h, 1, 2)
        belief = np.interp(self.answer_share / closeness, [_CHANCE_SHARE, _CERTAIN_SHARE], [0, 1])
        return facts.hour + answered * belief * np.maximum(own - facts.hour, 0)

    def after(self, facts: WindowFacts, usual: Array, tolerance_h: float) -> "TrialGuard":
        wait = facts.hour - facts.reminder_hour
        answered = _answered(facts)
        reminded = (wait > 0) & ~facts.withheld
        unanswered = np.where(answered, np.nan, facts.hour - usual)

        run = self.answers_in_a_row
        run = np.where(answered, run + 1, np.where(reminded, np.minimum(run, 0), run))
        run = np.where(facts.withheld, -_REST * np.isnan(facts.hour), run)
        # Later than the reminder allowed for: look again at once, as the routine may have moved.
        run = np.where((wait > tolerance_h) & (run >= 0), _WITHHOLD_AFTER, run)
        return TrialGuard(
            push_known(self.unanswered, unanswered),
            push_known(self.unreminded, np.where(reminded, np.nan, unanswered)),
            self.answer_share + 0.1 * reminded * (answered - self.answer_share),
            run,
        )


def _answered(facts: WindowFacts) -> Array:
    """A withheld reminder counts too: someone who brushes at its time has only learned its time."""
    wait = facts.hour - facts.reminder_hour
    return (wait > 0) & (wait <= ANSWER_H)
