"""Hears a toothbrush, learns its person's routine and reminds them in time, offline."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from edge_agent.errors import EdgeAgentError

if TYPE_CHECKING:
    from edge_agent.agent import Agent
    from edge_agent.agent.alarms import Schedule
    from edge_agent.config import Config
    from edge_agent.decide.decision import Decision, Reminder
    from edge_agent.hosts.companion import Companion
    from edge_agent.recommend.days import DaySeries
    from edge_agent.recommend.recommender import Recommender
    from edge_agent.routine.brushing import Brushing

# onnxruntime reports to its maker from the moment it is imported, unless this is set first.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__all__ = [
    "Agent",
    "Brushing",
    "Companion",
    "Config",
    "DaySeries",
    "Decision",
    "EdgeAgentError",
    "Recommender",
    "Reminder",
    "Schedule",
]

_MODULES = {
    "Agent": "agent",
    "Brushing": "routine.brushing",
    "Companion": "hosts.companion",
    "Config": "config",
    "DaySeries": "recommend.days",
    "Decision": "decide.decision",
    "Recommender": "recommend.recommender",
    "Reminder": "decide.decision",
    "Schedule": "agent.alarms",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that commands which need no numpy start without it."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
