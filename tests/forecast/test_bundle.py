import json
import shutil

import pytest

from edge_agent import Agent
from edge_agent.errors import BundleError
from edge_agent.forecast.bundle import (
    DEFAULT_FOLDER,
    ENCODER,
    MANIFEST,
    default_bundle,
)
from edge_agent.forecast.checksum import CARD, content_version
from tests.helpers import config, local


def edit(folder, change, reseal=True):
    manifest = json.loads((folder / MANIFEST).read_text())
    change(manifest)
    if reseal:
        manifest["version"] = content_version(manifest, (folder / ENCODER).read_bytes())
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=4))
    return manifest["version"]


def garble_encoder(folder, reseal):
    (folder / ENCODER).write_bytes((folder / ENCODER).read_bytes()[:-99])
    edit(folder, lambda manifest: None, reseal)


DAMAGE = {
    "cannot read": lambda folder: (folder / ENCODER).unlink(),
    "is damaged": lambda folder: (folder / MANIFEST).write_text('{"format": 1, "feat'),
    "checksum": lambda folder: edit(folder, lambda m: m["prior"].update(scale=9), reseal=False),
    "do not match": lambda folder: garble_encoder(folder, reseal=False),
    "network fails": lambda folder: garble_encoder(folder, reseal=True),
    "format 2": lambda folder: edit(folder, lambda m: m.update(format=2)),
    "other features": lambda folder: edit(folder, lambda m: m["features"].reverse()),
    "for other": lambda folder: edit(folder, lambda m: m["terms"].append("moon*usual")),
    "wrong sizes": lambda folder: edit(folder, lambda m: m["prior"]["weights"].pop()),
    "above zero": lambda folder: edit(folder, lambda m: m["prior"].update(shape=1)),
    "not a number": lambda folder: edit(folder, lambda m: m["prior"].update(scale=float("nan"))),
}


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(DEFAULT_FOLDER, tmp_path / "study")


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_bad_bundle_is_refused_and_the_old_one_stays(person, cli, folder, cause):
    version = edit(folder, lambda manifest: manifest.update(trained_on="a study"))
    cli("bundle", folder)
    DAMAGE[cause](folder)
    assert cause in cli.refused("bundle", folder)
    assert cli.json("status")["bundle_version"] == version != default_bundle().version


def test_a_running_agent_keeps_its_bundle_when_given_a_bad_one(folder):
    DAMAGE["checksum"](folder)
    with Agent(config()) as agent:
        before = agent.upcoming(local("2025-03-04 16:00"))
        with pytest.raises(BundleError):
            agent.configure(config(bundle=folder, evening="20:00"))
        assert agent.upcoming(local("2025-03-04 16:00")) == before


def test_an_installed_bundle_that_rots_can_be_replaced(person, cli, folder, home):
    for repair in ([folder], ["--default"]):
        cli("bundle", folder)
        next(home.glob(f"bundles/*/{ENCODER}")).write_bytes(b"")
        assert "bundle --default" in cli.refused("status")
        cli("bundle", *repair)
        assert "Next reminder" in cli("status")


def test_the_shipped_bundle_has_its_card_and_no_builders_paths():
    card = (DEFAULT_FOLDER / CARD).read_text()
    assert default_bundle().version in card
    assert "Trained on simulated people" in card
    assert b".py" not in default_bundle().encoder
