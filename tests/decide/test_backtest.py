"""The batch loop does exactly what a device does."""

from datetime import UTC, timedelta

import numpy as np
import pytest

from edge_agent import Agent
from edge_agent.config.checks import BEST
from edge_agent.decide.backtest import run
from edge_agent.decide.decision import Result
from edge_agent.decide.whether.policy import Randomised
from edge_agent.decide.whether.receptivity import brushing_policy, prior_for
from edge_agent.forecast.bundle import default_bundle
from edge_agent.forecast.runtime import no_runtime
from edge_agent.routine.features import Slot
from edge_agent.routine.windows import instant
from tests.helpers import config, planner_with, run_until
from tests.rig.study import FIRST

WINDOWS = range(FIRST, FIRST + 120)
RNG = np.random.default_rng(0)
OWN_MIN = np.round(60 * (np.resize([3.5, 6], 120) + RNG.normal(0, 0.8, 120)))
OWN_MIN[RNG.random(120) < 0.15] = np.nan
OWN_MIN[80:96] = np.nan
# In the middle weeks they also brush as the evening's window opens.
EXTRA_MIN = np.where(np.isin(np.arange(120), np.arange(41, 71, 2)), 0, np.nan)


def brushing_minute(number, first_reminder_h):
    """In the mornings they keep to their own time. In the evenings they obey within 5 minutes."""
    answer = np.round(60 * first_reminder_h) + 5 if number % 2 and not 80 <= number < 96 else np.nan
    return np.fmin(OWN_MIN[number], answer)


def on_a_device(settings):
    with Agent(settings, seed=0, runtime=no_runtime) as agent:
        for number, window in enumerate(WINDOWS):
            start, stop = instant(window, 0, UTC), instant(window + 1, 0, UTC)
            agent.listened(start, stop)
            if not np.isnan(EXTRA_MIN[number]):
                agent.add_brushing(start + timedelta(minutes=EXTRA_MIN[number]))
            agent.tick(start)
            decision = agent.decisions()[-1]
            comes = decision.draw < decision.probability
            minute, now = brushing_minute(number, decision.hour if comes else np.nan), start
            if not np.isnan(minute):
                run_until(
                    agent, start, (now := start + timedelta(minutes=minute)) - timedelta(seconds=1)
                )
                agent.add_brushing(now)
            run_until(agent, now, stop - timedelta(seconds=1))
        return agent.decisions()


@pytest.mark.parametrize(
    "extra",
    [
        {},
        BEST,
        {"only_if_late": True, "follow_up": False},
        {"reminder_budget": 1, "closeness": 1, **BEST},
        {"probability": 0.5, **BEST},
        {"policy": "learned", "daily_cap": 2, **BEST},
    ],
    ids=str,
)
def test_the_batch_loop_plans_and_sends_exactly_as_the_device(extra):
    settings, bundle = config(timezone="UTC", **extra), default_bundle()
    decisions = on_a_device(settings)
    planned = np.array([(it.hour, it.follow_up_hour) for it in decisions], float)
    results = np.array([(it.result, it.follow_up_result) for it in decisions])

    policy = Randomised(settings.fixed_probability)
    if settings.policy == "learned":
        policy = brushing_policy(prior_for(settings, bundle), settings.daily_cap)
    draws = (np.array(decision.draw) for decision in decisions)
    slots = (
        Slot(*map(np.array, (it, settings.usual_hour(it), (it - FIRST) // 2))) for it in WINDOWS
    )
    steps = list(
        run(
            planner_with(**extra),
            slots,
            (),
            lambda number, _, reminders: (
                np.array([EXTRA_MIN[number], brushing_minute(number, reminders[0])]) / 60,
                False,
            ),
            policy,
            lambda _: next(draws),
        )
    )
    np.testing.assert_array_equal([step.planned for step in steps], planned)
    np.testing.assert_array_equal(
        [step.sent for step in steps], np.where(results == Result.SENT, planned, np.nan)
    )
    # The life must reach the rules that are compared.
    assert {Result.SENT, Result.ALREADY_BRUSHED} <= set(results[:, 0])
    assert (results[:, 1] == Result.SENT).any() == settings.follows_up
