"""SigmaScheduling's view: how many reminders precede the brushing, against their mean lead."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np

from edge_agent.arrays import Array
from edge_agent.decide.when.base import inside_window
from edge_agent.decide.when.best_window import TIMES_H
from edge_agent.forecast.base import Forecast, share_before
from edge_agent.routine.coverage import percent_of, scored_windows
from models.common.cohort import Cohort

PRECEDING = (70, 80, 90, 95)
Leads: TypeAlias = dict[int, float | None]


def leads_needed(
    cohort: Cohort, made: Mapping[str, Forecast]
) -> dict[tuple[str | None, str], Leads]:
    """Each rule is swept from late to early. For "best-window" it is the forecast's quantiles."""
    steps = np.linspace(-1, 6, 57)
    rules: dict[tuple[str | None, str], Leads] = {
        (None, "usual-offset"): _leads(cohort, (cohort.usual - step for step in steps))
    }
    for name, (mean, sd, mass) in made.items():
        rules[name, "mean-offset"] = _leads(cohort, (mean - step for step in steps))
        rules[name, "mean-sigma"] = _leads(cohort, (mean - step * sd for step in steps))
        if mass is not None:
            before, shares = share_before(mass, TIMES_H), np.geomspace(0.7, 0.002, 40)
            hours = (TIMES_H[(before <= share).sum(-1) - 1] for share in shares)
            rules[name, "best-window"] = _leads(cohort, hours)
    return rules


def _leads(cohort: Cohort, plans: Iterable[Array]) -> Leads:
    """The mean hours from reminder to first brushing, where it came first, at each `PRECEDING`."""
    scored, shares, leads = scored_windows(cohort.brushings), [], []
    for planned in plans:
        wait = cohort.first - inside_window(planned)
        if (first := scored & (wait > 0)).any():
            shares.append(percent_of(first, scored).mean())
            leads.append(wait[first].mean())
    return {
        share: float(np.interp(share, shares, leads)) if share <= max(shares, default=0) else None
        for share in PRECEDING
    }
