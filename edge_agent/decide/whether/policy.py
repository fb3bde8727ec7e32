"""Whether to send a reminder that is due: always, at random, or by what it is learned to add.

Like the planner, a policy is pure and works over batch axes. docs/methods.md gives the reasoning.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from edge_agent.arrays import Array, Batch
from edge_agent.forecast.uplift import Effects, Gain, faded, gain_of, logistic, updated

_NORMAL_TO_LOGISTIC = 1.702  # makes the logistic curve all but equal to the normal's integral


class SendRule(NamedTuple):
    """How a gain becomes a probability."""

    price: float  # the least gain that is worth a reminder
    doubt: float  # 1 is Thompson sampling; less acts more on the best guess
    floor: float
    ceiling: float
    daily_cap: int

    def probability(self, gain: Gain, sent_today: Array) -> Array:
        worth = logistic(_NORMAL_TO_LOGISTIC * (gain.mean - self.price) / (self.doubt * gain.sd))
        return np.where(sent_today < self.daily_cap, np.clip(worth, self.floor, self.ceiling), 0.0)

    def allows_follow_up(self, sent_today: Array) -> Array:
        return sent_today + 2 <= self.daily_cap


class Policy(Protocol):
    def start(self, batch: Batch) -> Any: ...

    def probability(self, state: Any, features: Array, sent_today: Array) -> Array: ...

    def learn(self, state: Any, features: Array, sent: Array, acted: Array) -> Any:
        """`acted` is NaN where no reminder could have been sent, or the outcome is unknown."""


@dataclass(frozen=True)
class Randomised:
    chance: float

    def start(self, batch: Batch) -> tuple[()]:
        return ()

    def probability(self, state: tuple[()], features: Array, sent_today: Array) -> Array:
        return np.full(features.shape[:-1], self.chance)

    def learn(self, state: tuple[()], features: Array, sent: Array, acted: Array) -> tuple[()]:
        return state


ALWAYS = Randomised(1.0)


@dataclass(frozen=True)
class Learned:
    prior: Effects
    send_rule: SendRule
    half_life: float  # in lessons; by then the belief is half way back to the prior

    def start(self, batch: Batch) -> Effects:
        return Effects(*(np.broadcast_to(part, (*batch, *part.shape)) for part in self.prior))

    def probability(self, state: Effects, features: Array, sent_today: Array) -> Array:
        return self.send_rule.probability(gain_of(state, features), sent_today)

    def learn(self, state: Effects, features: Array, sent: Array, acted: Array) -> Effects:
        kept = np.where(np.isnan(acted), 1, 0.5 ** (1 / self.half_life))
        return updated(faded(state, self.prior, kept), features, sent, acted)
