"""Whether to remind: the learner's arithmetic, and the agent that runs it."""

import json
import random
import sqlite3
from contextlib import closing
from datetime import UTC, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_agent import Agent
from edge_agent.config.checks import BEST
from edge_agent.config.home import Home
from edge_agent.decide.decision import Result
from edge_agent.decide.whether.policy import ALWAYS, Learned, Randomised, SendRule
from edge_agent.decide.whether.receptivity import brushing_policy
from edge_agent.errors import ConfigError, InputError
from edge_agent.forecast.bundle import default_bundle, load_bundle
from edge_agent.forecast.checksum import CARD
from edge_agent.forecast.runtime import no_runtime
from edge_agent.forecast.uplift import Effects, gain_of, logistic, updated
from edge_agent.report.trial_table import table
from edge_agent.routine.windows import instant
from tests.helpers import config
from tests.rig.study import FIRST

MANNER = SendRule(price=0.1, doubt=0.3, floor=0.1, ceiling=0.9, daily_cap=2)
LEARNED = Learned(Effects.vague([1, 1]), MANNER, half_life=60)


def test_the_update_and_the_gain_agree_with_sampling():
    rng = np.random.default_rng(0)
    root = rng.normal(0, 0.6, (4, 4))
    prior, x = Effects(rng.normal(0, 1, 4), root @ root.T), np.array([1, 0.5])
    draws = rng.multivariate_normal(*prior, 400_000)
    alone, reminded = logistic(draws[:, :2] @ x), logistic(draws[:, 2:] @ x)
    gains = reminded - alone
    np.testing.assert_allclose(gain_of(prior, x), [gains.mean(), gains.std()], atol=0.003)
    posterior = updated(prior, x, np.array(True), np.array(0.0))
    mean = np.average(draws, 0, 1 - reminded)
    np.testing.assert_allclose(posterior.weights, mean, atol=0.01)
    np.testing.assert_allclose(
        posterior.covariance, np.cov(draws.T, aweights=1 - reminded), atol=0.02
    )


@pytest.mark.parametrize("policy", [ALWAYS, Randomised(0.3), LEARNED], ids=repr)
@given(st.lists(st.tuples(st.floats(-1, 1), st.booleans(), st.sampled_from([0, 1, np.nan]))))
def test_a_policy_treats_one_person_as_it_does_a_batch(policy, lessons):
    one, batch = policy.start(()), policy.start((2,))
    for value, sent, acted in lessons:
        x = np.array([[1, value], [1, -value]])
        one = policy.learn(one, x[0], np.array(sent), np.array(acted, float))
        batch = policy.learn(batch, x, np.array([sent, True]), np.array([acted, 1.0]))
    chance = policy.probability(one, np.ones(2), np.array(0))
    assert 0.1 <= chance <= 1
    assert policy.probability(batch, np.ones((2, 2)), np.zeros(2))[0] == pytest.approx(chance)


def test_old_lessons_are_forgotten_and_the_cap_holds():
    belief, x, chances = LEARNED.start(()), np.array([1.0, 0]), []
    for helps, lessons in ((True, 2000), (False, 150)):
        for lesson in range(lessons):
            sent = np.array(lesson % 2 == 0)
            belief = LEARNED.learn(belief, x, sent, np.array(float(helps and sent)))
        chances += [LEARNED.probability(belief, x, np.array(today)) for today in (1, 2)]
    assert chances == [0.9, 0, 0.1, 0]


def learner(seed=0, database=None, **settings):
    settings = {"timezone": "UTC", "policy": "learned"} | settings
    return Agent(config(**settings), database, seed=seed, runtime=no_runtime)


def live(agent, windows, brushes, *, seed=0, context=None, watched=True):
    """`brushes(reminded, context)` is their chance. The context comes after the window's start."""
    rng, sent = random.Random(seed), []
    for window in range(FIRST + windows.start, FIRST + windows.stop):
        now, stop = instant(window, 0, UTC), instant(window + 1, 0, UTC)
        agent.tick(now)
        due, given = agent.next_wake(now), context and context(rng)
        if given:
            agent.set_context(given, due)
        sent.append(bool(agent.tick(due)))
        if rng.random() < brushes(sent[-1], given):
            agent.add_brushing(min(due + timedelta(minutes=55), stop - timedelta(minutes=1)))
        if watched:
            agent.listened(now, stop)
    return sent


@pytest.mark.parametrize(
    ("alone", "reminded", "low", "high"),
    [(0.3, 0.85, 0.85, 0.95), (0.3, 0.3, 0.1, 0.35), (0.97, 0.97, 0.1, 0.25)],
    ids=["helped", "ignores them", "brushes anyway"],
)
def test_it_goes_on_reminding_only_those_it_helps(alone, reminded, low, high):
    late = []
    for seed in range(4):
        with learner(seed) as agent:
            live(agent, range(180), lambda sent, _: reminded if sent else alone, seed=seed)
            chances = [decision.probability for decision in agent.decisions()]
            assert 0.1 <= min(chances) <= max(chances) <= 0.95
            assert agent.audit() == []
        late += chances[-60:]
    assert low <= np.mean(late) <= high + 1e-9


