"""Which forecasters an agent runs."""

from typing import Any

from edge_agent.errors import one_line
from edge_agent.forecast.base import Forecaster
from edge_agent.forecast.bundle import Bundle
from edge_agent.forecast.density import shipped_density
from edge_agent.forecast.fallback import Panel
from edge_agent.forecast.network import Network
from edge_agent.forecast.runtime import Runtime
from edge_agent.forecast.tree import Tree


def assemble(bundle: Bundle, chosen: str, runtime: Runtime) -> tuple[Panel, str | None]:
    """The regression and the network always run. Also says why the network does not, if so."""
    regression = bundle.regression
    forecasters: dict[str, Forecaster[Any]] = {"blr": regression}
    if chosen == "tree":
        forecasters["tree"] = Tree.beside(regression)
    if chosen == "density":
        forecasters["density"] = shipped_density()
    absence = None
    try:
        forecasters["nn"] = Network(bundle.network, runtime(bundle.encoder))
    except Exception as error:  # a missing wheel, a broken one, or the host's own call
        absence = one_line(error)
    return Panel(forecasters, chosen if chosen in forecasters else "blr"), absence
