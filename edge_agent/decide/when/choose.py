"""Which planner a person's settings call for."""

from typing import Any

from edge_agent.config import Config
from edge_agent.decide.when.planner import PersonalPlanner
from edge_agent.decide.when.timing import Timing
from edge_agent.decide.when.trial_planner import TrialPlanner
from edge_agent.forecast.base import Forecaster
from edge_agent.forecast.bundle import Offsets


def planner_for(
    config: Config, forecaster: Forecaster[Any], offsets: Offsets
) -> PersonalPlanner | TrialPlanner:
    kind = TrialPlanner if config.keeps_trial_method else PersonalPlanner
    return kind(forecaster, Timing.configured(config, offsets))