def test_it_learns_where_reminders_help_from_the_hosts_context():
    def brushes(sent, context):
        return 0.95 if sent and context["place"] == "Home" else 0.2

    with learner() as agent:
        live(agent, range(500), brushes, context=lambda rng: {"place": rng.choice(["Home", "out"])})
        chances = {"place=home": [], "place=out": []}
        for decision in agent.decisions()[-150:]:
            [place] = decision.inputs.gain.context
            chances[place].append(decision.probability)
        assert np.mean(chances["place=home"]) > 0.9 > 0.5 > np.mean(chances["place=out"])
        assert agent.audit() == []
        assert "place" not in json.dumps(agent.summaries(instant(FIRST + 501, 0, UTC)))


def test_a_context_lapses_and_a_bad_one_changes_nothing():
    now = instant(FIRST, 1, UTC)
    with learner() as agent:
        agent.set_context({"tired": True, "stress": -0.5}, now)
        for bad in ({"steps": 4000}, {"a": float("nan")}, {"a": None}, {"": 1}, {"a": "b" * 200}):
            with pytest.raises(InputError):
                agent.set_context(bad, now)
        with pytest.raises(InputError, match="limit of 32"):
            agent.set_context({f"room {n}": 1 for n in range(31)}, now)
        soon, later = (agent.upcoming(now + timedelta(hours=hours)) for hours in (0, 13))
    assert soon.decision.inputs.gain.context == {"tired": 1, "stress": -0.5}
    assert later.decision.inputs.gain.context == {}
    assert "seem to add about" in soon.why


def test_unwatched_windows_teach_it_nothing():
    with learner() as agent:
        live(agent, range(120), lambda sent, _: 0.9 if sent else 0.3, watched=False)
        assert {row.treated for row in agent.windows()} == {None}
        assert agent.decisions()[-1].probability > 0.7


def test_what_it_knows_is_a_function_of_the_log(tmp_path):
    path, now = tmp_path / "agent.db", instant(FIRST + 60, 0, UTC)
    with learner(database=path) as agent:
        live(agent, range(60), lambda *_: 0.5, context=lambda rng: {"busy": rng.random()})
        before = agent.upcoming(now).decision
        missed = next(row.window for row in agent.windows() if row.outcome == "missed")
        agent.add_brushing(instant(missed, 11, UTC))
        late = agent.upcoming(now).decision
    with learner(database=path) as agent:
        assert agent.upcoming(now).decision == late != before
    with closing(sqlite3.connect(path)) as db, db:
        assert db.execute("delete from checkpoint").rowcount == 1
    with learner(database=path) as agent:
        assert agent.upcoming(now).decision == late


def test_the_audit_finds_a_changed_probability(tmp_path):
    with learner(database=tmp_path / "agent.db") as agent:
        live(agent, range(2), lambda *_: 0)
        with closing(sqlite3.connect(tmp_path / "agent.db")) as db, db:
            db.execute("update results set probability = 0.5")
        assert [difference.field for difference in agent.audit()] == ["probability"] * 2


@pytest.mark.parametrize("cap", [1, 2, 3])
def test_no_day_has_more_than_the_cap_even_with_follow_ups(cap):
    with learner(daily_cap=cap, **BEST, reminder_budget=2) as agent:
        now = instant(FIRST, 0, UTC)
        while now < instant(FIRST + 28, 0, UTC):
            agent.tick(now)
            now = agent.next_wake(now)
        sent = [(it.result, it.follow_up_result).count(Result.SENT) for it in agent.decisions()]
    assert np.reshape(sent, (-1, 2)).sum(1).max() == cap


def test_choosing_a_policy(person, cli, home):
    cli("init", "--trial")
    assert "init --policy" in cli.refused("set", "policy", "learned")
    for policy, chance in (("Randomized", 0.5), ("always", 1)):
        cli("init", "--policy", policy)
        assert cli.json("status")["probability"] == chance
    cli("init", "--policy", "learned")
    assert "seem to add" in cli("status")
    cli("init", "--trial")
    assert Home(home).config() == config(probability=0.5)
    with pytest.raises(ConfigError, match="whole"):
        config(daily_cap=1.5)


@pytest.mark.parametrize("effect", [0, 0.5])
def test_a_trials_export_gives_the_next_bundle_its_prior(effect, export, tmp_path):
    people = []
    for seed in range(12):
        with learner(seed, policy="randomised") as agent:
            live(agent, range(80), lambda sent, _: 0.4 + effect * sent, seed=seed)
            people.append((f"P{seed}", agent.summaries(instant(FIRST + 81, 0, UTC))))
    (tmp_path / "trial.csv").write_text("".join(table("trial", people)))
    export(tmp_path / "trial.csv", "--out", tmp_path / "bundle")
    prior = load_bundle(tmp_path / "bundle").receptivity
    assert gain_of(prior, np.eye(6)[0]).mean == pytest.approx(effect, abs=0.08)
    assert "12 people in trial.csv" in (tmp_path / "bundle" / CARD).read_text()
    assert not np.array_equal(prior.weights, default_bundle().receptivity.weights)


def test_room_for_context_leaves_the_bundles_prior_as_it_is():
    prior, x = default_bundle().receptivity, np.linspace(1, -0.5, 6)
    widened = brushing_policy(prior, 3, contexts=4).prior
    np.testing.assert_allclose(gain_of(widened, np.r_[x, np.zeros(4)]), gain_of(prior, x))
