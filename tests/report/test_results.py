"""The trial table and the audit."""

import csv
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from edge_agent import Agent
from edge_agent.config.home import Home
from edge_agent.forecast.runtime import no_runtime
from edge_agent.report.trial_table import dictionary
from edge_agent.routine.features import FEATURES
from edge_agent.routine.windows import instant
from edge_agent.sync.upload import Uploader
from edge_agent.system.http import encode
from models.commands.options import load_cohort
from tests.helpers import MINE, NEIGHBOURS, config, local, run_until
from tests.rig.study import FIRST, live, reading, rows_of

TEXT = {it["column"] for it in rows_of(dictionary()) if it["type"] in ("text", "time")}


def read(path):
    rows = list(csv.DictReader(path.read_text().splitlines()))
    return {
        name: np.array([row[name] for row in rows], str if name in TEXT else float)
        for name in rows[0]
    }


def run_a_trial(cli, tmp_path, people, days, effect_s):
    """Through each device's outbox and the receiver."""
    database, file, out = tmp_path / "receiver.db", tmp_path / "sync.jsonl", tmp_path / "trial.csv"
    for seed in range(people):
        settings = config(probability=[0.3, 0.5, 0.7][seed % 3], participant=f"P{seed}")
        with Agent(settings, seed=seed, runtime=no_runtime) as agent:
            now = live(agent, days, seed, effect_s=effect_s, off=range(20 + seed, 24 + seed))
            file.write_bytes(b"\n".join(map(encode, Uploader(agent, reading(now)).uploads())))
        cli("collect", "--database", database, "import", file)
    cli("export", "--format", "trial", "--database", database, "--out", out)
    return out


@pytest.mark.parametrize("effect_s", [0, 20])
def test_weighted_and_centred_least_squares_recovers_a_planted_effect(cli, tmp_path, effect_s):
    table = read(run_a_trial(cli, tmp_path, 30, 45, effect_s))
    usable = {name: column[table["available"] == 1] for name, column in table.items()}
    treated, chance, centre = usable["treatment"], usable["probability"], 0.5
    weights = np.where(treated, centre / chance, (1 - centre) / (1 - chance))
    terms = np.column_stack(
        [treated - centre, np.ones_like(chance), usable["evening"], usable["brushed_last_window"]]
    )
    people = np.unique(usable["participant"], return_inverse=True)[1]
    fit = sm.WLS(usable["duration_s"], terms, weights).fit(
        cov_type="cluster", cov_kwds={"groups": people}
    )
    print(f"planted {effect_s}, estimated {fit.params[0]:.1f}, standard error {fit.bse[0]:.1f}")
    assert abs(fit.params[0] - effect_s) < 3 * fit.bse[0] < 10


