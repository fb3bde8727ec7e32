"""One person's agent, which joins the pure parts to the store. Start at `agent.py`."""

from edge_agent.agent.agent import Agent

__all__ = ["Agent"]
