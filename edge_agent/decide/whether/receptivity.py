"""What the delivery policy knows when a brushing reminder is due."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edge_agent.arrays import Array, Batch, push
from edge_agent.config import Config
from edge_agent.decide.whether.policy import Learned, Policy, SendRule
from edge_agent.forecast.bundle import Bundle, default_bundle
from edge_agent.forecast.checksum import numbers
from edge_agent.forecast.uplift import Effects
from edge_agent.routine.features import SITUATION, RecentWeeks
from edge_agent.routine.windows import WEEK, is_evening, is_weekend

PRIOR_PATH = Path(__file__).with_name(
    "prior.json"
)  # from `python -m models lives LAPSES.csv --out`
# Chosen on simulated people: see docs/methods.md.
_PRICE, _DOUBT, _HALF_LIFE = 0.09, 0.3, 200
_FLOOR, _CEILING = 0.1, 0.95
_CONTEXT_SD = 1.0  # of a context's weight, in log odds; and again of what it does to the gain


class Receptivity(NamedTuple):
    belief: Any  # the policy's state
    sent: Array  # reminders in each of the last week's windows

    @classmethod
    def start(cls, policy: Policy, batch: Batch = ()) -> "Receptivity":
        return cls(policy.start(batch), np.zeros((*batch, WEEK)))

    def features(self, weeks: RecentWeeks, window: Array) -> Array:
        """`SITUATION`, on a new last axis. Each but the first is about zero in a typical window."""
        values = np.broadcast_arrays(
            1.0,
            is_evening(window) - 0.5,
            is_weekend(window) - 2 / 7,
            weeks.other.missed[..., -1] - 0.3,
            weeks.coming.missed.mean(-1) - 0.3,
            self.sent.mean(-1) - 0.5,
        )
        return np.stack(values, -1)

    def sent_today(self, window: Array) -> Array:
        return self.sent[..., -1] * is_evening(window)

    def after(self, policy: Policy, features: Array, sent: Array, brushed: Array) -> "Receptivity":
        """`sent` counts the window's reminders. `brushed` is NaN if it holds no lesson."""
        belief = policy.learn(self.belief, features, sent > 0, brushed)
        return Receptivity(belief, push(self.sent, sent))


def prior_for(config: Config, bundle: Bundle) -> Effects:
    """A bundle's own, if a trial gave it one. A running trial keeps the one that it began with."""
    if config.keeps_trial_method or bundle.receptivity is not default_bundle().receptivity:
        return bundle.receptivity
    return shipped_prior()


def shipped_prior() -> Effects:
    return Effects(**numbers(json.loads(PRIOR_PATH.read_bytes())))


def brushing_policy(prior: Effects, daily_cap: int, contexts: int = 0) -> Learned:
    """It takes `SITUATION`, and then this many features of which the prior knows nothing."""
    size = len(SITUATION) + contexts
    is_known = np.tile(np.arange(size) < len(SITUATION), 2)
    weights = np.zeros(2 * size)
    covariance = _CONTEXT_SD**2 * np.kron([[1, 1], [1, 2]], np.diag(~is_known[:size]))
    weights[is_known], covariance[np.ix_(is_known, is_known)] = prior
    send_rule = SendRule(_PRICE, _DOUBT, _FLOOR, _CEILING, daily_cap)
    return Learned(Effects(weights, covariance), send_rule, _HALF_LIFE)