def test_the_receivers_export_trains_a_bundle_and_gaps_are_not_misses(cli, workshop, tmp_path):
    out = run_a_trial(cli, tmp_path, 6, 25, 0)
    cohort = load_cohort(out, dict.fromkeys(["timezone", "date_order", "usual", "app_opens"]))
    assert cohort.unobserved.sum(1).tolist() == [4] * 6
    assert cohort.usual.tolist() == [[3.5, 6] * (cohort.usual.shape[1] // 2)] * 6  # as stated
    as_missed = cohort._replace(unobserved=~cohort.enrolled).features() - cohort.features()
    assert as_missed[..., FEATURES.index("missed")].max() > 0
    workshop("train", out, "--out", tmp_path / "fit")
    assert "self-reported usual times" in (tmp_path / "fit" / "fit.json").read_text()
    cli(
        "export",
        "--format",
        "events",
        "--database",
        tmp_path / "receiver.db",
        "--out",
        tmp_path / "events.csv",
    )
    assert len(read(tmp_path / "events.csv")["timestamp"]) == read(out)["brushed"].sum()


@pytest.fixture
def participant(person, home):
    Home(home).configure(
        {"probability": 0.5, "pause_from": "2026-03-05", "pause_until": "2026-03-05"}
    )
    with Agent.open(home) as agent:
        agent.add_brushing(local("2026-02-01 22:00"))  # from before the trial
        live(agent, 20, off=[10, 11, 20])
        run_until(agent, start := instant(FIRST + 20, 0, UTC), start + timedelta(hours=11))
        agent.add_brushing(start + timedelta(hours=11), 99)  # with nothing listening
    return home


def test_the_trial_table_suits_mrtanalysis(participant, cli, tmp_path):
    cli("export", "--format", "trial", "--out", tmp_path / "trial.csv")
    table = read(tmp_path / "trial.csv")
    assert table["decision_point"].tolist() == list(
        range(1, 42)
    )  # listening touched the next window
    assert all(np.isfinite(column).all() for name, column in table.items() if name not in TEXT)
    available = table["available"] == 1
    assert set(table["probability"][available]) == {0.5}
    assert set(table["treatment"][available]) == set(table["brushed"][available]) == {0, 1}
    assert table["observed"][available].all()
    assert table["outcome"][[10, 11, 20]].tolist() == ["unobserved", "unobserved", "brushed"]
    assert table["unavailable_because"][[6, 7, 10, 11, 20]].tolist() == ["paused"] * 2 + [
        "not_running"
    ] * 2 + ["not_watched"]
    assert not table["missed_last_window"][[11, 12]].any()
    assert "choose another name" in cli.refused("export", "--out", participant / "agent.db")
    assert "no folder" in cli.refused("export", "--out", tmp_path / "no" / "trial.csv")


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"timing": "usual-offset"},
        {"timing": "mean-offset", "forecaster": "tree"},
        {"alpha": 1, "forecaster": "nn"},
    ],
)
def test_the_audit_finds_no_difference_even_after_the_past_is_rewritten(settings):
    with Agent(config(**settings)) as agent:
        for day in range(25):  # someone who always obeys, so that some reminders are withheld
            start = local("2026-03-02 16:00") + timedelta(days=day)
            sent = run_until(agent, start, start + timedelta(hours=6))
            agent.add_brushing(
                sent[0][0] + timedelta(minutes=3) if sent else start + timedelta(hours=6)
            )
        agent.delete_brushing(agent.brushings()[2].start)
        agent.configure(config(evening="19:00", probability=0.1))
        agent.enrol(MINE)
        assert agent.audit() == []


@pytest.mark.parametrize(
    ("tampering", "field"),
    [
        ("update decisions set hour = hour + 0.1", "hour"),
        ("update decisions set draw = draw / 2", "draw"),
        ("update decisions set probability = 0.6", "probability"),
        ("update decisions set inputs = json_set(inputs, '$.mean', 9)", "hour"),
        ("update decisions set inputs = json_remove(inputs, '$.sd')", "inputs"),
        ("update results set result = iif(result = 'sent', 'not_drawn', 'sent')", "result"),
    ],
)
def test_the_audit_reports_what_was_changed(participant, cli, tampering, field):
    assert cli.json("audit") == {"decisions": 38, "differences": []}
    with Agent.open(participant) as agent:
        agent._log.connection.db.execute(f"{tampering} where window_id = {FIRST + 1}")
    result = cli._invoke(["audit"])
    assert result.exit_code == 1
    assert result.output.startswith(f"2026-03-02 evening: {field} is logged as")


def draws(address=None, seed=None, **settings):
    with Agent(
        config(probability=0.5, timing="usual", **settings), seed=seed, runtime=no_runtime
    ) as agent:
        if address:
            agent.enrol(address)
        run_until(agent, start := local("2026-01-01 04:00"), start + timedelta(days=200))
        return np.array([decision.draw for decision in agent.decisions()])


def test_draws_are_unbiased_reproducible_and_independent_even_between_cloned_kits():
    kits = [draws(MINE, 1), draws(MINE, 2), draws(NEIGHBOURS, 1), draws(MINE, 1, participant="P2")]
    assert (kits[0] == draws(MINE, 1)).all()
    assert stats.kstest(np.concatenate(kits), "uniform").pvalue > 0.001
    correlations = np.corrcoef([*kits, np.roll(kits[0], 1)]) - np.eye(5)
    assert abs(correlations).max() < 3.5 / np.sqrt(len(kits[0]))
    with Agent(config()) as one, Agent(config()) as another:
        assert (
            one.upcoming(now := datetime.now(UTC)).decision.draw
            != another.upcoming(now).decision.draw
        )
