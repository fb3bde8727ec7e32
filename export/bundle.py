"""Writing a bundle. Nothing is written until it has loaded and passed the parity check."""

import json
from pathlib import Path

import numpy as np

from edge_agent.errors import BundleError
from edge_agent.forecast.bundle import ENCODER, FORMAT, MANIFEST, Bundle, parse_bundle
from edge_agent.forecast.checksum import CARD, with_checksum
from export.card import model_card
from export.encoder import check_parity, to_onnx
from models.common.cohort import Cohort
from models.common.synthetic import STEADY, TRIAL_LIKE, synthetic_cohort
from models.when.evaluate import Recipe
from models.when.train import Fit, train
from models.whether.brushers import simulated_prior

_DEFAULT_PEOPLE, _DEFAULT_DAYS = 500, 70


def write_bundle(fit: Fit, folder: Path) -> tuple[Bundle, float]:
    """Also returns the largest difference between the exported network and torch's, in hours."""
    encoder = to_onnx(fit.encoder)
    manifest = with_checksum({"format": FORMAT, **fit.numbers}, encoder)
    try:
        bundle = parse_bundle(json.loads(manifest), encoder)
    except ValueError as error:
        raise BundleError(f"no device would load this fit: {error}; train again") from None
    gap = check_parity(bundle, fit.encoder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MANIFEST).write_text(manifest)
    (folder / ENCODER).write_bytes(encoder)
    (folder / CARD).write_text(model_card(bundle, fit.facts), encoding="utf-8")
    return bundle, gap


def fit_default() -> Fit:
    """What ships in the wheel. No real person's data goes in, so any real cohort can judge it."""
    rng = np.random.default_rng(0)
    halves = (
        synthetic_cohort(population, _DEFAULT_PEOPLE, _DEFAULT_DAYS, rng)
        for population in (TRIAL_LIKE, STEADY)
    )
    trained_on = (
        f"simulated people over {_DEFAULT_DAYS} days ({_DEFAULT_PEOPLE} as irregular as the timing "
        f"paper's trial and {_DEFAULT_PEOPLE} steadier, from models/synthetic.py)"
    )
    fit = train(Cohort.joined(*halves), Recipe(prior="evidence"), trained_on)
    source = "a simulated trial of people who respond, ignore or habituate"
    return fit.with_receptivity(simulated_prior(), source)
