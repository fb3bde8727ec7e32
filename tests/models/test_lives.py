"""Simulated lives through the real agent, with its default settings."""

import json
from collections import defaultdict
from functools import cache

import numpy as np
import pytest

from edge_agent.decide.whether.receptivity import shipped_prior
from edge_agent.routine.windows import locate
from models.lives.lapses import read_lapses
from models.lives.lives import LIVES
from models.lives.scores import Job, lived
from tests.helpers import real_data

A_THIRD_OF_EVENINGS = (False, True, False, False, False, False)


@cache
def shares(life, lapses=A_THIRD_OF_EVENINGS, people=4):
    pooled = defaultdict(list)
    for seed in range(people):
        for measure, hits in lived(Job(life, "agent", seed, lapses)).counts().items():
            pooled[measure] += hits
    return {measure: np.mean(hits) for measure, hits in pooled.items() if hits}


def test_a_regular_person_is_reminded_closely_and_after_a_lapse():
    regular = shares("Regular", people=20)
    assert regular["close"] >= 0.75
    assert regular["needless"] < 0.1
    assert regular["caught"] >= 0.9


def test_real_patterns_of_lapses_are_caught():
    patterns = read_lapses(real_data("brushing/robas2.csv"))
    assert np.mean(patterns) == pytest.approx(0.38, abs=0.01)
    lives = (lived(Job("Regular", "agent", *each)) for each in enumerate(patterns))
    assert np.mean([hit for each in lives for hit in each.counts()["caught"]]) >= 0.9


@pytest.mark.parametrize(
    "life", [it for it in LIVES if it not in ("Brushes only if reminded", "Obeys each reminder")]
)
def test_each_life_is_reminded_in_time_and_never_woken(life):
    own = shares(
        life,
        (False,) if "Lies" in life else A_THIRD_OF_EVENINGS,
        8 if " to " in life or "Back" in life else 4,
    )
    assert own["close"] > 0.55
    assert own["needless"] < 0.1
    assert own.get("unreminded", 0) == 0
    assert own.get("caught", 1) > 0.8
    assert own.get("woken", 0) < 0.02


@pytest.mark.parametrize("life", ["Brushes only if reminded", "Obeys each reminder"])
def test_nobody_who_needs_a_reminder_goes_without(life):
    assert shares(life)["unreminded"] == 0


@pytest.mark.parametrize(
    "life",
    ["Goes to bed at 04:30", "Works nights", "London to Tokyo", "Back from Dubai, not paused"],
)
def test_someone_who_never_forgets_has_no_missed_window(life):
    assert lived(Job(life, "agent", 0, [False])).missed == []


def test_someone_who_seems_away_gets_one_silent_reminder_in_each_window():
    away = lived(Job("Back from Dubai, not paused", "agent", 0, [False]))
    gone = [it.at for it in away.life.occasions if not it.heard]
    later = [it for at, it in away.reminders if gone[8] < at < gone[-1]]
    assert len(later) == len({locate(it.at)[0] for it in later}) > 15
    assert all(it.silent for it in later)


def test_the_command_sets_the_agent_beside_the_others(workshop, tmp_path, monkeypatch):
    monkeypatch.setattr("models.lives.scores.LIVES", {"Regular": LIVES["Regular"]})
    rows = [
        f"a;{day};{evening};{120 * (day + evening < 4)}" for day in (1, 2, 3) for evening in (0, 1)
    ]
    (lapses := tmp_path / "lapses.csv").write_text(
        "\n".join(["Participant;Day;Evening;Duration_s", *rows])
    )
    agent, alarm, paper = workshop.json("lives", lapses, "--people", 2, "--jobs", 1)
    assert agent["caught"] > 80 > 30 > max(alarm["caught"], paper["caught"])
    assert "SIMULATED" in workshop("lives", "--people", 1, "--jobs", 1)
    lapses.write_text(lapses.read_text().replace("a;2;0;120\n", ""))
    assert "whole days" in workshop.refused("lives", lapses)


def test_the_shipped_prior_is_the_one_fitted_to_real_lapses(workshop, tmp_path):
    workshop("lives", real_data("brushing/robas2.csv"), "--out", tmp_path / "prior.json")
    for name, fitted in json.loads((tmp_path / "prior.json").read_text()).items():
        np.testing.assert_allclose(getattr(shipped_prior(), name), fitted, atol=0.05)
