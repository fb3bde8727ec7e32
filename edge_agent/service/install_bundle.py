"""Putting a bundle on a device. A bundle that is refused leaves the old one in use."""

import shutil
from pathlib import Path

from edge_agent.config.home import Change, PersonFolder
from edge_agent.errors import BundleError, one_line
from edge_agent.forecast.bundle import ENCODER, MANIFEST, Bundle, load_bundle
from edge_agent.forecast.checksum import CARD
from edge_agent.forecast.network import Network
from edge_agent.forecast.runtime import onnx_runtime


def install_bundle(person: PersonFolder, folder: Path) -> list[Change]:
    """Copies it into the home. Earlier ones stay there, since logged decisions name them."""
    bundle = load_bundle(folder)
    _try_network(bundle, folder)
    name = f"bundles/{bundle.version}"
    copy = person.folder / name
    with person.editing():
        try:
            load_bundle(copy)
        except BundleError:  # not copied yet, or damaged since
            copy.mkdir(mode=0o700, parents=True, exist_ok=True)
            for file in (MANIFEST, ENCODER, CARD):
                if (folder / file).exists():
                    shutil.copyfile(folder / file, copy / file)
            load_bundle(copy)
        return person.configure({"bundle": name})


def _try_network(bundle: Bundle, folder: Path) -> None:
    try:
        network = Network(bundle.network, onnx_runtime(bundle.encoder))
        network.predict(network.start(()), bundle.network.centre)
    except Exception as error:
        cause = one_line(error)
        raise BundleError(f"the bundle {folder} is refused: its network fails ({cause})") from None
