"""The device's delivery policies, prompting simulated patients. They see only a `View`."""

from functools import cache

import numpy as np

from edge_agent.arrays import Array
from edge_agent.decide.whether.policy import Learned, Policy, Randomised, SendRule
from edge_agent.forecast.uplift import Effects
from models.fogg.patients import LEVELS, STEPS, Patients, Traits, View
from models.whether.prior import Lessons, pooled_prior

# Chosen on `Traits.varied` patients, never on the paper's.
_SEND_RULE = SendRule(price=0.17, doubt=0.3, floor=0.01, ceiling=0.95, daily_cap=3)
_COLD_SD = 5  # of each weight but the intercept, whose sd is 1
_HALF_LIFE = 56 * 16  # eight weeks of waking hours
_LEVELS = np.array([*LEVELS[:-2], 3, 3])  # the two counts stop at 2
_COLUMNS = np.array(
    [(value, level) for value, n in enumerate(_LEVELS) for level in range(int(n == 2), n)]
).T
_CENTRES = 1 / _LEVELS[_COLUMNS[0]]
_OTHER_PATIENTS, _OTHERS_SEED = 300, 2**40  # no run's seed is this high


def features(view: View) -> Array:
    """A 1, then a centred indicator for each level of each value."""
    values = np.minimum(view.numbers(), _LEVELS - 1)
    indicators = (values[:, _COLUMNS[0]] == _COLUMNS[1]) - _CENTRES
    return np.pad(indicators, [(0, 0), (1, 0)], constant_values=1)


def follow(policy: Policy, patients: Patients, *, keep: bool = False) -> list[Lessons]:
    """Asks the policy in each waking hour of the day. With `keep`, returns each step's lesson."""
    state, kept = policy.start((patients.count,)), []
    for _ in range(STEPS):
        view = patients.view()
        x = features(view)
        chance = policy.probability(state, x, view.prompts_today)
        sent = view.is_waking_day & (patients.rng.random(patients.count) < chance)
        lesson = Lessons(x, sent, np.where(view.is_waking_day, patients.step(sent)[0], np.nan))
        state = policy.learn(state, *lesson)
        kept += [lesson] * keep
    return kept


def learned(sticky: bool, *, cold: bool) -> Learned:
    if cold:
        return Learned(Effects.vague([1.0] + [_COLD_SD] * len(_CENTRES)), _SEND_RULE, _HALF_LIFE)
    return Learned(prior_from_others(sticky), _SEND_RULE, _HALF_LIFE)


@cache
def prior_from_others(sticky: bool) -> Effects:
    rng = np.random.default_rng(_OTHERS_SEED)
    others = Patients(_OTHER_PATIENTS, rng, Traits.varied(_OTHER_PATIENTS, rng), sticky=sticky)
    return pooled_prior(Lessons.stacked(follow(Randomised(0.15), others, keep=True)))
