"""Keeps reminders near the time at which a person brushes by themselves.

A brushing that follows a reminder may only be an answer to it, and a planner that learned from it
alone would chase the person through the evening. One that comes before the reminder is their own.
"""

from typing import NamedTuple

import numpy as np

from edge_agent.arrays import Array, Batch, median, push_known

ANSWER_H = 15 / 60 + 1e-6  # a brushing this soon after a reminder may be an answer to it
_SLOW_ANSWER_H = 1
# The floor's slack falls between two shares of reminders answered, to these many hours.
_UNREMINDED, _UNANSWERED = ((0.3, 0.5), 0.15), ((0.2, 0.35), 0.7)
_FIRST_SHARE, _HEADROOM_H = 0.3, 0.5
_MOST_SLACK = 0.8  # of the tolerance, or of two hours
_BEFORE_USUAL_H = 0.25  # stands in for a new person's own brushings
_PROBE_AFTER, _REST = 6, 14  # answers in a row; and how many more if a search found nothing
_PROBES_H = np.array([0.9, 2, 3.1, 3.6])  # after their own time, on each day of a search
_MOVED_H = 1
# A moved routine is first known from one brushing. The guesses around it run from late to early,
# so that each brushing which comes before the reminder replaces the latest.
_AROUND_H = np.linspace(0.7, -0.5, 5)


class ChaseGuard(NamedTuple):
    """For mornings or for evenings. Times count from the usual time."""

    unreminded: Array  # the last five brushings that came before any reminder
    unanswered: Array  # the last three that were no quick answer
    own: Array  # the last five that were no answer, quick or slow
    answer_share: Array
    answers: Array  # in a row
    slow_answers: Array  # in a row, counting the quick
    failed_probes: Array  # in this search
    has_own_time: Array

    @classmethod
    def start(cls, batch: Batch) -> "ChaseGuard":
        times, zero = np.full((*batch, 5), -_BEFORE_USUAL_H), np.zeros(batch)
        share, probes = zero + _FIRST_SHARE, np.zeros(batch, int)
        return cls(times, times[..., :3], times, share, zero, zero, probes, zero > 0)

    def floor(self, lead: Array, tolerance_h: float) -> Array:
        """No reminder comes earlier. It closes in on their own time as they answer more."""
        most_h = _MOST_SLACK * max(tolerance_h, 2)

        def slack(shares: tuple[float, float], least_h: float) -> Array:
            return np.maximum(np.interp(self.answer_share, shares, [most_h, least_h]), lead)

        return np.maximum(
            median(self.unreminded) - slack(*_UNREMINDED),
            self.unanswered.min(-1) - slack(*_UNANSWERED),
        )

    def ceiling(self) -> Array:
        """No first reminder comes later: a slow answerer would lead it on for ever."""
        return np.where(self.slow_answers >= 3, self.own.max(-1) + _HEADROOM_H, np.inf)

    def probe(self) -> Array:
        """When to remind, to see if someone who always answers has a later routine. Else NaN."""
        hour = median(self.unreminded) + _PROBES_H[self.failed_probes]
        return np.where(self.answers >= _PROBE_AFTER, hour, np.nan)

    def after(self, hour: Array, reminder: Array, *, probes: bool) -> "ChaseGuard":
        wait, probing = hour - reminder, probes & (self.answers >= _PROBE_AFTER)
        reminded, brushed = wait > 0, ~np.isnan(hour)
        quickly, slowly = reminded & (wait <= ANSWER_H), reminded & (wait <= _SLOW_ANSWER_H)
        # At the ceiling, someone who was not answering would have brushed first.
        answered = quickly | (slowly & (probing | (reminder > self.ceiling() - 0.1)))
        by_themselves = brushed & np.where(probing, ~answered, ~reminded)
        moved = probing & by_themselves & (hour - median(self.unreminded) > _MOVED_H)
        unreminded = push_known(self.unreminded, np.where(by_themselves, hour, np.nan))
        unreminded = np.where(moved[..., None], hour[..., None] + _AROUND_H, unreminded)

        # A search goes later each day until they brush first. It ends at once for someone who has
        # never brushed unreminded.
        deeper = probing & answered & self.has_own_time & (self.failed_probes + 1 < len(_PROBES_H))
        # Nothing is learned from a window with no brushing, unless it was a probe's turn.
        goes_on = deeper | (~brushed & ~(probing & ~np.isnan(reminder)))
        answers = np.where(
            probing,
            -_REST * answered,
            np.where(answered, self.answers + 1, np.minimum(self.answers, 0)),
        )
        return ChaseGuard(
            unreminded,
            push_known(self.unanswered, np.where(quickly, np.nan, hour)),
            push_known(self.own, np.where(slowly, np.nan, hour)),
            self.answer_share + 0.1 * reminded * (quickly - self.answer_share),
            np.where(goes_on, self.answers, answers),
            np.where(slowly, self.slow_answers + 1, self.slow_answers * ~brushed),
            (self.failed_probes + deeper) * goes_on,
            self.has_own_time | by_themselves,
        )
